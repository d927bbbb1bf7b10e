"""`suggest`, for a run file that may have no labels yet, or for texts in Python."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.settings import MethodSettings
from poliprompt.data.context import texts_in_context
from poliprompt.data.corpus import read_corpus
from poliprompt.data.run_folder import RunFolder
from poliprompt.errors import InputError
from poliprompt.progress import note
from poliprompt.runs import Run
from poliprompt.runs.inputs import llms_in
from poliprompt.runs.run_file_edits import rewrite_run_file
from poliprompt.runs.settings import RunSettings
from poliprompt.settings import read_yaml
from poliprompt.suggesting.clusters import TextSpace
from poliprompt.suggesting.labels import labels_for
from poliprompt.suggesting.naming import ClusterNamer
from poliprompt.suggesting.result import Suggestion
from poliprompt.suggesting.rows import draw_rows
from poliprompt.tables import refuse_input, write_table
from poliprompt.tasks.codebook import Codebook
from poliprompt.tasks.task import OPEN_QUESTION, Task

MOST_LABELS = 100
_ANY_TASK = Task(OPEN_QUESTION, ["this", "that"])  # reading, embedding and paying need no labels
_SHARED = {
    "budget_usd", "concurrency", "costs", "embedder", "output", "planned_in", "seed",
    "total_budget_usd",
}  # fmt: skip


def suggest(
    source: Run | str | Path | Iterable[str | None],
    labels: int | None = None,
    *,
    variable: str | None = None,
    question: str | None = None,
    llm: bool = True,
    write: bool = False,
    overwrite: bool = False,
    **settings: Any,
) -> Suggestion:
    """Propose `labels` labels, or as many as the texts suggest, with definitions and examples.

    `source` is a run file, or texts with `settings` as for `Annotator`. If these name an LLM, it
    names and merges clusters of texts, unless `llm` is false. `write` puts the labels into a run
    file that has none, and `overwrite` into any.
    """
    if labels is not None and not (isinstance(labels, int) and 2 <= labels <= MOST_LABELS):
        raise InputError(f"Ask for 2 to {MOST_LABELS} labels, not {labels!r}.")
    if not isinstance(source, Run | str | Path):
        if write or overwrite or variable:
            raise InputError("write, overwrite and variable need a run file in place of texts.")
        chunks = [texts_in_context(source, None)]
        return _propose(chunks, MethodSettings.parse(settings), labels, llm, question or "")
    if settings:
        raise InputError(f"With a run file, set {next(iter(settings))} in that file.")
    path = Path(source.path if isinstance(source, Run) else source)
    name, own = _unfinished(path, variable)
    assert own.task and own.output
    try:
        own.task.model_copy(update={"labels": list(_ANY_TASK.labels)}).build()
    except InputError as cause:
        raise InputError(f"This task could not take proposed labels. {cause}") from None
    if write and own.task.labels and not overwrite:
        raise InputError(f"{path} has labels already. To replace them, use --overwrite.")
    data = own.data.without_gold()
    folder = RunFolder(own.output, name)
    refuse_input(folder.suggested, [data.path], "Give the run another output folder.")
    chunks_of_texts = (chunk.text for chunk in read_corpus(data, _ANY_TASK))
    asked = question or own.task.question
    found = _propose(chunks_of_texts, own, labels, llm, asked, own.task.instructions)
    write_table(found.texts.reset_index(names="id"), folder.suggested, bom=True)
    if write or overwrite:
        content = read_yaml(path)
        content |= {} if name or "task" in content else {"task": {"question": asked}}
        (content["variables"][name] if name else content["task"])["labels"] = found.definitions
        note(f"The run file as it was is kept in {rewrite_run_file(path, content, folder)}.")
    return replace(found, path=folder.suggested, written=path if write or overwrite else None)


def _unfinished(path: Path, variable: str | None) -> tuple[str, RunSettings]:
    """A variable's name and settings, from a file that may lack its labels or its whole task."""
    given, beside = read_yaml(path), path.resolve().parent
    if isinstance(given, Mapping) and not {"task", "variables"} & set(given):
        given = {**given, "task": {"question": OPEN_QUESTION}}
    whole = RunSettings.parse(given, str(path), beside)
    name = Codebook(dict.fromkeys(whole.variables or [""], _ANY_TASK)).pick(variable).name
    return name, whole.of_variable(name).with_output(path)


def _propose(
    chunks: Iterable[pd.Series],
    settings: MethodSettings,
    count: int | None,
    llm: bool,
    question: str,
    instructions: str = "",
) -> Suggestion:
    rows, total = draw_rows(chunks, settings.seed)
    places, texts = pd.factorize(rows, sort=True)
    _check_enough(len(texts), count)
    shared = {key: getattr(settings, key) for key in _SHARED}
    coordinator = Coordinator(_ANY_TASK, MethodSettings.parse({}).model_copy(update=shared))
    models, namer = coordinator.fits[""].models, None
    with coordinator.open():
        if llm and (named := settings.rules.model or next(iter(llms_in(settings)), None)):
            coordinator.dispatcher.check(model := models.model(named))  # before the wait
            namer = ClusterNamer(model, coordinator.dispatcher, question, instructions)
        embedder = coordinator.embedder_for(list(texts))
        space = TextSpace(list(texts), np.bincount(places), embedder, settings.seed)
        _check_enough(space.distinct, count)
        labels, members = labels_for(space, count, namer)
        usd = coordinator.billed if not namer or namer.model.price else None
    names = np.array([label.name for label in labels], object)[members[places]]
    table = rows.to_frame("text").assign(label=names)[["label", "text"]]
    return Suggestion(labels, table, total, question, namer.model.name if namer else None, usd)


def _check_enough(distinct: int, count: int | None) -> None:
    if distinct < (needed := count or 2):
        raise InputError(f"{needed} labels need as many different texts, and there are {distinct}.")
