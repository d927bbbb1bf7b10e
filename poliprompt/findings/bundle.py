"""A replication archive, from which `run` rebuilds the labels with no key, network or model."""

import re
import tempfile
import zipfile
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from poliprompt.annotation.state import record_path
from poliprompt.errors import InputError, some
from poliprompt.files import read_json, replacing, write_json, write_text
from poliprompt.findings.audit import DESIGN, audit_sheet
from poliprompt.findings.labelled import Labelled, RunLike
from poliprompt.findings.report.text_map import MAP
from poliprompt.findings.written import Written
from poliprompt.measures.articles import refuse_pending
from poliprompt.models.record import Record
from poliprompt.runs.replay import REPLAY, WITHHELD, decisions_digest
from poliprompt.sheets import AUDIT, KEY_PREFIX, SKIP
from poliprompt.tables import find_column, table_writer, write_table

OUTPUT = "output"
# A path alone, or after a model's family, as in trained//home/me/model.
_LOCAL_PATH = re.compile(r"^(\w+/)?(?:/|~|\.\.[/\\]|[A-Za-z]:[/\\]|\\\\)(?:.*[/\\])?(?=.)")
_README = """\
This archive rebuilds the labels of a PoliPrompt {version} run from its recorded answers.
It needs no API key, no network and no model.

    poliprompt run run.yaml         writes output/labels.{format}
    poliprompt evaluate run.yaml    and infer, index, report and export work on them

output/manifest.json has the settings, the models, the versions and the usage.
"""


@dataclass(frozen=True, repr=False)
class Bundle:
    path: Path
    rows: int
    columns: list[str]  # those of the data that it holds
    texts: bool

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"bytes": self.path.stat().st_size}

    def __repr__(self) -> str:
        columns = f"the data's columns {some(self.columns, 30)}" if self.columns else "no data"
        return (
            f"Wrote {self.path}. It holds the answers behind {self.rows:,} labels, and {columns}."
            + "\nThe texts, and all that quotes them, are left out." * (not self.texts)
            + "\nTo replicate, unpack it and use: poliprompt run run.yaml"
        )


