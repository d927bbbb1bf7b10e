"""`try`: label only the development set, as a run would."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import pandas as pd

from poliprompt.annotation.estimate import Estimate
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.spending_checks import Consent, check_before_spending
from poliprompt.coding.audit_codes import with_those_above
from poliprompt.errors import Incomplete, InputError, some
from poliprompt.runs import Run
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.finished_run import RunLike, as_run
from poliprompt.runs.pool import RunPool
from poliprompt.runs.pool_codes import Uncoded
from poliprompt.settings import FOR_OWN_FILES, TaskSettings
from poliprompt.trying.asking import TryRequests, without_a_pool
from poliprompt.trying.development import DevelopmentSet, awaiting_codes, development_codes
from poliprompt.trying.records import TriedVariable, TryRecord, next_number
from poliprompt.trying.result import Try

_GO_ON = (
    "Next: edit the codebook in the run file, and try again. Or do both on the page: "
    "poliprompt label RUN\nWhen it is good enough: poliprompt run RUN"
)


def try_codebook(
    run: RunLike, variable: str | None = None, size: int | None = None, estimate: bool = False
) -> Try | Estimate:
    """Label only the development set, and show the scores, the errors and what has changed.

    The set is `size` texts, by default 150, in `<output>/dev.csv`. Until it and the pool have
    codes, a few texts are shown with their labels and reasons. It covers all variables, unless one
    is named. With `estimate`, it sends nothing, and says what it would cost.
    """
    with prepared_try(run, variable, size) as prepared:
        return prepared.estimate() if estimate else prepared.send(prepared.estimate())


@contextmanager
def prepared_try(
    run: RunLike, variable: str | None = None, size: int | None = None
) -> Iterator["PreparedTry"]:
    if size is not None and size < 1:
        raise InputError(f"A try needs at least one text, not {size}.")
    run = as_run(run)
    names = [view.name for view in run.narrowed(variable).variables]
    with run.prepared() as (pool, scan), run.annotator.coordinator.unbatched():
        yield PreparedTry(run.whole, names, pool, scan, size)


class PreparedTry:
    """While the output folder is held: the variables, texts and models of one try."""

    def __init__(
        self, run: Run, names: list[str], pool: RunPool, scan: CorpusScan, size: int | None
    ) -> None:
        self._run, self._coordinator, self._pool = run, run.annotator.coordinator, pool
        fits, self._pools = self._coordinator.fits, pool.coded_so_far(selected=True)
        self._coordinator.learn_from(dict.fromkeys(fits, Pool()) | self._pools, scan.sample.texts)
        learnt = set[str]().union(*(fit.models.trained_on for fit in fits.values()))
        learnt.update(*(one.codes for one in self._pools.values()))
        self._development = development = DevelopmentSet(run, scan, learnt)
        development.draw(size, names)
        texts = development.texts(size)
        codes = development_codes(run, gold := development.gold(list(texts.index)))
        coded = codes != ""
        ready = [n for n in names if all(map(self._fitter, self._with([n])))]
        scored = [n for n in ready if coded[n].any() and self._pools.keys() >= {*self._with([n])}]
        self._names = scored or ready
        if not self._names:
            try:
                pool.all_coded()
            except Uncoded as uncoded:
                raise Incomplete(
                    f"The local voters learn from the pool. {uncoded.request}\nFor scores, code "
                    f"{development.sheet.path} too.\nThen: poliprompt try RUN"
                ) from None
            raise Incomplete("\n".join(self._coordinator.lacking_codes()))
        self._texts = texts[coded[scored].any(axis=1)] if scored else development.few_others()
        if self._texts.empty:
            raise InputError("The models learn from every text, so none is left to try them on.")
        codes = codes.reindex(self._texts.index, fill_value="")
        codes[[name for name in codes if name not in scored]] = ""
        fitters = filter(None, map(self._fitter, self._with(self._names)))
        self._requests = TryRequests(list(fitters), self._texts, codes)
        left_out = [name for name in names if name not in self._names]
        blank = awaiting_codes(run, gold)[scored].any(axis=1) & ~coded[scored].any(axis=1)
        self._next_step = self._advice(scored, left_out, int(blank.sum()))

    def _with(self, names: list[str]) -> list[str]:
        """Also the variables on which these depend."""
        codebook = self._run.codebook
        needed = {one for name in names for one in with_those_above(name, codebook)}
        return [name for name in codebook if name in needed]

    def _fitter(self, name: str) -> Fitter | None:
        fitter = self._coordinator.fits[name].fitter
        if name not in self._pools:
            return without_a_pool(fitter)
        return None if fitter.awaits_codes else fitter

    def _advice(self, scored: list[str], left_out: list[str], uncoded: int) -> str:
        lines = [f"Not tried, for lack of codes: {some(left_out, 12)}."] * bool(left_out)
        sheets = [self._development.sheet.path]
        if uncoded:
            lines.append(f"Texts in {sheets[0]} that have no code, and were left out: {uncoded:,}.")
        if not self._pools.keys() >= {*self._with(self._names)}:
            lines.append("The pool is not coded yet, so the models had no examples and no rules.")
            sheets.insert(0, self._pool.sheet.path)
        codes = f"For scores, code {' and '.join(map(str, sheets))}: poliprompt label RUN"
        return "\n".join([*lines, _GO_ON if scored else f"{codes}\nThen: poliprompt try RUN"])

    def estimate(self) -> Estimate:
        return self._requests.estimate()

    def send(self, estimate: Estimate, agreed: Consent | None = None) -> Try:
        run, coordinator, texts = self._run, self._coordinator, self._texts
        check_before_spending(estimate, coordinator.dispatcher, agreed)
        tried, gold = self._requests.send(), self._development.gold(list(texts.index))
        variables = {
            name: TriedVariable(
                settings=_task_settings(run.variable(name)),
                rules=coordinator.fits[name].state.rules_snapshot(),
                texts=tried[name],
            )
            for name in self._names
        }
        record = TryRecord(
            number=next_number(run.folder),
            time=datetime.now().astimezone().isoformat(timespec="seconds"),
            usd=None if estimate.usd is None else coordinator.billed,
            texts={str(key): (row.id, row.text) for key, row in texts.iterrows()},
            gold={str(name): _by_key(column) for name, column in gold.items()},
            variables=variables,
        )
        record.write(run.folder)
        return Try.of(run, record, self._next_step)


def _task_settings(view: Run) -> dict[str, object]:
    assert view.settings.task
    keys = set(TaskSettings.model_fields) - FOR_OWN_FILES
    return view.settings.task.model_dump(include=keys, mode="json")


def _by_key(column: pd.Series) -> dict[str, str]:
    return dict(zip(column.index, column, strict=True))
