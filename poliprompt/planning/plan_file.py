"""The winner as a run file, with a router beside it if it needs one."""

import os
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.fitting import fitted_for
from poliprompt.annotation.pinned_prompts import hand_on_prompts
from poliprompt.annotation.registry import NamedModels
from poliprompt.annotation.routing import LOCAL, STUDENT_FORMAT
from poliprompt.data.run_folder import CHECK
from poliprompt.files import write_json, write_text
from poliprompt.hashing import digest
from poliprompt.llm.model import ModelSettings
from poliprompt.model_names import READER, ModelName
from poliprompt.planning.options import Option
from poliprompt.planning.pilot import JUDGE_VOTES
from poliprompt.runs.run import Run
from poliprompt.runs.settings import RunSettings
from poliprompt.settings import Settings
from poliprompt.tasks.item import item_key
from poliprompt.voting.base import JUDGE

_ORDER = ("data", "task", "variables", "pool", "human")
_OWN = ("voters", "judge", "judging", "rules", "shots", "pack", "router")  # of each variable
_COMMENTS = {
    "variables": "Each question, with the models and the router of its plan.",
    "pool": "The coded pool of the first run.",
    "human": "These codes become `human` rows.",
    "rules": "The rules that the pilot tried, or false.",
    "voters": "The models that vote.",
    "judge": "The model that decides the rest, or none.",
    "router": "Decides whom to ask about each text. It fits only the settings of this file.",
    "budget_usd": "The most to spend. The pilot counts too, unless total_budget_usd follows.",
    "total_budget_usd": "The most that the pilot and this run may spend together.",
    "planned_in": "The pilot's output folder.",
    "output": "The folder for this plan's results.",
}


def plan_keys(
    run: Run,
    fitter: Fitter,
    option: Option,
    max_usd: float | None,
    coded: Collection[str],
    lessons: Mapping[str, Mapping[str, str]],
) -> dict[str, Any]:
    """Writes the router that the keys name. `lessons` has what its local voters learnt from."""
    keys = _keys(run, fitter, option, max_usd)
    if option.router:
        router = {
            "policy": option.router.to_dict(),
            "judge_votes": option.judge == JUDGE_VOTES,
            "asked": option.asked,
            "fitted_for": fitted_for(fitter_of(run, fitter, keys)),
            "seen": list(map(item_key, coded)),
            "teacher": getattr(fitter.models.judge, "name", ""),  # of the uncoded lessons
            **lessons,
        }
        keys["router"] = f"{run.folder.router.name}/router-{digest(router)[:8]}.json"
        version = STUDENT_FORMAT if "student" in lessons else 1
        write_json(run.output / keys["router"], router, version)
    return keys


