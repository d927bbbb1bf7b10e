"""All that depends on a task's type. A subclass in this folder, with a `name`, is a new type.

Whatever its kind, a label is one string that is not empty, so files, sheets and records hold it
as it is. `parse` gives each value its only spelling. A kind whose labels point into their texts
then has them `place`d, wherever an answer or a code first meets its text.
"""

import pkgutil
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from poliprompt import tasks
from poliprompt.errors import InputError, some, suggest

if TYPE_CHECKING:
    import pandas as pd

    from poliprompt.tasks.task import Task

Widget = Literal["one", "several", "typed", "number", "quotes", "pair"]
Probabilities = tuple[float, ...] | None  # in the order of the task's labels
MOST_LABELS_SHOWN = 12
_KINDS: dict[str, type["Kind"]] = {}


class Placed(NamedTuple):
    label: str
    dropped: Sequence[str] = ()  # the quotes that are not in the text


class Kind(ABC):
    name: ClassVar[str]  # as `type` in a run file
    heading: str  # in a prompt: what to answer, above the task's labels if it has any
    key = "label"  # in a reply
    placeholder = '"..."'  # the value as JSON, where a prompt shows the reply's form
    longest = 40  # characters of a value as JSON, which sets the cap on a reply
    hint = ""  # for coders on the page
    in_a_cell = ""  # for coders in a spreadsheet, after the labels
    expects = ""  # what a cell must hold, unless that is one of the task's labels
    ties = "these count as uncoded"  # what becomes of rows whose coders are tied
    assigns = "a value"  # for a methods paragraph; the task's labels follow it
    widget: Widget = "typed"  # on the coding page
    level: Literal["nominal", "ordinal", "interval"] = "nominal"  # for coders' agreement
    agreement_names = {"krippendorff_alpha": "Krippendorff's alpha"}
    score_names = {"accuracy": "accuracy"}  # those that a report shows, the most apt first
    main_score = "accuracy"  # where only one is shown; more is better
    group_scores: Sequence[str] = ("accuracy",)  # in tables with a line for each group
    scorer = "matches"  # its name in `stats/scores.py`
    scored = "the models"  # who reached those scores, in a methods paragraph
    scores: Collection[str] = ()  # the scores that only some kinds have
    counted = "rows"  # what a class's scores count
    matrix_note = "Human codes down, the models' labels across."
    takes: Set[str] = frozenset()  # the task's arguments that only some kinds have
    learner = "classes"  # how the local voters learn it: see `classifiers/local/fit.py`
    numeric = False  # `float` turns a label into a measurement
    shares_title = "Class shares"  # in the report, above the counts of the `groups`
    in_text = False  # its labels point into their texts
    paired = False  # an item is a pair of texts, and each text gets a score
    item, row = "text", "row"  # what messages call an item, and a row of the labels
    labels_file = "labels"  # the name of the file with a row for each item
    fixed_labels: Sequence[str] = ()  # those of a task that names none
    probability_names: Sequence[str] = ()  # each has a column in the labels
    values: Sequence[str] = ()  # all its labels, if they are few: an export numbers them
    independent: Sequence[str] = ()  # the labels that each apply or not, whatever the others do
    look_alikes: Set[str] = frozenset()  # labels that a spreadsheet would make one
    blank: str | None = None  # the label that an empty gold cell may stand for

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _KINDS[cls.name] = cls

    def __init__(self, task: "Task") -> None:
        self.task = task
        self.names: Sequence[str] = task.labels  # those that a label may hold
        for argument in ("tolerance", "range", "comparisons"):
            if getattr(task, argument) and argument not in self.takes:
                types = [name for name in kind_names() if argument in _KINDS[name].takes]
                raise InputError(f"{argument} needs type: {' or '.join(types)}.")

    @staticmethod
    def obstacle_in_data(within: bool, in_units: bool) -> str:
        """Why the run file's `data` does not suit it, if it does not."""
        return "data.within groups the pairs of a task with `type: compare`." * within

    def check_coded(self, texts: Sequence[str]) -> None:  # noqa: B027
        """Refuse a pool whose texts are not what it asks about."""

    def default_tolerance(self) -> float:
        return 0

    @abstractmethod
    def schema(self) -> dict[str, Any]:
        """The JSON schema of the value that a model gives for one text."""

    @abstractmethod
    def parse(self, value: object) -> str | None:
        """The label that a reply's value or a typed cell means, or None if it means none."""

    @abstractmethod
    def examples(self) -> Sequence[str]:
        """A few labels, for estimates, messages and the contract test."""

    def to_json(self, label: str, text: str = "") -> Any:
        """The label as a model would give it."""
        return label

    def place(self, label: str, text: str) -> Placed:
        """The label as it stands in this text."""
        return Placed(label)

    def code(self, cell: object, text: str) -> str | None:
        """The label that a person gave to this text. None if any of it is wrong."""
        placed = (label := self.parse(cell)) and self.place(label, text)
        return placed.label if placed and not placed.dropped else None

    def named(self, typed: object) -> str | None:
        """The label that a user names, as in `when`."""
        return self.parse(typed)

    @staticmethod
    def renamed(cell: str, new_name: Callable[[str], str]) -> str:
        """The cell with a `new_name` for each label in it. If none changes, nor does the cell."""
        return new_name(cell)

    @property
    def fault(self) -> str:
        """Why a value is no label, after the word "which"."""
        return f"is not {self.expects}" if self.expects else "the task does not list as a label"

    def why_no_code(self, cell: str, text: str = "") -> str:
        """A sentence on a cell that has no `code`."""
        if label := self.parse(cell):
            return f"The text does not hold {some(self.place(label, text).dropped)}."
        if self.expects:
            labels = f" The labels are {some(self.names, 12)}." * bool(self.names)
            return f"{cell[:60]!r} is not {self.expects}.{labels}"
        return f"{cell[:60]!r} is not one of the task's labels. {suggest(cell, self.names)}"

    def shown(self, label: str, text: str) -> str:
        """The label as a person would type it, and reads it."""
        return label

    def own_words(self, shown: str) -> Sequence[str]:
        """What a shown label holds of its text, which could close a tag in a prompt."""
        return ()

    def without_words(self, label: str, text: str) -> str:
        """An answer's label, with no word of its text."""
        return label

    def typed(self, labels: "pd.Series") -> "pd.Series":
        """A column of labels in the type that their values have."""
        return labels

    def for_users(self, labels: "pd.Series", texts: "pd.Series") -> "pd.Series":
        """A column of labels, as it stands in a table that is handed out."""
        return self.typed(labels)

    def translate(self, value: object, names: Mapping[str, Any]) -> str | None:
        """The label that a classifier's output means. `names` has labels for its own classes."""
        return self.parse(names.get(str(value), value))

    def in_order(self, seen: Iterable[str]) -> list[str]:
        """The labels that a table of counts needs a place for."""
        return list(self.values) or sorted(set(seen))

    def measures(self, seen: Iterable[str]) -> Mapping[str, str]:
        """A numeral for each label, on which coders' agreement is measured at the `level`."""
        return {label: str(at) for at, label in enumerate(self.in_order(seen))}

    def agree(self, labels: Sequence[str]) -> bool:
        return len(set(labels)) == 1

    def sampling(self) -> Iterator[str]:
        """Sentences for a methods paragraph, on how the items came about."""
        yield from ()

    def method(self) -> Iterator[str]:
        """Sentences for a methods paragraph, on how votes were compared."""
        if self.task.tolerance:
            yield f"Votes up to {self.task.tolerance} apart on the scale counted as agreement."

    def consensus(self, votes: Sequence[str], probabilities: Probabilities = None) -> str:
        """The label of votes that agree."""
        return votes[0]

    def combine(self, codes: Sequence[str]) -> tuple[str | None, bool]:
        """Several coders' labels as one, and whether they tied."""
        if len(set(codes)) <= 1:
            return (codes[0] if codes else None), False
        return self._combine_differing(codes)

    def _combine_differing(self, codes: Sequence[str]) -> tuple[str | None, bool]:
        (first, most), (_, next_most) = Counter(codes).most_common(2)
        return (None, True) if most == next_most else (first, False)

    def names_in(self, label: str) -> list[str]:
        """Those of the task's labels that this one holds."""
        return [label] if label in self.names else []

    @property
    def groups(self) -> Sequence[str]:
        """What summaries and reports count texts by."""
        return self.names

    def counted_in_words(self, counts: Counter[str]) -> str:
        """A line of a run's summary, from the texts in each of the `groups`."""
        common = counts.most_common(MOST_LABELS_SHOWN)
        return f"Labels: {', '.join(f'{name} {number:,}' for name, number in common)}."

    def groups_of(self, label: str) -> list[str]:
        return self.names_in(label)

    def columns(self, label: str) -> Mapping[str, Any]:
        """What an export has beside the label, such as its value as a number."""
        return {}


@cache
def _import_kinds() -> None:
    for module in pkgutil.iter_modules(tasks.__path__):
        import_module(f"{tasks.__name__}.{module.name}")


def kind_names() -> list[str]:
    _import_kinds()
    return sorted(_KINDS)


def kind_named(name: str) -> type[Kind]:
    if name not in (known := kind_names()):
        raise InputError(f"Unknown task type {name!r}. {suggest(str(name), known)}")
    return _KINDS[name]
