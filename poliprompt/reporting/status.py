"""Where a study stands, and what comes next."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

from poliprompt.annotation.state import State
from poliprompt.data.sheets import Sheet
from poliprompt.display import Part, Shown, counted, dollars
from poliprompt.errors import with_run_file
from poliprompt.reporting.standing import LabelsStanding, SheetStanding, Spending, audit_is_outdated
from poliprompt.runs import Run
from poliprompt.runs.data_facts import data_facts
from poliprompt.runs.finished_run import RunLike, as_run
from poliprompt.runs.inputs import llms_in
from poliprompt.runs.sheets import RunSheets
from poliprompt.runs.tuning import Tuning


@dataclass(frozen=True, repr=False)
class Status(Shown):
    """`rules` and `labels` are by variable, where a `task` has the name ""."""

    pool_size: int  # of the sheet that the run waits for, or 0
    sheets: dict[str, SheetStanding]
    tries: int
    rules: dict[str, str]
    labels: dict[str, LabelsStanding]
    spending: Spending
    budget_usd: float | None
    has_gold: bool
    paired: bool
    audit_outdated: bool  # it was drawn from other rows

    @property
    def next(self) -> str:
        """The command to give now."""
        return with_run_file(f"poliprompt {self._next()[0]}")

    @property
    def new_codes(self) -> int:
        """Those that were given or removed since the last run, on all variables."""
        return sum(one.new_codes for one in self.labels.values())

    def _next(self) -> tuple[str, str]:
        pool, audit, labels = (
            self.sheets.get("pool"),
            self.sheets.get("audit"),
            self.labels.values(),
        )
        if self.pool_size and not pool:
            return "pool RUN", "Select the texts to code"
        if self.pool_size and pool and pool.awaited:
            return "label RUN", "Code the pool"
        if any(sheet.second_look for sheet in self.sheets.values()):
            readable = not any(sheet.unreadable for sheet in self.sheets.values())
            confirm = " (`confirm` lets older ones stand)" * readable
            return "label RUN", f"Check the codes in doubt{confirm}"
        if self.spending.batches:
            return "run RUN", "Collect the open batches"
        if not all(one.written for one in labels):
            priced = " (`estimate` gives the price)" * bool(self.rules)
            return "run RUN", f"Label the texts{priced}"
        if any(one.changes for one in labels):
            return "run RUN", "Bring the labels up to date"
        if any(one.unfinished for one in labels):
            return "run RUN", "Finish the pending and failed rows"
        if self.audit_outdated:
            return "audit RUN", "Bring the audit up to date, which keeps your codes"
        if audit and audit.awaited:
            return "label RUN", "Code the audit"
        if not audit and not self.has_gold:
            return "audit RUN", "Draw a sample to check the labels with"
        if not audit or self.paired:
            return "evaluate RUN", "Score the labels"
        return (
            "infer RUN",
            "Estimate with the audit's correction (or `evaluate`, `report`, `export`)",
        )

    def to_dict(self) -> dict[str, Any]:
        each = {
            name: asdict(one) | {"rules": self.rules.get(name)} for name, one in self.labels.items()
        }
        labels = self.labels.values()
        return {
            **dict.fromkeys(["pool", "dev", "audit", "review"]),
            **{name: asdict(sheet) for name, sheet in self.sheets.items()},
            "tries": self.tries,
            **({"labels": each[""]} if "" in each else {"variables": each}),
            "labelled": all(one.written for one in labels),
            "changed": any(one.changes for one in labels),
            "audit_outdated": self.audit_outdated,
            "new_codes": self.new_codes,
            "pending": max(one.sources.get("pending", 0) for one in labels),
            **asdict(self.spending),
            "budget_usd": self.budget_usd,
            "next": self.next,
        }

    def parts(self) -> list[Part]:
        lines = list(self._lines())
        width = max(len(what) for what, _ in lines) + 2
        table = "\n".join(what.ljust(width) + facts for what, facts in lines)
        steps = [f"Next: {self._next()[1]}:\n  {self.next}"]
        if self.new_codes and self._next()[0] != "run RUN":
            again = "Before `report` or `export`, take your newer codes into the labels:"
            steps.append(with_run_file(f"{again}\n  poliprompt run RUN"))
        return [table, *steps]

    def _lines(self) -> Iterator[tuple[str, str]]:
        sheets, spent = {name: str(one) for name, one in self.sheets.items()}, self.spending
        yield "Pool", sheets.pop("pool", "not selected" if self.pool_size else "none to code")
        yield (
            "Tries",
            f"{self.tries or 'none'}" + (f"; {sheets.pop('dev')}" if "dev" in sheets else ""),
        )
        for name, rules in self.rules.items():
            yield f"Rules {name}", rules
        for name, labels in self.labels.items():
            yield f"Labels {name}", str(labels)
            if changed := [change.partition(" (was ")[0] for change in labels.changes]:
                more = f" and {len(changed) - 3} more" * (len(changed) > 3)
                yield "", f"changed since: {', '.join(changed[:3])}{more}"
            if labels.new_codes:
                yield "", f"your newer codes of {counted(labels.new_codes, 'texts')} are not in yet"
        budget = f" of {dollars(self.budget_usd)}" * (self.budget_usd is not None)
        unpriced = f" ({spent.unpriced:,} with no known price)" * bool(spent.unpriced)
        requests = counted(spent.requests, "requests")
        yield "Spent", f"{dollars(spent.usd)}{budget}, on {requests}{unpriced}"
        if spent.batches:
            yield "Batches", f"{spent.batches:,} open"
        yield "Audit", sheets.pop("audit", "not drawn")
        if self.audit_outdated:
            yield "", "drawn before the data changed"
        yield "Review", sheets.pop("review", "not listed")
        yield from (("Other codes", one) for one in sheets.values())


def status(run: RunLike) -> Status:
    """Where a study stands, and its `next` command. It writes nothing, and sends nothing."""
    run = as_run(run)
    views, wanted, sheets = run.variables, dict[str, list[str]](), dict[str, Sheet]()
    for view in views:
        for name, sheet in RunSheets(view.settings, view.task, writes=False).existing().items():
            if name != "pool" or not view.settings.pool.path:
                sheets.setdefault(name, sheet)
                wanted.setdefault(name, []).extend({sheet.task.name} & {*sheets[name].codebook})
    data_now = cache(partial(data_facts, run))
    return Status(
        0 if run.settings.replay else run.read_pool().size,
        {name: SheetStanding.of(sheet, wanted[name]) for name, sheet in sheets.items()},
        len(Tuning.of(run).tries),
        {view.name: _rules(view) for view in views if llms_in(view.settings)},
        {view.name: LabelsStanding.of(view, data_now) for view in views},
        Spending.of(run.folder.record),
        run.settings.budget_usd,
        any(view.settings.data.gold for view in views),
        run.paired,
        audit_is_outdated(views[0]),
    )


def _rules(view: Run) -> str:
    rules, state = view.settings.rules, State(view.output, view.name)
    if not rules.enabled:
        return "not used"
    if rules.path:
        return f"your own, in {rules.path}"
    if state.current_rules() is None:
        return "not written"
    return f"{'written' if state.users_rules() is None else 'edited'}, in {view.folder.rules.name}"
