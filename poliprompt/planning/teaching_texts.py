"""Which random texts a local classifier learns from, and who labels them."""

import math
from collections.abc import Collection

from poliprompt.annotation.fitter import Fitter
from poliprompt.llm.model import Model
from poliprompt.pool.sample import Sample

LARGE_CORPUS = 3000  # distinct texts
HUGE_CORPUS = 50_000  # so large that lessons at any price are a small part of the bill
MOST_LESSONS = 2000


def for_the_judge(
    fitter: Fitter, sample: Sample, coded: Collection[str], saving: bool
) -> list[str]:
    """They come on top of the run's cost. If the goal is `saving`, few runs would repay them."""
    least = HUGE_CORPUS if saving else LARGE_CORPUS
    return _drawn(fitter, sample, coded, 6, least) if isinstance(fitter.models.judge, Model) else []


def for_the_plan(fitter: Fitter, sample: Sample, coded: Collection[str]) -> list[str]:
    """They are sent at once, and so lose a batch's discount."""
    return _drawn(fitter, sample, coded, 12, HUGE_CORPUS if fitter.settings.batch else LARGE_CORPUS)


def _drawn(
    fitter: Fitter, sample: Sample, coded: Collection[str], factor: int, least: int
) -> list[str]:
    """Their share of the corpus falls as it grows. A dependent variable may not apply to them."""
    if sample.distinct < least or fitter.task.when:
        return []
    count = min(round(factor * math.sqrt(sample.distinct)), MOST_LESSONS)
    return [text for text in sample.texts if text not in coded][:count]
