"""What each label says in words, where its name is a code, a step of a scale, a yes or a no."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations

from poliprompt.classifiers.reader import grammar, wording
from poliprompt.tasks.task import Task

NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_CODE = re.compile(r"[A-Za-z]|\D{0,6}\d+(\.\d+)?")  # a name that says nothing, such as `3` or `c7`
_ANCHOR = re.compile(r"(?<![\w.])([+-]?\d+)(?: \(([^)\d]+)\)| ?= ?([^,;.)\d]+?)(?=[,;.)]| and |$))")
_YES = re.compile(r"(?i)y(es)?|true|present|ja|oui|s[iíì]|sim")
_NO = re.compile(r"(?i)no?|false|absent|nein|nee|nej|non|não")
_NEGATION = "(?:not? |non[- ]?|off[- ]|un|i[mnr]|a)"
_DEGREES = ("not at all", "hardly", "somewhat", "quite", "very")
_AMOUNTS = ("not at all", "a little", "somewhat", "strongly", "very strongly")
_STEP_OF = {
    **dict.fromkeys(("not at all", "none"), 0.0),
    **dict.fromkeys(("low", "slightly", "a little", "not very"), 0.25),
    **dict.fromkeys(("medium", "moderate", "moderately", "somewhat"), 0.5),
    **dict.fromkeys(("high", "very", "extremely", "strongly", "a lot", "very much"), 1.0),
}
_DEGREE = re.compile(r"(?i)^({})\b ?".format("|".join(sorted(_STEP_OF, key=len, reverse=True))))


def in_words(task: Task) -> dict[str, str]:
    """By label. A code for which no words are found stays as it is."""
    anchors = {number: a or b for number, a, b in _ANCHOR.findall(task.question)}
    words = {label: _named(task, label, anchors.get(label, "")) for label in task.labels}
    steps, question = _steps(words), grammar.core(task.question)
    rising = [words[label] for label in sorted(steps, key=steps.__getitem__)]
    scale = grammar.SCALE.search(task.question)
    low, high = _poles(question, [rising, scale.groups() if scale else ()])
    for label, step in steps.items():
        bare = NUMBER.fullmatch(words[label]) and not task.meanings[label].definition
        if not (bare or words[label].lower() in _STEP_OF):
            continue
        if low or high:
            words[label] = _between(low, high, step, graded=len(steps) > 3)
        elif wording.HOW_MUCH.fullmatch(question):
            words[label] = _AMOUNTS[round(4 * step)]
    return words


def is_code(label: str) -> bool:
    return bool(_CODE.fullmatch(label))


def yes_and_no(task: Task, words: Mapping[str, str]) -> tuple[str, str] | None:
    """The labels that affirm and deny the question, if it has such."""
    yes, no = ([x for x in words if word.fullmatch(words[x])] for word in (_YES, _NO))
    if yes and no:
        return yes[0], no[0]
    if len(words) > 2 or not (statement := grammar.affirmed(task.question)):
        return None
    named = {x for x in words if re.search(f"(?i){wording.forms_of(words[x])}", statement)}
    for plain, negated in permutations(words, 2):
        if re.fullmatch(f"(?i){_NEGATION}{re.escape(words[plain])}", words[negated]):
            if negated not in named:
                return plain, negated
            return None if plain in named else (negated, plain)
    if set(words) == {"0", "1"} and "0" not in named:
        offers_choice = " or " in statement and task.meanings["0"].definition
        return None if offers_choice else ("1", "0")
    return None


def _named(task: Task, label: str, anchor: str) -> str:
    """A code or an abbreviation goes by its definition, if that is as short as a name."""
    definition = task.meanings[label].definition.rstrip(".") or anchor.strip()
    short = 0 < len(definition.split()) <= 3
    abbreviates = re.fullmatch(rf"(?i){re.escape(label)}\w+", definition)
    if short and (is_code(label) or abbreviates):
        return grammar.uncapitalised(definition)
    return label.replace("_", " ")


def _steps(words: Mapping[str, str]) -> dict[str, float]:
    """Each label's place from 0 to 1, if the labels are numbers or mere degrees."""
    if all(name.lower() in _STEP_OF for name in words.values()):
        return {label: _STEP_OF[name.lower()] for label, name in words.items()}
    if len(words) < 2 or not all(map(NUMBER.fullmatch, words)):
        return {}
    return {label: at / (len(words) - 1) for at, label in enumerate(sorted(words, key=float))}


def _poles(question: str, scales: list[Sequence[str]]) -> tuple[str, str]:
    """The qualities at the ends, by the first of the rising `scales` that names any.

    One is empty where the scale measures only the other.
    """
    for scale in filter(None, scales):
        low, high = map(_quality, (scale[0], scale[-1]))
        if low or high:
            return low, high
    how, either = wording.HOW.fullmatch(question), "positive or negative|negative or positive"
    open_ended = not (how or grammar.affirmed(question))
    if re.search(f"(?i){either}|\\b(sentiment|tone)\\b" if open_ended else either, question):
        return "negative", "positive"
    low, _, high = how[1].rpartition(" or ") if how else ("", "", "")
    return low, high


def _quality(step: str) -> str:
    return "" if NUMBER.fullmatch(step) or "not at all" in step else _DEGREE.sub("", step)


def _between(low: str, high: str, step: float, graded: bool) -> str:
    if not (low and high):
        return f"{_DEGREES[round(4 * (step if high else 1 - step))]} {high or low}"
    degree = "very " if step in (0, 1) else "somewhat "
    return "neutral" if step == 0.5 else degree * graded + (low if step < 0.5 else high)
