"""Labels rebuilt from the record alone: no key, network, model file or cache."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from typing import Any

import pandas as pd

from poliprompt.annotation.codebook_summary import summary_of
from poliprompt.annotation.summary import Summary
from poliprompt.errors import InputError
from poliprompt.files import read_json
from poliprompt.hashing import digest
from poliprompt.llm.dispatcher import Dispatcher
from poliprompt.llm.record import Record
from poliprompt.pool.sample import with_keys
from poliprompt.progress import bar, note
from poliprompt.runs.changes import changes_since
from poliprompt.runs.label_files import labeller_keys, writing_labels
from poliprompt.runs.manifest import Manifest
from poliprompt.runs.study import Study
from poliprompt.runs.text_results import text_results
from poliprompt.tasks.item import WITHHELD
from poliprompt.tasks.task import Task
from poliprompt.voting.base import Labeller, Voter
from poliprompt.voting.pipeline import Pipeline
from poliprompt.voting.policies import load_policy
from poliprompt.voting.stand_in import StandIn
from poliprompt.voting.table import labels_table


def replay(study: Study) -> Summary:
    views = {view.name: view for view in study.variables}
    manifests = {name: _manifest_of(view) for name, view in views.items()}
    saved = {name: read_json(view.folder.replay) for name, view in views.items()}
    labellers = {name: _labeller(views[name].task, manifests[name], saved[name]) for name in views}
    original, outputs = next(iter(saved.values())), study.outputs
    results = text_results(study)
    tables = _regrouped(map(with_shared_keys, results.chunks()), original["chunks"])
    summaries = {name: Summary(view.task, path=str(outputs.labels)) for name, view in views.items()}
    with (
        closing(Record(study.folder.record)) as record,
        writing_labels(study, labellers) as write,
        bar("Replaying", rows := sum(original["chunks"]), "rows") as progress,
    ):
        dispatcher, seed = Dispatcher(record), study.settings.seed
        pipeline = Pipeline([*labellers.values()], dispatcher, seed, True, progress.update)
        for chunks in pipeline.run(tables):
            labels = {name: labels_table(chunks[name], labellers[name]) for name in views}
            for name, summary in summaries.items():
                summary.add(labels[name], chunks[name])
            write(chunks, labels)
    if (written := outputs.labels_digest()) == original["labels"]:
        note("The labels file is identical to the original, byte for byte.")
    elif differ := [n for n, view in views.items() if not _same_rows(view, saved[n])]:
        for view in views.values():
            view.folder.rows.unlink()  # so that no result is drawn from them
        sources = summaries[differ[0]].sources
        raise InputError(
            f"The labels differ from the original's: {sources.total():,} rows were replayed, of "
            f"{rows:,}, and {sources['pending']:,} have no recorded answer. Restore the bundle's "
            "data file and record."
        )
    else:
        note("Every label is identical to the original.")
    for name, key in labeller_keys(labellers).items():
        manifests[name].model_copy(update={"team": key, "labels": written}).write(
            study.output, name
        )
    return results.finish(summary_of(summaries), None)


def _manifest_of(view: Study) -> Manifest:
    manifest, folder = Manifest.read(view.output, view.name), view.folder
    if not (manifest and folder.replay.exists() and folder.record.exists()):
        of = f" for {view.name}" if view.name else ""
        raise InputError(
            f"replay: {view.output} is not a bundle's output folder{of}. Unpack the whole bundle, "
            "or remove `replay` from the run file."
        )
    if changed := changes_since(manifest, view.settings, view.task):
        raise InputError(
            f"replay: the record answers the task as it was bundled. Restore {'; '.join(changed)}."
        )
    return manifest


def _labeller(task: Task, manifest: Manifest, saved: dict[str, Any]) -> Labeller:
    memorised = frozenset(saved.get("memorised", saved["seen"] - saved["human"].keys()))
    voters: dict[str, Voter] = {
        name: StandIn(one.key, one.reads, one.local, memorised)
        for name, one in manifest.voters.items()
    }
    policy = load_policy(task, manifest.policy)
    return Labeller(
        task, voters, policy, manifest.columns, saved["human"], frozenset(saved["seen"])
    )


def _same_rows(view: Study, saved: dict[str, Any]) -> bool:
    labels = view.outputs.rows(["label"]).label
    same_ids = "ids" not in saved or saved["ids"] == digest(labels.index.tolist())
    return same_ids and decisions_digest(labels) == saved["decisions"]


def decisions_digest(labels: pd.Series) -> str:
    """Of the labels alone, which stay the same where reasons or paths are withheld."""
    places, names = labels.factorize()
    return digest(list(names), sha256(places.astype("<i4").tobytes()).hexdigest())


def with_shared_keys(chunk: pd.DataFrame) -> pd.DataFrame:
    """A chunk of a bundle's data, with the keys that its texts had."""
    if chunk.text.str.fullmatch(f"({WITHHELD}[0-9a-f]{{32}})?").all():
        return chunk.assign(key=chunk.text.str.removeprefix(WITHHELD))
    return with_keys(chunk)


def _regrouped(chunks: Iterable[pd.DataFrame], sizes: Sequence[int]) -> Iterator[pd.DataFrame]:
    """Classifiers' answers are recorded by chunk, so each must hold the rows that it held."""
    wanted = list(reversed(sizes))
    held: list[pd.DataFrame] = []
    for chunk in chunks:
        held.append(chunk)
        while wanted and sum(map(len, held)) >= wanted[-1]:
            rows, size = pd.concat(held), wanted.pop()
            yield rows.iloc[:size]
            held = [rows.iloc[size:]]
    yield from filter(len, held)
