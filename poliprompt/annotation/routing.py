"""A router's file: a frozen policy, its local voter, and the settings that both were fitted for."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from poliprompt.annotation.fitting import Fitting, Pool
from poliprompt.annotation.pool_classifier import PoolClassifier, fit_pool_classifiers
from poliprompt.annotation.state import State
from poliprompt.errors import InputError
from poliprompt.files import read_json
from poliprompt.hashing import digest
from poliprompt.voting.base import JUDGE, Team
from poliprompt.voting.llm import LLMVoter
from poliprompt.voting.local import Unfitted
from poliprompt.voting.policies import load_policy
from poliprompt.voting.router import Router

STUDENT = "local/combined"  # beside a router, this voter is the one that the planner fitted


def fit_student(
    fitting: Fitting, lessons: Mapping[str, str], folder: Path, frozen: bool = False
) -> PoolClassifier:
    """`lessons` has labels by text. Each student is saved apart, so earlier plans keep theirs."""
    taught = Pool.of(lessons)
    inputs = digest(
        fitting.task.to_dict(), taught.codes, fitting.embedder.name, fitting.settings.seed
    )
    state = State(folder := folder / f"student-{inputs[:8]}")
    if frozen and not folder.exists():
        raise InputError(f"The router's local voter, {folder}, is gone. Restore it, or plan again.")
    [student] = fit_pool_classifiers(
        fitting.task, taught.texts, taught.labels, fitting.sample, fitting.embedder,
        fitting.settings.seed, ["combined"], state,
    ).values()  # fmt: skip
    return student


def fitted_for(fitting: Fitting) -> dict[str, str]:
    """A digest of each thing that shapes the answers from which a router has learnt."""
    settings, panel = fitting.settings, fitting.panel

    def identity(member: Any) -> Any:
        return getattr(member, "identity", None) or getattr(member, "fingerprint", None)

    wording = [fitting.prompts.sources[name] for name in ("task", "vote", "reason")]
    parts = {
        "task": fitting.task.to_dict(),
        "voters": {name: identity(member) for name, member in panel.voters.items()},
        "judge": identity(panel.judge),
        "judging": settings.judging,
        "pack": settings.pack,
        "rules": fitting.rules,
        "shots": settings.shots.model_dump(),
        "pool": fitting.pool.codes if settings.shots.k else None,
        "embedder": fitting.embedder.name,
        "prompts": wording,
        "seed": settings.seed,
    }
    return {name: digest(part) for name, part in parts.items()}


def routed_team(fitting: Fitting, path: Path) -> Team:
    saved = read_json(path)
    if "fitted_for" not in saved:
        raise InputError(f"router: there is no router at {path}. `poliprompt plan` writes one.")
    now = fitted_for(fitting)
    if changed := [name for name in now if now[name] != saved["fitted_for"].get(name)]:
        raise InputError(
            f"These have changed since the router was fitted: {', '.join(changed)}. Its labels "
            "could not be trusted. Undo that, or change the first run file and plan again."
        )
    if STUDENT in fitting.panel.voters:
        student = fit_student(fitting, saved["lessons"], path.parent, frozen=True)
        fitting.pool_classifiers = {student.kind: student}
    team = fitting.scheme_team()
    voters = dict(team.voters)
    if saved["judge_votes"]:
        voters[JUDGE] = LLMVoter(fitting.panel.judge, fitting.briefing, pack=fitting.settings.pack)
    policy = load_policy(fitting.task, saved["policy"])
    if isinstance(policy, Router) and isinstance(voters.get(STUDENT), Unfitted):
        # An estimate that lacks the student's vectors cannot tell which rows it would settle.
        policy = replace(policy, rounds=[replace(policy.rounds[-1], voters=policy.voters)])
    return replace(team, voters=voters, policy=policy, seen=team.seen.union(saved["seen"]))
