"""How long reading will take. This loads no model."""

from collections.abc import Sequence

from poliprompt.classifiers import hub
from poliprompt.classifiers.reader.entailment import Entailment
from poliprompt.classifiers.reader.workload import Workload

# For a model of the default's size. On a CPU, for each core. The others are guesses.
TOKENS_PER_SECOND = {"cpu": 1600, "mps": 6000, "cuda": 50_000}
AVX2_SPEED = 0.55  # a guess: AVX-512 multiplies twice as many int8 numbers at once
DEFAULT_SIZE = 12 * 768**2
EMBEDDING_COST = 0.2  # of a token to the cheap voters, against one that is read
LOOKED_UP = 500  # texts, to see how many were read before


def seconds_to_read(
    model: Entailment,
    hypotheses: Sequence[str],
    workload: Workload,
    sample: Sequence[str],
    distinct: int,
    applies: float,
) -> float:
    """For a corpus of `distinct` texts like the `sample`, less those whose readings are cached.

    The variable `applies` to this share of them.
    """
    import torch

    taught, asked = len(workload.uncoded), applies * distinct
    wanted = taught + workload.share * max(asked - taught, 0)
    rest = sample[taught:][-LOOKED_UP:]
    cached = taught * model.share_cached(workload.uncoded[-LOOKED_UP:], hypotheses)
    cached += (distinct - taught) * model.share_cached(rest, hypotheses)
    left = max(wanted - cached, 0)
    tokens = left * model.tokens_to_read(sample, hypotheses).mean()

    config, (device, _) = model.config, hub.hardware()
    size = config.get("num_hidden_layers", 24) * config.get("hidden_size", 1024) ** 2
    narrow = torch.backends.cpu.get_cpu_capability() == "AVX2"
    cores = torch.get_num_threads() * (AVX2_SPEED if narrow else 1)
    rate = TOKENS_PER_SECOND[device] * (cores if device == "cpu" else 1) * DEFAULT_SIZE / size
    embedded = asked * left / wanted * model.tokens_to_read(sample, [""]).mean()
    return float(tokens / rate + EMBEDDING_COST * embedded / (TOKENS_PER_SECOND["cpu"] * cores))
