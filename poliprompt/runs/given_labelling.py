"""Labelling the texts that a caller gives an `Annotator`, while its coordinator is open."""

from collections.abc import Mapping

import pandas as pd

from poliprompt.annotation.codebook_summary import summary_of
from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.summary import Result
from poliprompt.errors import name_run_file
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.given_texts import GivenTexts
from poliprompt.runs.labelling import Labelling
from poliprompt.runs.stored_study import StoredStudy
from poliprompt.runs.study import Study


def label_in_memory(given: GivenTexts, coordinator: Coordinator) -> Result:
    sample, rows = given.sample(coordinator.settings.seed), given.count
    labels: list[Mapping[str, pd.DataFrame]] = []
    name_run_file(None)
    coordinator.refresh(sample.texts)
    coordinator.collect_batches()
    estimate = coordinator.approve(sample, rows)
    summary = summary_of(
        coordinator.label(
            given.chunks(), coordinator.fit(), rows, lambda _, own: labels.append(own)
        )
    )
    summary.estimate = estimate
    if summary.sources["pending"]:
        summary.stopped = coordinator.why_pending(sample, rows)
    return given.result(labels, summary, coordinator)


def label_in_folder(given: GivenTexts, coordinator: Coordinator, stored: StoredStudy) -> Result:
    """The texts are kept there, and labelled as a run file's data would be."""
    stored.keep_texts(given.given, given.cells, given.groups)
    study = Study(stored.run_settings(), stored.path)
    labels: list[Mapping[str, pd.DataFrame]] = []
    name_run_file(study.path)
    scan = CorpusScan(study, ())
    scan.results.fix_items()
    summary = Labelling(study, coordinator, scan, lambda _, own: labels.append(own)).run(dict)
    if (scores := scan.results.scores()) is not None:
        return Result(scores.set_axis(given.given.index), summary)
    return given.result(labels, summary, coordinator)
