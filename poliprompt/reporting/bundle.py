"""A replication archive, from which `run` rebuilds the labels with no key, network or model."""

import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from poliprompt.coding.audit_codes import audit_sheet
from poliprompt.coding.audit_design import require_sample
from poliprompt.coding.coders import coders_of
from poliprompt.data.run_folder import RunFolder
from poliprompt.data.sheets import KEY_PREFIX, SKIP
from poliprompt.data.sheets.names import NOT_DRAWN, PROBABILITY
from poliprompt.display import Part, Shown
from poliprompt.errors import InputError, some
from poliprompt.files import read_json, replacing, write_json, write_text
from poliprompt.hashing import digest
from poliprompt.progress import each_note_once
from poliprompt.reporting.bundle_data import OFFSETS, shared_columns, write_data
from poliprompt.reporting.redaction import Pathless, copy_record, shared_manifest
from poliprompt.reporting.shared_quotes import SharedQuotes
from poliprompt.runs.finished_run import FinishedRun, RunLike, as_run, finished_variables
from poliprompt.runs.replay import decisions_digest
from poliprompt.runs.stored_labels import MEMORISED, StoredLabels
from poliprompt.runs.text_results import text_results
from poliprompt.runs.tuning import Tuning
from poliprompt.settings import FOR_OWN_FILES
from poliprompt.stats.articles import refuse_pending
from poliprompt.tables import write_table

OUTPUT = "output"
_README = """\
This archive rebuilds the labels of a PoliPrompt {version} run from its recorded answers.
It needs no API key, no network and no model. Install PoliPrompt from its repository: the package
of that name on PyPI is another program. Then, in this folder:

    poliprompt run run.yaml         writes output/labels.{format}
    poliprompt evaluate run.yaml    and infer, index, report and export work on them

output/manifest.json has the settings, the models, the versions and the usage.
"""


@dataclass(frozen=True, repr=False)
class Bundle(Shown):
    path: Path
    rows: int
    columns: list[str]  # those of the data that it holds
    left_out: list[str]
    texts: bool

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"bytes": self.path.stat().st_size}

    def parts(self) -> list[Part]:
        columns = f"the data's columns {some(self.columns, 30)}" if self.columns else "no data"
        lines = [
            f"Wrote {self.path}. It holds the answers behind {self.rows:,} labels, and {columns}."
        ]
        if self.left_out:
            lines.append(
                f"Left out: the columns {some(self.left_out, 30)}. To share some, name each with "
                "--keep, or use --keep-all."
            )
        if not self.texts:
            lines.append("The texts, and all that quotes them, are left out.")
        return ["\n".join([*lines, "To replicate, unpack it and use: poliprompt run run.yaml"])]


