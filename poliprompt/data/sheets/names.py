"""What the sheets, their columns and their rows are called."""

from collections import Counter
from collections.abc import Iterable

JOURNAL_SUFFIX = ".journal.jsonl"

COLUMNS = ("id", "text", "label", "note", "key")
FIXED = ("id", "text")  # a spreadsheet may mangle these, so edits to them are ignored
EVIDENCE = ("why", "coded", "model_label", "votes", "reasons")  # the review's
PROBABILITY = "probability"  # the audit's
NOT_DRAWN = "no longer in the sample: needs no code"  # in place of a probability
OPTIONAL = "optional: it has a gold value"  # in the audit's `note`, or in a variable's `why`
VERSION = "sheet_version"  # tells which of PoliPrompt's writes a saved copy started from
CODER_PREFIX = "label_"
CELL_CHARACTERS = 30_000  # Excel spills a longer cell into the rows below
KEY_PREFIX = "k"  # a spreadsheet would turn a hash such as 12e34 into a number

# Where a change came from, if not from a saved file.
PAGE, PROGRAM, CONFIRM = "page", "poliprompt", "confirm"

Cells = dict[str, str]  # by column
Rows = dict[str, Cells]  # by the row's name


def is_note(column: str) -> bool:
    return column.lower().partition("_")[0] == "note"


def is_marked(version: str) -> bool:
    """Whether the file names this version. Until it must, its rows tell which one it is."""
    return version.startswith("v")


def row_names(keys: Iterable[str]) -> list[str]:
    """A row is named by its text's key. The text's second row is `KEY#2`."""
    names, seen = [], Counter[str]()
    for key in keys:
        seen[key] += 1
        names.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
    return names


def key_of(name: str) -> str:
    """It is "" for a remark: a row without a text, whose name starts with `#`."""
    return name.partition("#")[0]
