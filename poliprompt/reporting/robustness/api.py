"""One estimate across runs, voters and variations."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from poliprompt.annotation.estimate import Estimate
from poliprompt.errors import InputError
from poliprompt.progress import each_note_once
from poliprompt.reporting.inference import Estimand, checked_targets
from poliprompt.reporting.robustness.result import Robustness
from poliprompt.reporting.robustness.sampling import varied_sample
from poliprompt.reporting.robustness.variations import variations
from poliprompt.reporting.robustness.versions import VersionCollector
from poliprompt.runs import Run
from poliprompt.runs.finished_run import RunLike, as_run
from poliprompt.stats.columns import listed


@each_note_once()
def robustness(
    runs: "RunLike | Sequence[RunLike] | Mapping[str, RunLike]",
    *more: RunLike,
    voters: bool = False,
    vary: str | Sequence[str] = (),
    questions: str | Sequence[str] = (),
    draws: int = 0,
    sample: int = 300,
    estimate: bool = False,
    out: str | Path | Sequence[str | Path] = (),
    plot: str | Path | None = None,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
    **estimand: Any,
) -> Robustness | Estimate:
    """One estimate from each of several finished runs, or from one run and each of its voters.

    The `estimand` is named as in `infer`, by `label`, `by`, `formula` and so on. Runs and `voters`
    cost nothing. The first run labels a `sample` of rows again for each of `vary` (`order`,
    `examples`, `rules`), each of the reworded `questions`, and each of the repeated `draws`. That
    spends from its budget. With `estimate`, it sends nothing, and says what that would cost.
    """
    named, wanted = _by_name(runs, more), Estimand(**estimand)
    first, questions = next(iter(named.values())), list(dict.fromkeys(listed(questions)))
    varied = variations(listed(vary), questions, draws)
    if estimate and not varied:
        raise InputError("Runs and voters cost nothing. To vary: --vary, --question or --draws.")
    for run in named.values():
        run.refuse_pairs("robustness")
        tables = checked_targets(run, out, plot)
    found = VersionCollector(wanted, list(named.values()))
    for name, run in named.items():
        found.add_run(name, run)
        if voters or len(named) == 1:
            found.add_voters(run, f"{name}: " * (len(named) > 1))
    facts: dict[str, Any] = {}
    if varied:
        views = (
            [first.variable(wanted.variable)] if wanted.variable or questions else first.variables
        )
        with varied_sample(first.whole, [view.name for view in views], varied, sample) as drawn:
            found.add_sample(drawn.rows.index)
            if estimate:
                return drawn.estimate()
            labels, usd = drawn.send()
        for name, own in labels.items():
            found.add_variation(name, drawn.rows.index, own)
        worded = {f"question {at}": question for at, question in enumerate(questions, 1)}
        facts = {"questions": worded, "sample": len(drawn.rows), "usd": usd}
    elif len(found.all) == 1:
        said = "There is nothing to compare. Name more runs, or add --vary, --question or --draws."
        raise InputError("\n".join([said, *(one for one in found.notes if "left out" in one)]))
    result = Robustness(found.title, found.all, found.levels, list(found.notes), **facts)
    for path in tables:
        result.table(path, title, names)
    if plot:
        result.plot(plot, title=title, names=names)
    return replace(result, written=[str(path) for path in [*tables, plot] if path])


def _by_name(runs: Any, more: Sequence[RunLike]) -> dict[str, Run]:
    """Each by as much of its path as tells them apart, unless the caller has named it."""
    if isinstance(runs, Mapping) and runs:
        return {str(name): as_run(run) for name, run in runs.items()} | (
            _by_name(more, ()) if more else {}
        )
    given = [*(runs if isinstance(runs, list | tuple | Mapping) else [runs]), *more]
    opened = {run.output.resolve(): run for run in map(as_run, given)}
    if not given or len(opened) < len(given):
        raise InputError("Name one run or more, each once, and each with its own output folder.")
    paths = [
        (run.output if run.path == run.folder.arguments else run.path).resolve()
        for run in opened.values()
    ]
    shared = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(shared).as_posix() for path in paths]
    return dict(zip(names, opened.values(), strict=True))
