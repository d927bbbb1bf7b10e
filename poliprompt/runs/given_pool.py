"""Choosing a pool among the texts that a caller gives an `Annotator`."""

from collections.abc import Mapping, Sequence
from typing import cast

from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.wanted import Wanted
from poliprompt.pool.sample import Sample
from poliprompt.tasks.item import body_of


def rows_to_code(
    coordinator: Coordinator,
    sample: Sample,
    wanted: Wanted | int,
    coded: Sequence[str],
    pools: Mapping[str, Pool],
) -> list[int]:
    """Positions: of so many texts beside the `coded` ones, or of those that the `pools` lack."""
    taken = dict.fromkeys(coded)
    if isinstance(wanted, Wanted):
        taken |= dict.fromkeys(text for pool in pools.values() for text in pool.texts)
    drawn = sample.drawn.values()
    free = [one for one in drawn if taken.keys().isdisjoint([one.text, body_of(one.text)])]
    texts = [one.text for one in free]
    if isinstance(wanted, Wanted):
        from poliprompt.annotation.growing import more_texts

        pools = {name: pools.get(name, Pool()) for name in coordinator.codebook}
        chosen = more_texts(coordinator, wanted, pools, list(taken), texts)
    else:
        chosen = coordinator.select(texts, wanted, taken)
    return [cast(int, free[at].id) for at in chosen]
