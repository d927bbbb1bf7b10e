"""The facts on where a study stands, from its folder alone. Nothing is written."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.columns import evidence_column
from poliprompt.data.sheets.names import OPTIONAL
from poliprompt.errors import PoliPromptError
from poliprompt.llm.ledger import Ledger
from poliprompt.llm.record import Record
from poliprompt.runs import Run
from poliprompt.runs.changes import changes_behind
from poliprompt.runs.manifest import Manifest
from poliprompt.runs.sheets import RunSheets
from poliprompt.tasks.codebook import NOT_APPLICABLE


@dataclass(frozen=True)
class SheetStanding:
    """Its `texts`, and how many are `coded`, are `awaited`, or need a `second_look`."""

    path: Path
    texts: int
    coded: int
    awaited: int
    second_look: int  # given under another codebook, mistyped, or in conflict

    @classmethod
    def of(cls, sheet: Sheet, names: list[str]) -> "SheetStanding":
        """`names` are the variables whose codes are wanted in it."""
        table, awaited, doubted, coded = sheet.read_whole(), set[str](), set[str](), set[str]()
        for name in names:
            codes = sheet.variable(name).decisions()
            notes = table.filter(["note", evidence_column("why", name)])
            spared = codes.index.isin(table.index[(notes == OPTIONAL).any(axis=1)])
            blank = (codes.label == "") & (codes.problem == "") & ~codes.skipped & ~spared
            awaited.update(codes.index[blank])
            doubted.update(codes.index[codes.outdated | (codes.problem != "")])
            coded.update(codes.index[codes.label != ""])
        done = len(coded - awaited - doubted)
        return cls(sheet.path, table.index.nunique(), done, len(awaited), len(doubted - awaited))

    def __str__(self) -> str:
        counts = {"coded": self.coded, "to code": self.awaited, "to check": self.second_look}
        listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        return f"{self.texts:,} texts in {self.path.name}: {listed or 'none to code'}"


@dataclass(frozen=True)
class LabelsStanding:
    """One variable's last run. `changes` are those of the run file and the pool's codes since.

    `new_codes` counts the texts that were coded since in another sheet, or lost their code there.
    """

    written: str | None = None
    sources: dict[str, int] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    new_codes: int = 0

    @classmethod
    def of(cls, view: Run) -> "LabelsStanding":
        manifest = Manifest.read(view.output, view.name)
        if not (manifest and manifest.summary.get("labels")):
            return cls()
        try:
            changes = changes_behind(view)
        except PoliPromptError as cause:  # as while the pool holds a typo
            changes = [str(cause).partition("\n")[0]]
        try:
            new_codes = rows_with_new_codes(view).key.nunique()
        except PoliPromptError:  # a typo in a later sheet, whose own line tells of it
            new_codes = 0
        sources = Counter[str](manifest.summary["sources"]).most_common()
        return cls(manifest.written, dict(sources), changes, new_codes)

    @property
    def unfinished(self) -> int:
        return self.sources.get("pending", 0) + self.sources.get("failed", 0)

    def __str__(self) -> str:
        if not self.written:
            return "none yet"
        sources = ", ".join(f"{count:,} {source}" for source, count in self.sources.items())
        return f"{sum(self.sources.values()):,} rows on {self.written[:10]}: {sources}"


def rows_with_new_codes(view: Run) -> pd.DataFrame:
    """The rows of the labels that the next run gives a person's `code`, or takes one from."""
    if view.settings.replay or view.paired:  # no code stands in their results
        return pd.DataFrame(columns=["key", "label", "code"])
    codes = RunSheets(view.settings, view.task, writes=False).human_codes()
    rows = view.outputs.rows(["key", "label", "source", "seen"])
    withdrawable = (rows.source == "human") & ~rows.seen
    rows = rows[(rows.key.isin(codes) | withdrawable) & (rows.source != NOT_APPLICABLE)]
    rows = rows.assign(code=rows.key.map(codes).astype("str"))
    return rows[(rows.source != "human") | (rows.label != rows.code)]


@dataclass(frozen=True)
class Spending:
    """`usd` includes what is held for open `batches`. Some models' requests may be `unpriced`."""

    usd: float = 0.0
    requests: int = 0
    unpriced: int = 0
    batches: int = 0

    @classmethod
    def of(cls, path: Path) -> "Spending":
        if not path.exists():
            return cls()
        with closing(Record(path)) as record:
            lines = (ledger := Ledger(record)).lines()
            return cls(
                ledger.committed,
                sum(line["requests"] for line in lines),
                sum(line["requests"] for line in lines if line["usd"] is None),
                record.query("SELECT count(*) FROM batches")[0][0],
            )