@each_note_once()
def bundle(
    run: RunLike,
    path: str | Path | None = None,
    texts: bool = True,
    keep: str | Sequence[str] | bool = (),
) -> Bundle:
    """Write a zip file, by default `<output>/bundle.zip`.

    Of the data it holds the columns that the run reads, and those to `keep`; True keeps them all.
    Without `texts`, it holds no texts, context, rules, prompts, reasons or errors.
    """
    variables = finished_variables(as_run(run).whole)
    labelled = variables[0]
    target = Path(path or labelled.folder.bundle)
    labelled.check_target(target)
    if target.suffix.lower() != ".zip":
        raise InputError(f"End the bundle's name in .zip, unlike {target}.")
    for one in variables:
        refuse_pending(one.run.outputs.rows(["source", "model_source"]))
    rows, columns = labelled.run.outputs.rows(["key"]), shared_columns(variables, texts, keep)
    quotes = {one: SharedQuotes(one, texts) for one in variables}
    offsets = {name: cells for own in quotes.values() for name, cells in own.gold.items()}
    gold = {one: list(quotes[one].gold) or one.data.gold for one in variables}
    quotable = set(rows.key.tolist() if texts else ())
    with tempfile.TemporaryDirectory() as scratch:
        output = RunFolder((folder := Path(scratch)) / OUTPUT)
        write_data(labelled, rows, folder / "data.csv", texts, columns, offsets)
        _write_run_file(gold, folder, texts)
        for one in variables:
            _write_manifest(one, output.path, texts)
            _write_codes(one, RunFolder(output.path, one.task.name))
            copy_record(one, output.record, quotable, quotes[one].redactor(quotable))
            quotes[one].copy_table(output.quotes)
        _write_audit(variables, rows, output)
        Tuning.of(labelled.run).write(output)
        text_results(labelled.run).copy_to(output)
        with (
            replacing(target) as part,
            zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.write(file, file.relative_to(folder))
    left_out = [name for name in labelled.data_columns if name not in columns]
    return Bundle(target, len(rows), columns, left_out, texts)


def _task_of(labelled: FinishedRun) -> dict[str, Any]:
    """The gold values are copied as they are now, but quotes in the present names."""
    given = {k: v for k, v in labelled.manifest.settings["task"].items() if k not in FOR_OWN_FILES}
    read_as = None if labelled.task.kind.in_text else labelled.task.read_as
    return given | ({"read_as": dict(read_as.names)} if read_as else {})


def _write_run_file(gold: Mapping[FinishedRun, list[str]], folder: Path, texts: bool) -> None:
    """`gold` has each variable, with its columns of gold values."""
    labelled = next(iter(gold))
    manifest = labelled.manifest
    data = labelled.data.of_copy("data.csv").model_dump(
        exclude_defaults=True, exclude={"gold"} if texts else {"gold", "context"}
    )
    if golds := {one.task.name: columns for one, columns in gold.items() if columns}:
        data["gold"] = golds.get("", golds)
    data |= {"offsets": OFFSETS} if labelled.data.in_units else {}
    tasks = {one.task.name: _task_of(one) for one in gold}
    run_file = {
        "data": data | {"text": labelled.data.text[: None if texts else 1]},
        **({"task": tasks[""]} if "" in tasks else {"variables": tasks}),
        "labels_format": manifest.settings["labels_format"],
        "seed": labelled.seed,
        "output": OUTPUT,
        "replay": True,
    }
    write_text(folder / "run.yaml", yaml.safe_dump(run_file, sort_keys=False, allow_unicode=True))
    about = {"version": manifest.versions["poliprompt"], "format": run_file["labels_format"]}
    write_text(folder / "README.txt", _README.format(**about))


def _write_manifest(labelled: FinishedRun, output: Path, texts: bool) -> None:
    manifest = labelled.manifest
    if not labelled.run.settings.replay:  # the audit is coded after the run
        manifest = manifest.model_copy(update={"codebooks": labelled.run.codebooks()})
    shared_manifest(manifest, Pathless(labelled), texts).write(output, labelled.task.name)


def _write_codes(labelled: FinishedRun, output: RunFolder) -> None:
    rows = labelled.run.outputs.rows(["key", "label", "source", "seen"])
    written = StoredLabels(labelled.run.outputs, [MEMORISED])
    learnt = written.between(0, len(rows))
    human = rows[rows.source == "human"]
    replay = {
        "labels": read_json(labelled.folder.replay).get("labels", labelled.manifest.labels),
        "decisions": decisions_digest(rows.label),
        "ids": digest(rows.index.tolist()),
        "chunks": written.sizes,
        "coders": coders_of(labelled),
        "memorised": learnt.key[learnt.memorised].unique().tolist(),
        "human": dict(zip(human.key, human.label, strict=True)),
        "seen": rows.key[rows.seen].unique().tolist(),
    }
    write_json(output.replay, replay)
    own = labelled.folder
    for source, copy in ((own.audit_design, output.audit_design), (own.map, output.map)):
        if content := read_json(source):
            write_json(copy, content)


def _write_audit(variables: list[FinishedRun], rows: pd.DataFrame, output: RunFolder) -> None:
    """`rows` are the run's, which the data still holds."""
    labelled, first = variables[0], audit_sheet(variables[0])
    if not first.path.exists():
        return
    if labelled.folder.audit_design.exists():
        require_sample(labelled, rows.reset_index(), first.read_whole().index)
    cells = {}
    for sheet in map(audit_sheet, variables):
        sheet.require_current()
        codes = sheet.codes()
        cells[sheet.column] = codes.label.mask(codes.skipped & codes.applies, SKIP)
    shared = pd.DataFrame({"id": codes.id, **cells}, codes.index)
    if (left_out := codes.index.isin(first.not_drawn())).any():
        shared[PROBABILITY] = np.where(left_out, NOT_DRAWN, "")
    write_table(shared.assign(key=KEY_PREFIX + codes.index), output.audit)