def codebook_keys(run: Run, plans: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """One run file from those that would each label one variable."""
    pools, variables = [keys["pool"] for keys in plans.values()], {}
    sheet = {"path": _near(run.folder.pool, run)}
    pool = sheet if all(one == sheet for one in pools) else {"size": 0}
    for name, given in run.settings.variables.items():
        keys = plans[name]
        variables[name] = _typed(given) | {key: keys[key] for key in _OWN if key in keys}
        variables[name] |= {"pool": keys["pool"]} if keys["pool"] not in (pool, {"size": 0}) else {}
    first = next(iter(plans.values()))
    shared = {key: value for key, value in first.items() if key not in (*_OWN, "task")}
    embedder = next(filter(None, (keys["embedder"] for keys in plans.values())), None)
    data = _typed(run.settings.data) | {"path": first["data"]["path"]}
    return shared | {"data": data, "variables": variables, "pool": pool, "embedder": embedder}


def fitter_of(run: Run, pilot: Fitter, keys: dict[str, Any]) -> Fitter:
    """The plan's, with the pilot's pool, record and budget."""
    settings = RunSettings.parse(keys, folder=run.output.resolve())
    return replace(
        pilot.on(pilot.pool, pilot.sample),
        settings=settings,
        models=NamedModels(run.task, settings),
    )


def write_plan(run: Run, fitter: Fitter, keys: Mapping[str, Any], heading: str) -> Path:
    parts = [_comment(f"A plan for {run.path.name}: {heading}")]
    for key in dict.fromkeys([*_ORDER, *RunSettings.model_fields]):
        if key in keys:
            about = _COMMENTS.get(key) or RunSettings.model_fields[key].description or ""
            value = yaml.safe_dump({key: keys[key]}, sort_keys=False, allow_unicode=True)
            parts.append(_comment(about) + value)
    path, text = run.folder.plan_file, "\n".join(parts)
    if not path.exists() or path.read_bytes() != text.encode():
        retire_plan(run)
        write_text(path, text)
    hand_on_prompts(fitter.shared.state)
    return path


def retire_plan(run: Run) -> None:
    """An earlier plan may hold the user's edits, but must not pass for the answer to this call."""
    if (path := run.folder.plan_file).exists():
        path.replace(run.folder.previous_plan)


def _near(path: str | Path, run: Run) -> str:
    """As the plan, which lies in the output folder, names it."""
    if "://" in str(path):
        return str(path)
    return Path(
        os.path.relpath(Path(path).parent.resolve(), run.output.resolve()), Path(path).name
    ).as_posix()


def _keys(run: Run, fitter: Fitter, option: Option, max_usd: float | None) -> dict[str, Any]:
    given, style = run.settings, option.style
    folder, near = run.output.resolve(), partial(_near, run=run)

    def model(settings: ModelSettings, name: str | None = None) -> Any:
        long = _typed(settings) | ({"name": name} if name not in (None, settings.model) else {})
        if isinstance(long.get("terms"), str):
            long["terms"] = near(long["terms"])
        if (named := ModelName.of(settings.model)).family == READER and not fitter.pool.texts:
            long["zero_shot"] = True  # as in the pilot, though the plan may have a pool
        if named.is_hosted or (named.may_be_folder and named.family != "onnx"):
            long["folder"] = near(settings.folder)
        return long if len(long) > 1 else settings.model

    keys = _typed(given)
    keys.pop("codes", None)  # it names those sheets one by one
    keys["data"]["path"] = near(given.data.path)
    keys |= {"costs": near(given.costs)} if given.costs else {}
    keys |= {"prompts": {k: near(v) for k, v in given.prompts.items()}} if given.prompts else {}

    judge = "none"
    if given.judge and fitter.models.judge:
        judge = model(given.judge)
    elif fitter.models.judge:
        judge = fitter.models.judge.name
    named = zip(fitter.models.voters, given.voters, strict=True)
    voters = {name: model(settings, name) for name, settings in named} | {JUDGE_VOTES: judge}
    voters |= {LOCAL: LOCAL} if option.router else {}

    pool: dict[str, Any] = {"path": near(run.folder.pool)} if fitter.pool.texts else {"size": 0}
    if given.pool.path:
        pool = {"path": near(given.pool.path)} | _typed(given.pool, {"label"})
    elif not fitter.pool.texts and option.router:  # a local voter needs one
        pool = {"path": CHECK}
    later = run.folder.development, run.folder.audit, run.folder.review
    sheets = [near(path) for path in later if path.exists()]
    total = "none" if given.budget_usd is None else given.budget_usd
    return keys | {
        "pool": pool,
        "human": [CHECK, *map(near, given.human), *sheets],
        "embedder": model(given.embedder) if given.embedder else fitter.state.get("embedder"),
        "rules": style.rules and {"path": near(given.rules.path or folder / run.folder.rules.name)},
        "shots": _typed(given.shots) | style.shots_keys,
        "voters": [voters[name] for name in option.voters],
        "judge": judge if option.judge else "none",
        "judging": given.judging if option.judge in (JUDGE, None) else "alone",
        "pack": style.pack,
        **({} if max_usd is None else {"budget_usd": max_usd, "total_budget_usd": total}),
        "planned_in": ".",
        "seed": given.seed,
        "output": run.folder.plan_output.name,
    }


def _typed(settings: Settings, only: set[str] | None = None) -> dict[str, Any]:
    return settings.model_dump(mode="json", by_alias=True, exclude_unset=True, include=only)


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(" ".join(text.split()), 98))
