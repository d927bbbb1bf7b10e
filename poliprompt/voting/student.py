"""A policy in front of a plan: a student settles the rows that it would label as the plan does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from poliprompt.answers import Answer
from poliprompt.voting.base import Chance, Decision, Policy
from poliprompt.voting.router import Router

STUDENT = "local/student"


@dataclass(frozen=True)
class StudentFirst:
    router: Router  # of one round, with the student alone
    plan: Policy
    judged: Chance  # among the rows that reach a paid model, which are now the harder ones

    @property
    def later(self) -> Mapping[str, Chance]:
        return dict.fromkeys(self.plan.later, self.judged)

    def step(self, answers: Mapping[str, Answer]) -> Decision | Sequence[str]:
        if len(answers) <= 1:
            move = self.router.step(answers)
            if not isinstance(move, Decision) or move.label:
                return move
        return self.plan.step({name: one for name, one in answers.items() if name != STUDENT})

    def to_dict(self) -> dict[str, Any]:
        parts = {"router": self.router.to_dict(), "plan": self.plan.to_dict()}
        return {"kind": "student", **parts, "judged": self.judged}
