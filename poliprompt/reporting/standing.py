"""The facts on where a study stands, from its folder alone. Nothing is written."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from poliprompt.coding.audit_design import current_sample
from poliprompt.data.sheets import Sheet
from poliprompt.data.sheets.columns import evidence_column
from poliprompt.data.sheets.names import OPTIONAL
from poliprompt.data.sheets.wording import wording_of
from poliprompt.display import counted
from poliprompt.errors import PoliPromptError
from poliprompt.files import read_json
from poliprompt.llm.ledger import Ledger
from poliprompt.llm.record import Record
from poliprompt.runs import Run
from poliprompt.runs.changes import changes_behind
from poliprompt.runs.manifest import DataFacts, Manifest, variables_in
from poliprompt.runs.sheets import RunSheets
from poliprompt.tasks.codebook import NOT_APPLICABLE
from poliprompt.tasks.task import Task


@dataclass(frozen=True)
class SheetStanding:
    """Its `texts`, and how many are `coded`, are `awaited`, or need a `second_look`."""

    path: Path
    texts: int
    coded: int
    awaited: int
    second_look: int  # given under another codebook, mistyped, or in conflict
    unreadable: int  # the texts with a cell that holds no code, which `confirm` cannot let stand
    blank: dict[str, int]  # by named variable
    left_out: int  # of an audit's sample. They are not among its `texts`

    @classmethod
    def of(cls, sheet: Sheet, names: list[str]) -> "SheetStanding":
        """`names` are the variables whose codes are wanted in it."""
        table, left_out, blank = sheet.read_whole(), set(sheet.not_drawn()), dict[str, set[str]]()
        outdated, unreadable, coded = set[str](), set[str](), set[str]()
        for name in names:
            codes = sheet.variable(name).decisions()
            notes = table.filter(["note", evidence_column("why", name)])
            spared = {*left_out, *table.index[(notes == OPTIONAL).any(axis=1)]}
            empty = (codes.label == "") & (codes.problem == "") & ~codes.skipped
            blank[name] = set(codes.index[empty]) - spared
            outdated.update(codes.index[codes.outdated])
            unreadable.update(codes.index[codes.problem != ""])
            coded.update(codes.index[codes.label != ""])
        awaited, doubted = set[str]().union(*blank.values()), outdated | unreadable
        return cls(
            sheet.path,
            len(set(table.index) - left_out),
            len(coded - awaited - doubted - left_out),
            len(awaited),
            len(doubted - awaited),
            len(unreadable),
            {name: len(keys) for name, keys in blank.items() if name},
            len(left_out),
        )

    def __str__(self) -> str:
        to_code = "to code"
        if any(count < self.awaited for count in self.blank.values()):
            each = (f"{name} ({count:,} blank)" for name, count in self.blank.items() if count)
            to_code += f" for {' and '.join(each)}"
        counts = {"coded": self.coded, to_code: self.awaited, "to check": self.second_look}
        listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        more = f"; {self.left_out:,} more no longer in the sample" * bool(self.left_out)
        return f"{self.texts:,} texts in {self.path.name}: {listed or 'none to code'}{more}"


def audit_is_outdated(view: Run) -> bool:
    """Whether the audit was drawn from other rows than those that the last run labelled."""
    if not (view.folder.rows.exists() and (design := read_json(view.folder.audit_design))):
        return False
    listed = Sheet(view.folder.audit, view.task, writes=False).read_whole().index
    rows = view.outputs.rows(["key"]).reset_index()
    return current_sample(design, rows, view.settings.data, listed) is None


@dataclass(frozen=True)
class LabelsStanding:
    """One variable's last run. `changes` are those of the run file, the pool and the data since.

    `new_codes` counts the texts that were coded since in another sheet, or lost their code there.
    """

    written: str | None = None
    sources: dict[str, int] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    new_codes: int = 0

    @classmethod
    def of(cls, view: Run, data_now: Callable[[], DataFacts]) -> "LabelsStanding":
        own = Manifest.read(view.output, view.name)
        if not ((manifest := own or _under_another_name(view)) and manifest.summary.get("labels")):
            return cls()
        sources = dict(Counter[str](manifest.summary["sources"]).most_common())
        if not own:
            return cls(manifest.written, sources, ["the variable's name"])
        if not (view.folder.rows.exists() and view.outputs.made_by(manifest)):
            return cls()  # a bundle that is not replayed yet, or a run that was cut off
        try:
            changes = changes_behind(view)
            changes += [] if view.settings.replay else _data_changes(manifest.data, data_now())
        except PoliPromptError as cause:  # as while the pool holds a typo
            changes = [str(cause).partition("\n")[0]]
        try:
            rows = rows_with_new_codes(view)
        except PoliPromptError:  # a typo in a later sheet, whose own line tells of it
            return cls(manifest.written, sources, changes)
        if Task(**manifest.task).labels != view.task.labels:  # a renamed code is no new one
            rows = rows[(rows.source != "human") | rows.code.isna()]
        return cls(manifest.written, sources, changes, rows.key.nunique())

    @property
    def unfinished(self) -> int:
        return self.sources.get("pending", 0) + self.sources.get("failed", 0)

    def __str__(self) -> str:
        if not self.written:
            return "none yet"
        sources = ", ".join(f"{count:,} {source}" for source, count in self.sources.items())
        return f"{sum(self.sources.values()):,} rows on {self.written[:10]}: {sources}"


def _under_another_name(view: Run) -> Manifest | None:
    """The last run of this variable, if that was the `task`, or had a name that is gone."""
    gone = [name for name in variables_in(view.output) if name not in view.codebook]
    manifests = filter(None, (Manifest.read(view.output, name) for name in gone))
    now = wording_of(view.task)
    return next((one for one in manifests if wording_of(Task(**one.task)) == now), None)


def _data_changes(then: DataFacts, now: DataFacts) -> list[str]:
    if then.rows != now.rows:
        return [f"the data ({counted(now.rows, 'rows')} now)"]
    return [] if then.digest == now.digest and then.ids in ("", now.ids) else ["the data"]


def rows_with_new_codes(view: Run) -> pd.DataFrame:
    """The rows of the labels that the next run gives a person's `code`, or takes one from."""
    if view.settings.replay or view.paired:  # no code stands in their results
        return pd.DataFrame(columns=["key", "label", "source", "code"])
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
