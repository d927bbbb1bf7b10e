"""Running a network on rows of token ids, in padded batches."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np
import torch

from poliprompt.classifiers import hub
from poliprompt.classifiers.classes import Floats

BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}

Batch = tuple[list[int], dict[str, torch.Tensor]]  # the texts' positions, and the inputs


def in_batches(
    forward: Callable[..., torch.Tensor],
    rows: list[list[int]],
    filler: int | None,
    device: str,
    limit: int,
) -> Floats:
    """What `forward` gives for each row. `filler` is the padding token."""
    if filler is None:  # a decoder then finds the end of a text only if the text is alone
        batches = _sorted_batches(rows, 0, 0)
    elif device == "cuda":
        batches = fixed_batches(rows, filler, BATCH_TOKENS[device], limit)
    else:
        batches = _sorted_batches(rows, filler, BATCH_TOKENS[device])
    order, parts = [], []
    with torch.no_grad(), hub.quiet():
        for batch, inputs in batches:
            found = forward(**{name: part.to(device) for name, part in inputs.items()})
            order += batch
            parts.append(found[: len(batch)].float().cpu().numpy())
    return np.concatenate(parts)[np.argsort(order)]


def pad(rows: Sequence[Sequence[int]], filler: int, width: int = 0) -> dict[str, torch.Tensor]:
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(width or lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, filler, np.int64)
    ids[mask] = list(chain.from_iterable(rows))
    return {"input_ids": torch.from_numpy(ids), "attention_mask": torch.from_numpy(mask).long()}


def fixed_batches(rows: list[list[int]], filler: int, tokens: int, limit: int) -> Iterator[Batch]:
    """Batches whose shape follows from a text's own length, whatever the other texts are.

    A GPU rounds differently for each shape, which in half precision is enough to change a label.
    """
    widths = np.array([min(limit, max(16, 1 << (len(row) - 1).bit_length())) for row in rows])
    for width in np.unique(widths).tolist():
        alike, height = np.flatnonzero(widths == width).tolist(), max(1, tokens // width)
        # One row is always a stub, as a batch without padding would be computed another way.
        size = max(1, height - 1)
        for start in range(0, len(alike), size):
            batch = alike[start : start + size]
            first = rows[batch[0]]
            ends = [first[-1]] * first.count(first[-1])  # BART wants as many in every row
            stubs = [ends[: width - 1]] * (height - len(batch))
            yield batch, pad([rows[at] for at in batch] + stubs, filler, width)


def _sorted_batches(rows: list[list[int]], filler: int, tokens: int) -> Iterator[Batch]:
    order = sorted(range(len(rows)), key=lambda at: -len(rows[at]))
    while order:
        size = max(1, tokens // len(rows[order[0]]))
        yield order[:size], pad([rows[at] for at in order[:size]], filler)
        order = order[size:]
