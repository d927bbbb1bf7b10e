"""The texts that a pool gains most from: in general, or for a label that it has too few of."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import rankdata

from poliprompt.annotation.applicable import applicable
from poliprompt.annotation.coordinator import Coordinator
from poliprompt.annotation.fitted import Pool, where_they_apply
from poliprompt.annotation.wanted import Wanted
from poliprompt.classifiers.local import fit_local
from poliprompt.classifiers.local.seeking import label_covariance, label_scores
from poliprompt.embeddings import Embedder
from poliprompt.embeddings.pieces import unit
from poliprompt.pool.growth import in_turns, most_instructive, unlike_each_other
from poliprompt.pool.select import MOST_CHARACTERS, affordable
from poliprompt.tasks.categorical import Categorical
from poliprompt.tasks.item import bodies
from poliprompt.tasks.task import Task

COMPARED = 2000  # candidates, each of which is compared with every other
FEWEST_SEARCHED = 25  # for each text that is wanted, however long they are


def more_texts(
    coordinator: Coordinator,
    wanted: Wanted,
    pools: Mapping[str, Pool],
    taken: Sequence[str],
    candidates: Sequence[str],
) -> list[int]:
    """Places among the `candidates`. `taken` is the whole pool; `pools` has its codes so far."""
    count, seed, codebook = wanted.count, coordinator.settings.seed, coordinator.codebook
    if count >= len(candidates):
        return list(range(len(candidates)))
    if count > COMPARED // 2 and not wanted.label:  # so many cover the corpus, however chosen
        return coordinator.select(candidates, count, taken)
    embedder = coordinator.embedder_for([*candidates, *taken])
    pools = where_they_apply(codebook, pools)
    everywhere, fewest = np.arange(len(candidates)), FEWEST_SEARCHED * count
    places: np.ndarray = np.sort(affordable(candidates, everywhere, seed, MOST_CHARACTERS, fewest))
    if wanted.variable:
        searched = [candidates[at] for at in places]
        likely = set(applicable(searched, pools[wanted.variable].applies, seed))
        applies = [text in likely for text in searched]
        places = places[applies] if sum(applies) >= count else places
    if not wanted.label:
        places = np.sort(np.random.default_rng(seed).permutation(places)[:COMPARED])
    texts, taken = bodies(candidates[at] for at in places), bodies(taken)
    if wanted.label:
        task = codebook.pick(wanted.variable)
        coded, labels = bodies(pools[task.name].texts), pools[task.name].labels
        ranked = in_turns(label_scores(task, wanted.label, coded, labels, texts, embedder, seed))
        vectors = embedder.embed([*taken, *texts])
        chosen = unlike_each_other(ranked, unit(vectors - vectors.mean(axis=0)), count, len(taken))
    else:
        tasks = [task for task in codebook.values() if wanted.variable in (None, task.name)]
        doubt = np.mean([_doubt(t, pools[t.name], texts, embedder, seed) for t in tasks], axis=0)
        kernel = label_covariance([*taken, *texts], embedder, seed)
        chosen = most_instructive(kernel, len(taken), doubt, count)
    return places[chosen].tolist()


def _doubt(
    task: Task, pool: Pool, texts: Sequence[str], embedder: Embedder, seed: int
) -> np.ndarray:
    """From 0.5 for the text whose likeliest label leads most, to 1.5 for the closest call."""
    if not isinstance(task.kind, Categorical) or len(set(pool.labels)) < 2:
        return np.ones(len(texts))
    models = fit_local(task, bodies(pool.texts), pool.labels, texts, embedder, seed, ["combined"])
    guesses = models.predict("combined", texts)
    ordered = np.sort(task.classes.grouped(np.asarray(guesses.probabilities)), axis=-1)
    return 0.5 + rankdata((ordered[..., -2] - ordered[..., -1]).sum(axis=1)) / len(texts)
