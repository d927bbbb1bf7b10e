"""The ways to word a request that a plan may choose among."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.rare_labels import rare_labels

PACK = 10


class PromptStyle(NamedTuple):
    rules: bool
    shots: int
    pack: int
    retriever: str = ""  # in place of the run file's

    def __str__(self) -> str:
        examples = f"examples by {self.retriever}" if self.retriever else "examples"
        shown = " and ".join(["rules"] * self.rules + [examples] * bool(self.shots))
        return (shown or "zero-shot") + (f", packs of {self.pack}" if self.pack > 1 else "")

    @property
    def shots_keys(self) -> dict[str, object]:
        return {"k": self.shots} | ({"retriever": self.retriever} if self.retriever else {})

    def apply(self, fitter: Fitter, rules: str) -> Fitter:
        """A copy that words its requests in this style, and shares all that was fitted."""
        shots = fitter.settings.shots.model_copy(update=self.shots_keys)
        settings = fitter.settings.model_copy(update={"shots": shots, "pack": self.pack})
        return replace(fitter, settings=settings, rules=rules if self.rules else "")


@dataclass(frozen=True)
class PromptStyles:
    given: PromptStyle  # the run file's
    lean: list[PromptStyle]  # packed, with and without what the pool adds; the judge votes in these
    others: list[PromptStyle]  # tried on the voters alone
    rivals: Sequence[PromptStyle] = ()  # the run file's, with examples that are chosen another way

    @classmethod
    def of(cls, fitter: Fitter) -> "PromptStyles":
        """What the run file sets is never varied."""
        settings, fixed = fitter.settings, fitter.settings.model_fields_set
        shots = settings.shots.k if fitter.pool.texts else 0
        ruled = fitter.pool.texts or settings.rules.path or fitter.state.current_rules()
        given = PromptStyle(bool(fitter.models.rule_writer and ruled), shots, settings.pack)
        if not fitter.models.llms:
            return cls(given, [], [])
        only_auto = settings.shots.model_dump(exclude_unset=True) == {"retriever": "auto"}
        shots_fixed = "shots" in fixed and not only_auto
        bare = PromptStyle(given.rules and "rules" in fixed, shots * shots_fixed, given.pack)
        pack = given.pack if "pack" in fixed else PACK
        lean = list(dict.fromkeys(style._replace(pack=pack) for style in (given, bare)))
        mixed = product([bare.rules, given.rules], [bare.shots, given.shots], [given.pack])
        others = dict.fromkeys(PromptStyle(*parts) for parts in mixed)
        rest = [style for style in others if style not in (given, *lean)]
        rivals = [given._replace(retriever=way) for way in _rivals(fitter)]
        # The judge's fee is worth it where the plan is to choose, and a rare label hangs on it.
        if settings.shots.retriever == "auto" and rare_labels(fitter.task, fitter.pool):
            return cls(given, lean, rest, rivals)
        return cls(given, lean, [*rest, *rivals])

    @property
    def whole(self) -> list[PromptStyle]:
        """The styles in which voters and judge are tried together."""
        return list(dict.fromkeys([self.given, *self.rivals, *self.lean]))


def _rivals(fitter: Fitter) -> list[str]:
    """A folder that was planned without this trial does not pay for it when it is planned again."""
    shots, files = fitter.settings.shots, fitter.state.files
    left_open = shots.retriever == "auto" or shots.model_fields_set <= {"k"}
    planned = files.router.exists()
    if not fitter.state.frozen("compares retrievers", "", lambda: not planned):
        return []
    compares = left_open and shots.k and fitter.pool.texts
    return ["cover" if shots.retriever == "mmr" else "mmr"] if compares else []
