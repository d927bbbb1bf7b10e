"""Writing a proposal as a commented run file."""

import json
import math
import os
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import yaml

from poliprompt.display import Part, Shown, counted
from poliprompt.errors import InputError, some
from poliprompt.files import write_text
from poliprompt.model_names import READER
from poliprompt.starter.labels import lacks_catch_all
from poliprompt.starter.proposal import Proposal, propose
from poliprompt.starter.schema import run_schema
from poliprompt.tasks.task import Task

SCHEMA = "poliprompt.schema.json"
SHOWN_CHARACTERS = 200


@dataclass(frozen=True, repr=False)
class Started(Shown):
    path: Path
    proposal: Proposal

    def to_dict(self) -> dict[str, Any]:
        data, codebook = self.proposal.data.model_dump(exclude_none=True), self.proposal.codebook
        task = self.proposal.task.to_dict()
        task |= {"labels": []} if self.proposal.no_labels else {}
        return {
            "path": str(self.path),
            "data": data | {"gold": self.proposal.gold} if codebook.named else data,
            "first_texts": self.proposal.first_texts,
            **({"variables": codebook.to_dict()} if codebook.named else {"task": task}),
            "embedder": self.proposal.embedder,
            "voters": [READER] if self.proposal.reads else None,
            "checks": self.proposal.checks,
        }

    def parts(self) -> list[Part]:
        data, coded = self.proposal.data, self.proposal.coded
        gold = [column for own in self.proposal.gold.values() for column in own]
        facts = {
            **{key.capitalize(): str(value) for key, value in data.reading.items() if value},
            "Texts": some(data.text),
            "Ids": some([data.id]) if data.id else "the row numbers",
            **({"Context": some(data.context)} if data.context else {}),
            **({"Unit": data.unit} if data.in_units else {}),
            "Gold": f"{some(gold)}, on {counted(coded, 'rows')}" if gold else "none",
            **self._asked(),
            "Embedder": self.proposal.embedder,
            **({"Voter": f"{READER}, free, on this computer"} if self.proposal.reads else {}),
        }
        lines = [f"Wrote {self.path}.", *(f"  {name:<10}{fact}" for name, fact in facts.items())]
        lines += ["", "The first texts, as the models will read them:"]
        lines += [f"  {_shown(text)}" for text in self.proposal.first_texts]
        name = shlex.quote(str(self.path))
        if checks := [check.replace(" RUN ", f" {name} ") for check in self.proposal.checks]:
            lines += ["", f"Open {self.path} in a text editor, and check:"]
            lines += ["  - " + textwrap.indent(check, "    ").lstrip() for check in checks]
        step = (
            f"label every row: poliprompt run {name}"
            if coded
            else f"choose the texts to code: poliprompt pool {name}"
        )
        if self.proposal.no_labels:
            step = f"have labels proposed: poliprompt suggest {name}"
        return ["\n".join([*lines, "", f"Next, {step}"])]

    def _asked(self) -> dict[str, str]:
        def answers(task: Task) -> str:
            labels = "none yet" if self.proposal.no_labels else some(task.labels, 12)
            return f"{labels or task.kind.expects} ({task.type})"

        if not (codebook := self.proposal.codebook).named:
            return {"Question": self.proposal.task.question, "Labels": answers(self.proposal.task)}
        lines = (f"{name}: {answers(task)}" for name, task in codebook.items())
        return {"Variables": f"\n{'':<12}".join(lines)}


def _shown(text: str) -> str:
    """On one line, with line breaks and control characters spelled out."""
    rest = f" and {counted(len(text) - SHOWN_CHARACTERS, 'more characters')}"
    return repr(text[:SHOWN_CHARACTERS]) + rest * (len(text) > SHOWN_CHARACTERS)


def init(data: str | Path, out: str | Path = "run.yaml", **given: Any) -> Started:
    """Write a run file for a table, and its schema beside it. `given` is as for `propose`."""
    out = new_file(out)
    return write_run_file(propose(data, **given), out)


def new_file(path: str | Path) -> Path:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already. Edit it, or choose another name with --out.")
    return Path(path)


def write_run_file(proposal: Proposal, out: Path) -> Started:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["quoted"] = _quoted
    text = templates.get_template("run.yaml.jinja").render(
        **vars(proposal),
        schema=SCHEMA,
        reads=proposal.reads,
        path=_seen_from(out.resolve().parent, proposal.data.path),
        lacks_catch_all=lacks_catch_all,
        output=f"runs/{out.stem}",
    )
    write_text(out.with_name(SCHEMA), json.dumps(run_schema(), indent=1) + "\n")
    write_text(new_file(out), text)
    return Started(out, proposal)


def _seen_from(folder: Path, path: str) -> str:
    if "://" in path:
        return path
    whole = Path(path).parent.resolve() / Path(path).name
    near = not Path(path).is_absolute() or whole.is_relative_to(folder)
    near &= whole.drive == folder.drive
    return Path(os.path.relpath(whole, folder) if near else whole).as_posix()


def _quoted(value: str | list[str]) -> str:
    """YAML on one line, which every reader takes as these very texts."""
    texts = [value] if isinstance(value, str) else value
    style = None if all(map(str.isprintable, texts)) else '"'
    listed = yaml.safe_dump(
        texts, default_flow_style=True, default_style=style, allow_unicode=True, width=math.inf
    ).strip()
    return listed if texts[1:] else listed[1:-1]
