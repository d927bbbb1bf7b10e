"""What an output folder keeps about its hub models: their revisions, prefixes and calibration."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from poliprompt.annotation.applicable import applicable
from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.state import State
from poliprompt.embeddings import Cached, choose_embedder, local_embedder
from poliprompt.embeddings.pieces import prefix_for
from poliprompt.hashing import digest
from poliprompt.llm.model import ModelSettings
from poliprompt.model_names import ModelName
from poliprompt.tasks.item import bodies
from poliprompt.voting.local import ClassifierVoter


def frozen_prefix(name: str, state: State, first_prompts: bool) -> str:
    """Version 0.2.0 gave no prefix, so a folder that it began goes on without one.

    Such a folder has the `first_prompts`, or classifiers that were fitted before this was asked.
    """

    def unprefixed() -> str:
        fitted = state.folder and any(state.folder.glob("local-*"))
        return name if (first_prompts or fitted) and not state.get("embedder") else ""

    return "" if name == state.frozen("unprefixed embedder", "", unprefixed) else prefix_for(name)


def frozen_embedder(
    given: ModelSettings | None, texts: Sequence[str], state: State, first_prompts: bool
) -> Cached:
    """One that runs here: the one that is `given`, or else one that knows the texts' language."""
    name = given.model if given else state.frozen("embedder", "", lambda: choose_embedder(texts))
    if not isinstance(name, str):
        return local_embedder(name)
    family, source = ModelName.of(name)
    if given and family == "st" and (given.folder / source).is_dir():
        name = f"st/{given.folder / source}"
    embedder = local_embedder(name, frozen_prefix(name, state, first_prompts))
    embedder.suffix = _revision_suffix(name, embedder.revision, state)
    return embedder


def frozen_voter(
    member: Any, state: State, sample: Sequence[str], pool: Pool, seed: int
) -> ClassifierVoter:
    suffix = _revision_suffix(member.name, getattr(member, "revision", None), state)
    if hasattr(member, "calibrate"):
        task = member.task.to_dict()
        # Version 0.2.0 froze a centre for the task alone, and the folder's votes rest on it.
        member.centre = None if suffix else state.get(member.name, digest(task))
        if member.centre is None and pool.labels:

            def centre() -> Any:
                texts = [*applicable(sample, pool.applies, seed), *pool.texts]
                return member.calibrate(bodies(texts), pool.labels)

            inputs = digest(task, Counter(pool.labels), suffix)
            member.centre = state.frozen(member.name, inputs, centre)
    return ClassifierVoter(member, suffix)


def _revision_suffix(name: str, revision: str | None, state: State) -> str:
    """The first revision that a folder meets goes by the plain name, and any other adds its own."""
    seen = state.get(entry := f"revisions of {name}") or []
    if revision and seen[-1:] != [revision]:
        state.set(entry, "", seen := [*seen, revision])
    return f"@{seen[-1]}" if seen and seen[-1] != seen[0] else ""
