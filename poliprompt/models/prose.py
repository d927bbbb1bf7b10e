"""Finding the label in a reply from a server that ignored the schema. In doubt there is none."""

import re

from poliprompt.task import Task

_DECORATION = " \t\n*_`'\"<>[](){}#.!:,;“”‘’"
_STATED = re.compile(r"\b(?:labels?|answer|category|classification)\W{0,3}[:=]([^\n]+)", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CUE = re.compile(
    r"(\b(is|it's|as|about|be|say|choose|under|belongs to|category|label|topic)\b|:)"
    r"(\W+(a|an|the|clearly|mainly|definitely))*\W*$",
    re.I,
)
_DOUBT = re.compile(
    r"\b(not|no|non|never|neither|nor|cannot|unable|sorry|unclear|unrelated|opposite|hardly|"
    r"fails?|lacks?|only|out of|"
    r"if|whether|or|but|except|than|nothing|without|unlikely|far)\b|n['’]t\b|\?",
    re.I,
)
_EVERYDAY = re.compile(r"yes|no|none|other|true|false|\w|[\d.+-]+", re.I)


def find_label(reply: str, task: Task, reasoned: bool) -> str | None:
    """With `reasoned`, the reply argues first, and only its conclusion counts."""
    alone = {_bare(line, task) for line in reply.splitlines()} - {None}
    # "The answer: it is sport" states no label, but "Label: public finance" states a wrong one.
    stated = {_bare(value, task) for value in _STATED.findall(reply) if len(value.split()) < 4}
    stated |= {_bare(value, task) for value in _STATED.findall(reply)} - {None}
    if found := stated | alone:
        return found.pop() if len(found) == 1 else None
    if task.multi:
        return None
    sentences = _SENTENCE_END.split(reply.strip())
    sentences = sentences[-1:] if reasoned else sentences
    names = "|".join(map(re.escape, sorted(task.labels, key=len, reverse=True)))
    mention = re.compile(rf"(?<![\w-])({names})(?![\w-]|\.\d)", re.I)
    mentions = [found for sentence in sentences for found in mention.finditer(sentence)]
    labels = {task.match(found[0]) for found in mentions}
    return labels.pop() if len(labels) == 1 and any(map(_is_verdict, mentions)) else None


def _bare(value: str, task: Task) -> str | None:
    if label := task.match(value):
        return label
    plain = re.sub(r"</?(label|answer)s?>", "", value).strip(_DECORATION)
    if task.multi:
        plain = re.sub(r"[\"'*`]", "", plain)
    return task.match(plain)


def _is_verdict(mention: re.Match[str]) -> bool:
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    if _DOUBT.search(before) or _DOUBT.search(re.split(r"\b(?:because|since)\b", after)[0]):
        return False
    ends_clause = not re.match(r"\s*\w", after) or re.match(r"\s+(because|since)\b", after)
    opens_sentence = not before.strip(_DECORATION)
    if opens_sentence and (ends_clause or re.match(r"\W+is the\b", after)):
        return True
    return bool(_CUE.search(before) and (ends_clause or not _EVERYDAY.fullmatch(mention[0])))