def bundle(
    run: RunLike, path: str | Path | None = None, texts: bool = True, keep: Sequence[str] = ()
) -> Bundle:
    """Write a zip file, by default `<output>/bundle.zip`.

    It holds all the data's columns, or the run's own and those to `keep`. Without `texts`, it
    holds only the latter, and no rules, prompts, reasons or errors.
    """
    labelled = Labelled(run)
    target = Path(path or labelled.output / "bundle.zip")
    labelled.check_target(target)
    if target.suffix.lower() != ".zip":
        raise InputError(f"End the bundle's name in .zip, unlike {target}.")
    rows = labelled.run.outputs.rows(["key", "label", "source", "model_source", "seen"])
    refuse_pending(rows)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        columns = _write_data(labelled, rows, folder / "data.csv", texts, keep)
        _write_settings(labelled, folder, texts)
        _write_codes(labelled, rows, folder / OUTPUT, texts)
        _copy_record(labelled, record_path(folder / OUTPUT), rows.key[: None if texts else 0])
        with (
            replacing(target) as part,
            zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                archive.write(file, file.relative_to(folder))
    return Bundle(target, len(rows), columns, texts)


def _write_data(
    labelled: Labelled, rows: pd.DataFrame, path: Path, texts: bool, keep: Sequence[str]
) -> list[str]:
    data, held = labelled.data, labelled.data_columns

    def spelled(names: Sequence[str | None]) -> list[str]:
        return list(dict.fromkeys(find_column(name, held) or name for name in names if name))

    text, others = spelled(data.text), spelled([data.id, *data.gold, data.language, *keep])
    if not texts and (both := set(text) & set(others)):
        raise InputError(f"{some(both)} holds the texts, so a bundle without them cannot keep it.")
    columns = held if texts and not keep else spelled([*others, *(text if texts else ())])
    start = 0
    with table_writer(path) as write:
        for chunk, _ in labelled.chunks([], columns):
            before = rows.iloc[start : (start := start + len(chunk))]
            if not (before.index.equals(chunk.index) and before.key.array.equals(chunk.key.array)):
                start = -1
                break
            table = chunk[[f"extra:{name}" for name in columns]].set_axis(columns, axis=1)
            if not texts:
                table[text[0]] = (WITHHELD + chunk.key).where(chunk.key != "", "")
            write(table)
    if start != len(rows):
        raise InputError("The data changed since the run. First: poliprompt run RUN")
    return columns


def _write_settings(labelled: Labelled, folder: Path, texts: bool) -> None:
    settings, manifest = labelled.run.settings, dict(labelled.manifest)
    data = labelled.data.model_dump(exclude_defaults=True, exclude={"sheet"})
    data |= {"path": "data.csv", "text": labelled.data.text[: None if texts else 1]}
    run_file = {
        "data": data | {"encoding": "utf-8"},
        "task": manifest["settings"]["task"],
        "labels_format": settings.labels_format,
        "seed": settings.seed,
        "output": OUTPUT,
        "replay": True,
    }
    write_text(folder / "run.yaml", yaml.safe_dump(run_file, sort_keys=False, allow_unicode=True))
    version = manifest["versions"]["poliprompt"]
    write_text(
        folder / "README.txt", _README.format(version=version, format=settings.labels_format)
    )
    prose = {name: manifest.pop(name) for name in ("rules", "prompts")}
    manifest["summary"] = manifest["summary"] | {"first_error": "", "stopped": ""}
    manifest = _without_paths(manifest, {*labelled.task.labels})
    if len(manifest["voters"]) < len(labelled.manifest["voters"]):
        raise InputError(
            "Two voters differ only in their paths. Give each a `name`, and run again."
        )
    manifest["settings"]["task"] = run_file["task"]
    manifest |= prose if texts else {"rules": "", "prompts": {}}
    write_json(folder / OUTPUT / "manifest.json", manifest)


def _without_paths(value: Any, labels: Collection[str]) -> Any:
    """Each path cut to its last part, and no server's address."""
    if isinstance(value, dict):
        return {
            _without_paths(key, labels): _without_paths(item, labels)
            for key, item in value.items()
            if key != "base_url"
        }
    if isinstance(value, list):
        return [_without_paths(item, labels) for item in value]
    if not isinstance(value, str) or value in labels:
        return value
    return value.rpartition("/")[2] if "://" in value else _LOCAL_PATH.sub(r"\1", value)


def _write_codes(labelled: Labelled, rows: pd.DataFrame, output: Path, texts: bool) -> None:
    human = rows[rows.source == "human"]
    replay = {
        "labels": read_json(labelled.output / REPLAY).get("labels", labelled.manifest["labels"]),
        "decisions": decisions_digest(rows.label),
        "chunks": Written(labelled.run.outputs, []).sizes,
        "human": dict(zip(human.key, human.label, strict=True)),
        "seen": rows.key[rows.seen].unique().tolist(),
    }
    write_json(output / REPLAY, replay)
    for name in (DESIGN, MAP):
        if content := read_json(labelled.output / name):
            write_json(output / name, content)
    if (sheet := audit_sheet(labelled)).path.exists():
        codes = sheet.codes()
        label = codes.label.mask(codes.skipped, SKIP)
        shared = pd.DataFrame({"id": codes.id, "label": label, "key": KEY_PREFIX + codes.index})
        write_table(shared, output / AUDIT)


def _copy_record(labelled: Labelled, path: Path, quotable: pd.Series) -> None:
    """Into a new file, so that no free page holds what was left out.

    Only the reasons and errors for the `quotable` texts stay: others may be of deleted rows.
    """
    keys = cache(lambda: set(quotable.tolist()))  # only a record with reasons needs them
    stages = [voter["key"] for voter in labelled.manifest["voters"].values()]
    ours = f"stage IN ({', '.join('?' * len(stages))})"
    with closing(Record(path)) as record:
        record.query("PRAGMA journal_mode = OFF")
        record.query("ATTACH ? AS own", str(record_path(labelled.output)))
        with record.transaction() as db:
            db.create_function("quotable", 1, lambda question: question[:32] in keys())
            db.execute(
                f"""INSERT INTO answers SELECT stage, question, CASE
                    WHEN json_extract(answer, '$[2]', '$[4]') = '["",""]' OR quotable(question)
                    THEN answer
                    ELSE json_set(answer, '$[2]', '',
                        '$[4]', iif(json_extract(answer, '$[4]') = '', '', 'withheld'))
                END FROM own.answers WHERE {ours}""",
                stages,
            )
            db.execute(f"INSERT INTO chunks SELECT * FROM own.chunks WHERE {ours}", stages)
