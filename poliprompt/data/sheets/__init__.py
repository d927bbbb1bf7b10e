"""Coding sheets: small tables in which people label texts, in a spreadsheet or on the page.

The columns are `id`, `text`, `label`, `note` and `key`. Named coders each have a `label_NAME`
column. In place of `label`, a codebook's variables each have a column under their name. Columns
that people add are kept. A sheet's journal holds every change, and the CSV file and the workbook
are copies whose edits are merged into it.
"""

from poliprompt.data.sheets.cells import SKIP, sides
from poliprompt.data.sheets.counting import newest_codes
from poliprompt.data.sheets.names import (
    CELL_CHARACTERS,
    CODER_PREFIX,
    COLUMNS,
    KEY_PREFIX,
)
from poliprompt.data.sheets.sheet import Overtaken, Sheet

__all__ = [
    "CELL_CHARACTERS",
    "CODER_PREFIX",
    "COLUMNS",
    "KEY_PREFIX",
    "SKIP",
    "Overtaken",
    "Sheet",
    "newest_codes",
    "sides",
]
