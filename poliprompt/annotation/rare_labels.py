"""Telling the user which labels the pool has too few of, and how to find more."""

from collections import Counter
from shlex import quote

from poliprompt.annotation.fitted import Pool
from poliprompt.annotation.settings import MethodSettings
from poliprompt.errors import some
from poliprompt.tasks.categorical import Categorical
from poliprompt.tasks.task import Task

ENOUGH = 6  # coded texts with a label; fewer are rare if also under half of an even share
NAMED = 5


def rare_labels(task: Task, pool: Pool) -> dict[str, int]:
    """The number of coded texts with each, the rarest first."""
    held = Counter(name for label in pool.labels for name in task.kind.names_in(label))
    names = sorted(task.kind.names, key=held.__getitem__)
    return {n: held[n] for n in names if held[n] < min(ENOUGH, len(pool.texts) / len(names) / 2)}


def advice_on_rare_labels(task: Task, pool: Pool, settings: MethodSettings, has_llm: bool) -> str:
    """Empty if there are none."""
    if not (rare := rare_labels(task, pool)):
        return ""
    about, said = f" in {task.name}" if task.name else "", []
    if lacking := [name for name in rare if not rare[name]]:
        said.append(
            f"No coded text has the label {some(lacking)}{about}, so no model can learn it from "
            "the pool."
        )
    if few := [f"{count} with {name!r}" for name, count in rare.items() if count]:
        said.append(
            f"The {len(pool.texts)} coded texts hold only {', '.join(few[:NAMED])}{about}, which "
            "is too few to learn a label well."
        )
    if has_llm and settings.shots.k and settings.shots.retriever == "mmr" and few:
        said.append("To show LLMs more examples of a rare label, set shots: {retriever: cover}.")
    return " ".join([*said, how_to_add(task, next(iter(rare)), settings)])


def lack_of_codes(task: Task, pool: Pool, settings: MethodSettings) -> str:
    """For a dependent variable whose pool cannot teach a classifier."""
    assert task.codebook
    parent, wanted = next(iter(task.when.items()))
    held = f"only the code {pool.labels[0]!r}" if pool.labels else "no text to which it applies"
    return (
        f"The local voters need codes of two labels to learn {task.name}, and its pool has {held}. "
        + how_to_add(task.codebook[parent], wanted[0], settings)
    )


def how_to_add(task: Task, name: str, settings: MethodSettings) -> str:
    in_a_file = hasattr(settings, "data")
    if not isinstance(task.kind, Categorical) or (in_a_file and settings.pool.path):
        return "Add such texts to the pool."
    if not in_a_file:
        variable = f", variable={task.name!r}" if task.name else ""
        return f"To find more to code: select_pool(texts, more=20, label={name!r}{variable})"
    variable = f" --variable {task.name}" if task.name else ""
    label = f"--label={quote(name)}" if name.startswith("-") else f"--label {quote(name)}"
    return f"To find more to code: poliprompt pool RUN --more 20 {label}{variable}"
