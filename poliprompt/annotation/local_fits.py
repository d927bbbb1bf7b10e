"""The classifiers that learn from a fitter's pool, or from a plan's lessons."""

from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

from poliprompt.annotation.fitted import Classifiers, Pool
from poliprompt.annotation.fitter import Fitter
from poliprompt.annotation.pool_classifier import PoolClassifier, fit_pool_classifiers
from poliprompt.annotation.pool_reader import PoolReader
from poliprompt.annotation.state import State
from poliprompt.embeddings import Embedder, local_embedder
from poliprompt.embeddings.hosted import HostedEmbedder
from poliprompt.errors import InputError
from poliprompt.hashing import digest
from poliprompt.pool.sample import is_whole

SAMPLE_CHARACTERS = 4_000_000  # of uncoded texts; with more, long ones take most of planning
EMBEDDED_SHARE = 0.2


def fit_classifiers(fitter: Fitter) -> Classifiers:
    if fitter.classifiers is not None:
        return fitter.classifiers
    if not (kinds := fitter.models.local_kinds) or fitter.awaits_codes:
        return fit_readers(fitter)
    if not fitter.pool.texts:
        raise InputError(f"local/{kinds[0]} learns from coded texts: call fit first.")
    embedder = local_embedder() if kinds == ["lexical"] else fitter.embedder
    fitted = fit_pool_classifiers(
        fitter.task, fitter.pool.texts, fitter.pool.labels, fitter.pool.applies, fitter.sample,
        embedder, fitter.settings.seed, kinds, fitter.state, fitter.models.read,
        _share_to_embed(fitter, embedder),
    )  # fmt: skip
    return {**fitted, **fit_readers(fitter)}


def _share_to_embed(fitter: Fitter, embedder: Embedder) -> float:
    """Only the default voters spare embeddings, and only on more texts than a sample holds."""
    hosted = isinstance(embedder, HostedEmbedder)  # its estimate counts every text
    spares = fitter.models.are_the_default and not hosted and not is_whole(fitter.sample)
    return EMBEDDED_SHARE if spares else 1.0


def fit_readers(fitter: Fitter) -> dict[str, PoolReader]:
    pool, readers = fitter.pool, {}
    for named in fitter.models.readers:
        # Only with a pool does a hosted embedder come into the estimate.
        unpriced = isinstance(fitter.embedder, HostedEmbedder) and not pool.texts
        embedder = local_embedder() if unpriced else fitter.embedder
        given = (
            pool.texts,
            pool.labels,
            pool.applies,
            fitter.sample,
            embedder,
            fitter.settings.seed,
            fitter.state,
        )
        if fitted := named.fitted(*given, dry=fitter.dispatcher.dry):
            readers[named.identity] = fitted
    return readers


def teach(
    fitter: Fitter, lessons: Mapping[str, str], folder: Path, frozen: bool = False
) -> PoolClassifier:
    """A router's classifier, from labels by text. Each is saved apart, so plans keep theirs."""
    taught, seed = Pool.of(lessons), fitter.settings.seed
    inputs = digest(fitter.task.to_dict(), taught.codes, fitter.embedder.name, seed)
    state = State(folder := folder / f"student-{inputs[:8]}")
    if frozen and not folder.exists():
        raise InputError(f"The router's local voter, {folder}, is gone. Restore it, or plan again.")
    totals = accumulate(map(len, fitter.sample))
    sample = fitter.sample[: sum(total <= SAMPLE_CHARACTERS for total in totals)]
    return fit_pool_classifiers(
        fitter.task, taught.texts, taught.labels, fitter.pool.applies, sample, fitter.embedder,
        seed, ["combined"], state,
    )["combined"]  # fmt: skip
