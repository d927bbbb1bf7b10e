"""Reading and writing researchers' tables."""

from poliprompt.tables.reading import column_names, find_column, read_chunks, read_table, shards
from poliprompt.tables.values import as_texts, to_dates, to_numbers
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
