"""How a reading is cut up: a long text into a few windows, and the hypotheses into passes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poliprompt.classifiers.classes import Floats

WINDOW_TOKENS = 320
HYPOTHESIS_TOKENS = 80
MARKS = 2  # the tokens that open and close a hypothesis
SHARED_TOKENS = 200  # of the hypotheses that are read together, on average at most
MAX_WINDOWS = 4
CHARACTERS_PER_TOKEN = 4.4  # in English


def windows(tokens: list[int], width: int) -> list[list[int]]:
    """The whole text in even parts, or else parts from its start to its end."""
    count = max(1, min(MAX_WINDOWS, -(-len(tokens) // width)))
    width = min(width, -(-len(tokens) // count))
    starts = np.linspace(0, len(tokens) - width, count).round().astype(int)
    return [tokens[start : start + width] for start in starts]


def merged(readings: Floats) -> Floats:
    """For each hypothesis, the windows count by how far they support it."""
    odds = readings[..., :1]
    weights = np.exp(odds - odds.max(axis=0))
    return (weights * readings).sum(axis=0) / weights.sum(axis=0)


def shares_text(config: Mapping[str, Any]) -> bool:
    """Whether the model can read a text once for several hypotheses. All of DeBERTa-v3 can."""
    return (
        config.get("model_type") == "deberta-v2"
        and all(config.get(part) for part in ("relative_attention", "share_att_key"))
        and all(part in str(config.get("pos_att_type")) for part in ("c2p", "p2c"))
        and not config.get("position_biased_input", True)
        and not (config.get("conv_kernel_size") or config.get("type_vocab_size"))
        and config.get("embedding_size") in (None, config.get("hidden_size"))
    )


def passes(lengths: Sequence[float], shared: bool) -> list[list[int]]:
    """Which hypotheses, of these lengths in tokens, are read together."""
    ends = np.cumsum(lengths)
    numbers = np.ceil(ends * np.ceil(ends[-1] / SHARED_TOKENS) / ends[-1]) if shared else ends
    return [np.flatnonzero(numbers == one).tolist() for one in np.unique(numbers)]


def tokens_to_read(texts: Sequence[str], hypotheses: Sequence[str], shared: bool) -> Floats:
    """For each text, roughly. This needs no tokenizer."""
    lengths = np.array([len(text) for text in texts]) / CHARACTERS_PER_TOKEN
    lengths = lengths.clip(1, MAX_WINDOWS * WINDOW_TOKENS)
    sizes = (len(one) // CHARACTERS_PER_TOKEN + 1 for one in hypotheses)  # rounded up
    claims = [min(size, HYPOTHESIS_TOKENS) + MARKS for size in sizes]
    return len(passes(claims, shared)) * lengths + np.ceil(lengths / WINDOW_TOKENS) * sum(claims)
