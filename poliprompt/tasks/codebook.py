"""The variables of a study: a task under each name, some of which depend on others."""

from collections.abc import Iterator, Mapping
from copy import copy
from graphlib import CycleError, TopologicalSorter
from typing import Any

from poliprompt.errors import InputError, about_variable, some, suggest
from poliprompt.tasks.categorical import Categorical
from poliprompt.tasks.task import Task

NOT_APPLICABLE = "not_applicable"  # the source of a variable that `when` rules out
# Sheets, labels files and replies have these beside the variables.
_TAKEN = {
    "id", "text", "note", "key", "label", "unit", "start", "end", "why", "coded", "votes",
    "reasons", "reasoning", "probability", "model_label", "sheet_version",
}  # fmt: skip


class Codebook(Mapping[str, Task]):
    """Several questions about each text: a `Task` under each variable's name."""

    def __init__(self, variables: Mapping[str, Task]) -> None:
        if not isinstance(variables, Mapping) or not variables:
            raise InputError("A codebook needs at least one variable, as {name: Task(...)}.")
        self._tasks = {name: _named(task, name, self) for name, task in variables.items()}
        if list(variables) != [""]:
            _check_names(list(variables))
        self._needs = {name: self._conditions(task) for name, task in self.items()}
        try:
            self.in_order = list(TopologicalSorter(self._needs).static_order())
        except CycleError as cycle:
            raise InputError(
                f"`when` goes in a circle: {' -> '.join(cycle.args[1])}. Remove one condition."
            ) from None

    @classmethod
    def of(cls, given: "Task | Codebook") -> "Codebook":
        """A task on its own is a codebook of one variable, which has no name."""
        if not isinstance(given, Task | Codebook):
            raise InputError("The first argument is a Task(question, labels) or a Codebook.")
        return given if isinstance(given, Codebook) else cls({"": given})

    @classmethod
    def holding(cls, task: Task) -> "Codebook":
        """The one that the task is a variable of, or else its own."""
        return task.codebook or cls.of(task)

    @property
    def named(self) -> bool:
        return "" not in self._tasks

    @property
    def paired(self) -> bool:
        return any(task.kind.paired for task in self.values())

    @property
    def categorical(self) -> list[Task]:
        """The variables with fixed classes, which classifiers can learn."""
        return [task for task in self.values() if isinstance(task.kind, Categorical)]

    def pick_categorical(self, variable: str | None = None) -> list[Task]:
        """Those that a command on classes is about: the named one, or all. It refuses others."""
        tasks = [self.pick(variable)] if variable else self.categorical or [*self.values()]
        for task in tasks:
            with about_variable(task.name):
                _ = task.classes
        return tasks

    def pick(self, variable: str | None = None) -> Task:
        """The variable that a command is about. Its name is needed only among several."""
        if not variable and len(self) == 1:
            return next(iter(self.values()))
        if not self.named:
            raise InputError(f"There is no variable {variable!r}: this run has one `task`.")
        if not variable:
            raise InputError(f"Name one variable of {some(list(self), 12)}, with --variable.")
        if variable not in self:
            raise InputError(f"There is no variable {variable!r}. {suggest(variable, list(self))}")
        return self[variable]

    def applies(self, name: str, labels: Mapping[str, str | None]) -> bool | None:
        """Given an item's labels by variable. None while one that it depends on has none."""
        known = True
        for other, wanted in self._needs[name].items():
            if (reached := self.applies(other, labels)) is False:
                return False
            if not reached or not (label := labels.get(other)):
                known = False
            elif wanted.isdisjoint([label, *self[other].kind.names_in(label)]):
                return False
        return known or None

    def heirs_of(self, earlier: "Codebook") -> dict[str, str]:
        """What each of its variables is called here: by its name, or else by its question."""
        heirs: dict[str, str] = {}
        for old, task in earlier.items():
            if old and old in self:
                found = [old]
            else:
                new = (name for name in self if not name or name not in earlier)
                found = [name for name in new if self[name].question == task.question]
            found = [name for name in found if self[name].has_values_of(task)]
            heirs |= {old: found[0]} if len(found) == 1 else {}
        claimed = list(heirs.values())
        return {old: name for old, name in heirs.items() if claimed.count(name) == 1}

    def _conditions(self, task: Task) -> dict[str, frozenset[str]]:
        conditions = {}
        for other, given in task.when.items():
            where = f"{task.name or 'task'}.when"
            if other not in self:
                advice = suggest(other, list(self)) if self.named else "It needs `variables`."
                raise InputError(f"{where}: there is no variable {other!r}. {advice}")
            labels = [self[other].kind.named(label) for label in given]
            if not labels or None in labels:
                raise InputError(
                    f"{where}: {other} has the labels {some(names, 12)}, not {list(given)}."
                    if (names := self[other].kind.names)
                    else f"{where}: a condition names labels, and {other} has none."
                )
            conditions[other] = frozenset(filter(None, labels))
        return conditions

    def to_dict(self) -> dict[str, dict[str, Any]]:
        return {name: task.to_dict() for name, task in self.items()}

    def __getitem__(self, name: str) -> Task:
        return self._tasks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)

    def __repr__(self) -> str:
        return f"Codebook({self._tasks!r})"


def _named(task: Task, name: str, codebook: Codebook) -> Task:
    if not isinstance(task, Task):
        raise InputError(f"The variable {name!r} is not a Task(question, labels).")
    if name and task.kind.paired:
        raise InputError(
            f"{name}: type {task.type} asks about pairs of texts, so it cannot be one of the "
            "`variables`. Give it a run file of its own, as `task`."
        )
    named = copy(task)
    named.name, named.codebook, named.kind = name, codebook, type(task.kind)(named)
    vars(named).pop("classes", None)
    return named


def _check_names(names: list[str]) -> None:
    """A name heads columns, names files and stands in formulas, where case may not count."""
    for name in names:
        if not str(name).isidentifier() or name.startswith("_"):
            raise InputError(
                f"The variable {name!r} needs another name: letters, digits and underscores, "
                "with a letter first."
            )
        if name.lower() in _TAKEN:
            raise InputError(f"The variable {name!r} needs another name: a column has that one.")
    columns = [
        f"{name}{suffix}".lower()
        for name in names
        for suffix in ("", "_source", "_confidence", "_model")
    ]
    if twice := sorted({column for column in columns if columns.count(column) > 1}):
        raise InputError(f"Two variables would share the column {twice[0]!r}. Rename one.")
