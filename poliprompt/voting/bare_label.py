"""The label in a reply from a server that ignored the schema, if the reply says nothing else."""

import re
from collections.abc import Iterable

from poliprompt.tasks.task import Task

MOST_LAYERS = 8  # of quotes, emphasis and the like around a label
_LEAD_IN = re.compile(
    r"\W*(?:the |my )?(?:final |correct )?"
    r"(?:labels?|answer|category|class|classification|code|topic|tone|stance|sentiment"
    r"|number|rating|score|verdict)"
    r"(?: (?:of|for) (?:this|the) \w+)?[*_'\"]*(?: is:?| are:?| ?[:=])[*_]* *(.+)",
    re.I,
)
_WRAPPED = re.compile(
    r"""<(label|answer)s?>(?P<tag>.*)</\1s?>|([*_`'"])(?P<mark>.*)\3"""
    r"|[<\[({“‘](?P<bracket>.*)[>\])}”’]|(?P<stop>.*)[.!]"
)


def find_label(reply: str, task: Task, reasoned: bool) -> str | None:
    """With `reasoned`, the reply may argue first, and its last line must be the label."""
    *argument, last = [line.strip() for line in reply.strip().splitlines()] or [""]
    if argument and not reasoned:
        return None
    label = _stated(last, task)
    return None if contradicts(argument, label, task) else label


def contradicts(lines: Iterable[str], label: str | None, task: Task) -> bool:
    """Whether a line gives another label."""
    return bool({_stated(line.strip(), task) for line in lines if line} - {None, label})


def _stated(line: str, task: Task) -> str | None:
    readings = {line}
    for _ in range(MOST_LAYERS):
        plain = (re.sub(r"[\"'*`]", "", one) if "," in one else one for one in readings)
        if labels := set(map(task.kind.parse, plain)) - {None}:
            return labels.pop() if len(labels) == 1 else None
        layers = (form.fullmatch(one) for one in readings for form in (_WRAPPED, _LEAD_IN))
        readings = {layer[layer.lastindex or 0].strip() for layer in layers if layer}
    return None
