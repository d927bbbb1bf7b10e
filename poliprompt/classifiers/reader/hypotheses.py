"""The statements that the reader tests against each text, and the labels that they speak for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.reader import grammar, label_words, wording
from poliprompt.errors import InputError, suggest
from poliprompt.tasks.task import Task

FEW_LABELS = 4  # with more, a label gets one hypothesis, as each takes as long as the others
_CATCH_ALL = re.compile(
    r"(?i)others?([ /].*)?|none( of .*)?|misc\w*|n/?a|not applicable|unclear|unknown|neither|"
    r"no (stance|position|opinion|topic)"
)
_BLANK = re.compile(r"\{(?:label)?\}")


@dataclass(frozen=True)
class Hypotheses:
    """A label without any applies where the text entails no other."""

    of_label: Mapping[str, list[str]]
    exclusive: bool = True  # whether the labels compete

    @classmethod
    def of(cls, task: Task, given: Any = None) -> "Hypotheses":
        """`given` has sentences by label, or is one or more templates with `{}` for the name."""
        words = label_words.in_words(task)
        made, given = _made(task, words), _for_variable(task, given)
        if not isinstance(given, Mapping):
            if not all(map(_BLANK.search, templates := _listed(given))):
                raise InputError(
                    "hypotheses: give each label its sentence, as in `LABEL: The author agrees.`, "
                    'or a template with {} for its name, as in "This text is about {}."'
                )
            given = dict.fromkeys(made, templates) if templates else {}
        for name, sentences in given.items():
            if not (label := task.classes.spellings.find(name)):
                advice = suggest(str(name), task.labels)
                raise InputError(f"hypotheses: {name!r} is not a label of the task. {advice}")
            made[label] = [words[label].join(_BLANK.split(one)) for one in _listed(sentences)]
        if not any(made.values()):
            raise InputError("hypotheses: local/reader needs a sentence for at least one label.")
        return cls(made, task.classes.exclusive)

    @property
    def sentences(self) -> list[str]:
        return list(dict.fromkeys(one for own in self.of_label.values() for one in own))

    def by_label(self, odds: Floats) -> Floats:
        """From a column for each of the `sentences` to their mean for each label."""
        places = {sentence: at for at, sentence in enumerate(self.sentences)}
        own = [[places[one] for one in sentences] for sentences in self.of_label.values()]
        means = [odds[:, some].mean(axis=1) for some in own if some]
        rest = np.zeros_like(means[0]) if self.exclusive else -np.max(means, axis=0)
        return np.stack([means.pop(0) if some else rest for some in own], axis=1)


def _made(task: Task, words: Mapping[str, str]) -> dict[str, list[str]]:
    sides = label_words.yes_and_no(task, words) if task.classes.exclusive else None
    yes, no = sides or (None, None)
    made = {}
    for label, name in words.items():
        definition, as_asked = task.meanings[label].definition, f"{task.question} {name}."
        if label == yes:
            named = grammar.affirmed(task.question) or as_asked
        elif definition and label_words.is_code(name):
            named = wording.defined(definition)
        elif label_words.NUMBER.fullmatch(name):
            named = as_asked
        else:
            named = wording.answered(task.question, name, list(words.values()))
        adds = definition and (name == label.replace("_", " ") or len(definition.split()) > 3)
        defined = wording.defined(definition) if adds and len(words) <= FEW_LABELS else named
        silent = label == no if sides else _CATCH_ALL.fullmatch(name)
        made[label] = [] if silent else list(dict.fromkeys([named, defined]))
    return made


def _for_variable(task: Task, given: Any) -> Any:
    """One setting may serve several variables, by their names."""
    if not (isinstance(given, Mapping) and task.codebook):
        return given
    unknown = [name for name in given if name not in task.codebook]
    if not unknown:
        return given.get(task.name)
    if any(name in task.codebook and name not in task.labels for name in given):
        advice = suggest(str(unknown[0]), list(task.codebook))
        raise InputError(f"hypotheses: {unknown[0]!r} is not a variable. {advice}")
    return given


def _listed(given: Any) -> list[str]:
    sentences = given if isinstance(given, list | tuple) else [] if given is None else [given]
    if not all(isinstance(one, str) for one in sentences):
        raise InputError(f"hypotheses: {given!r} is not a sentence. Put quotes around it.")
    return [one.strip() for one in sentences if one.strip()]
