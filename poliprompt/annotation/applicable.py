"""The uncoded texts to which a variable with `when` seems to apply.

Classifiers give each label its expected share of their sample, so other texts would skew them.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

from poliprompt.embeddings import local_embedder
from poliprompt.tasks.item import bodies
from poliprompt.tasks.task import Task

Applies = Mapping[str, bool]  # by coded text, where the other variables' codes tell


def applicable(sample: Sequence[str], applies: Applies, seed: int) -> Sequence[str]:
    """It goes by words alone, which is as good here as embeddings, and costs nothing."""
    if len(set(applies.values())) < 2 or not sample:
        return sample
    from poliprompt.classifiers.local import fit_local

    task, texts = Task("Does it apply?", ["no", "yes"]), bodies(sample)
    codes = ["yes" if one else "no" for one in applies.values()]
    models = fit_local(task, bodies(applies), codes, texts, local_embedder(), seed, ["lexical"])
    guesses = models.predict("lexical", texts).labels
    return list(compress(sample, (guess == "yes" for guess in guesses)))


def share_applicable(applies: Applies) -> float:
    """Never 0, and 1 if no code tells."""
    return (sum(applies.values()) + 1) / (len(applies) + 1)
