"""Reading and writing researchers' tables."""

from poliprompt.tables.cells import as_texts
from poliprompt.tables.dates import to_dates
from poliprompt.tables.layout import find_column
from poliprompt.tables.numbers import to_numbers
from poliprompt.tables.reading import column_names, read_chunks, read_table
from poliprompt.tables.storage import shards
from poliprompt.tables.writing import table_writer, write_table

__all__ = [
    "as_texts",
    "column_names",
    "find_column",
    "read_chunks",
    "read_table",
    "shards",
    "table_writer",
    "to_dates",
    "to_numbers",
    "write_table",
]
