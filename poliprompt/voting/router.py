"""The planner's policy: ask the cheapest voters first, and stop once the label is safe enough.

Arrays end in two axes: groups, and each group's exclusive classes. A single-label task is one
group. A multi-label task has a group per label, which applies or does not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from poliprompt.answers import Answer
from poliprompt.classifiers.local.decision import Floats, one_hot, softmax
from poliprompt.task import Task
from poliprompt.voting.base import JUDGE, Chance, Decision
from poliprompt.voting.scheme import Scheme

DOUBT = 0.005  # LLMs claim certainty, which would outweigh every other voter


def signals(task: Task, answers: Sequence[Answer]) -> Floats:
    """For each answer, two signals: what its vote and its probabilities say for each class."""
    votes = one_hot(task, [answer.label or "" for answer in answers]).astype(float)
    even = (0.5,) * len(task.labels)
    given = np.array([answer.probabilities or even for answer in answers])
    given = np.stack([given, 1 - given], axis=-1) if task.multi else given[:, None]
    if task.type == "ordinal":  # a vote also speaks for the steps beside it
        steps = np.arange(len(task.labels))
        votes = votes @ 0.4 ** np.abs(steps - steps[:, None])
    logs = np.log(given + DOUBT)
    return np.stack([votes, logs - logs.mean(axis=-1, keepdims=True)], axis=1)


def beliefs(weights: Floats, heard: Floats) -> Floats:
    """Calibrated probabilities. The last of the weights are the classes' offsets."""
    return softmax((heard * weights[:-1]).sum(axis=-3) + weights[-1])


def pick(task: Task, believed: Floats, lean: Floats) -> tuple[list[str], Floats]:
    """Each row's label, and the risk that it is wrong. `lean` favours some classes."""
    leaned = believed * lean
    leaned /= leaned.sum(axis=-1, keepdims=True)
    names, best = np.array(task.labels), leaned.argmax(axis=-1)
    labels = [task.join(names[row == 0]) if task.multi else task.labels[row[0]] for row in best]
    return labels, (1 - leaned.max(axis=-1)).sum(axis=-1)


@dataclass(frozen=True)
class Round:
    voters: Sequence[str]
    weights: Floats  # for the signals of its own voters and all earlier ones
    most_risk: float | None  # a riskier row goes on; None settles every row


@dataclass(frozen=True)
class Router:
    task: Task
    rounds: Sequence[Round]
    lean: Floats
    judged: Chance | None  # the chance that a row in the last round goes on to the judge

    @property
    def later(self) -> Mapping[str, Chance]:
        return {JUDGE: self.judged} if self.judged else {}

    @cached_property
    def voters(self) -> list[str]:
        return [name for round in self.rounds for name in round.voters]

    def step(self, answers: Mapping[str, Answer]) -> Decision | Sequence[str]:
        if JUDGE in answers:
            return Scheme(self.task, self.voters).step(answers)  # the judge has the last word
        done = sum(round.voters[0] in answers for round in self.rounds)
        votes = [answers[name] for name in self.voters if name in answers]
        if done and all(vote.label for vote in votes):
            last = self.rounds[done - 1]
            believed = beliefs(last.weights, np.concatenate(signals(self.task, votes)))
            [label], [risk] = pick(self.task, believed[None], self.lean)
            if last.most_risk is None or risk <= last.most_risk:
                agreed = len(votes) > 1 and all(vote.label == label for vote in votes)
                shown = believed[:, 0] if self.task.multi else believed[0]
                return Decision("consensus" if agreed else "voter", label, tuple(shown.tolist()))
        if done < len(self.rounds):
            return self.rounds[done].voters
        return [JUDGE] if self.judged else Decision("failed")

    def to_dict(self) -> dict[str, Any]:
        rounds = [vars(round) | {"weights": round.weights.tolist()} for round in self.rounds]
        lean = self.lean.tolist()
        return {"kind": "router", "rounds": rounds, "lean": lean, "judged": self.judged}

    @classmethod
    def from_dict(cls, task: Task, stored: Mapping[str, Any]) -> "Router":
        rounds = [
            Round(one["voters"], np.array(one["weights"]), one["most_risk"])
            for one in stored["rounds"]
        ]
        judged = stored["judged"] and tuple(stored["judged"])
        return cls(task, rounds, np.array(stored["lean"]), judged)
