"""A policy in front of a plan: free voters settle the rows that they would label as it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from poliprompt.answers import Answer
from poliprompt.voting.base import Chance, Decision, Policy
from poliprompt.voting.router import Router

STUDENT = "local/student"


@dataclass(frozen=True)
class StudentFirst:
    router: Router  # of one round: the student, and the local voters that the plan asks first
    plan: Policy
    judged: Chance  # among the rows that reach a paid model, which are now the harder ones

    @property
    def later(self) -> Mapping[str, Chance]:
        return dict.fromkeys(self.plan.later, self.judged)

    def step(self, answers: Mapping[str, Answer]) -> Decision | Sequence[str]:
        if len(answers) <= len(self.router.voters):
            move = self.router.step(answers)
            if not isinstance(move, Decision) or move.label:
                return move
        first = cast(Sequence[str], self.plan.step({}))
        return [name for name in first if name not in answers] or self.plan.step(answers)

    def to_dict(self) -> dict[str, Any]:
        parts = {"router": self.router.to_dict(), "plan": self.plan.to_dict()}
        return {"kind": "student", **parts, "judged": self.judged}
