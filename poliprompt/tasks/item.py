"""The thing that gets a label, and its identity.

An item is stored and passed on as one string, so that all that tells texts apart also tells
contexts apart. A text with context begins with a heading, in ASCII's own control characters:

    SOH speaker US Smith SOH year US 2018 STX The words that get the label, called the body.

A text without context is its body alone. Embedders and classifiers read bodies. A pair is an item
whose body holds two texts, each under a line that says which it is.
"""

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from poliprompt.hashing import hash_text

Context = Mapping[str, str]  # such as who is speaking, by the column's name
BEFORE, AFTER = NEIGHBOURS = "text_before", "text_after"  # the context of a part of a document
WITHHELD = "withheld:"  # with an item's key after it, this stands for a text that is not shared

HEADING_MARK, _VALUE, _BODY = "\x01", "\x1f", "\x02"
_HEADING = re.compile("(?:\x01[^\x01\x02\x1f]+\x1f[^\x01\x02\x1f]*)+(?:\x02|$)")  # perhaps cut
PAIR_MARKS = "[First text]\n", "\n\n[Second text]\n"
_LIKE_A_PAIR_MARK = re.compile(r"\[((?:first|second) text)]", re.IGNORECASE)


def with_context(body: str, context: Context) -> str:
    """The item's text. Blank values, the names' order and a value's spacing make no difference."""
    heading = "".join(
        f"{HEADING_MARK}{_one_line(name)}{_VALUE}{value}"
        for name in as_shown(context)
        if (value := _one_line(context[name]))
    )
    return f"{heading}{_BODY}{body}" if heading and body else body


def as_shown(names: Iterable[str]) -> list[str]:
    """Names of context in their order: by the alphabet, and then the neighbours."""
    return sorted(names, key=lambda name: (name == AFTER, name == BEFORE, name))


def _one_line(value: str) -> str:
    return " ".join(value.replace(HEADING_MARK, " ").replace(_BODY, " ").split())


def body_of(text: str) -> str:
    return text[heading.end() :] if (heading := _HEADING.match(text)) else text


def bodies(texts: Iterable[str]) -> list[str]:
    return [body_of(text) if text[:1] == HEADING_MARK else text for text in texts]


def context_of(text: str) -> dict[str, str]:
    """By name, in the order in which it is shown. Each value is one line."""
    heading = _HEADING.match(text)
    fields = heading[0].removesuffix(_BODY).split(HEADING_MARK)[1:] if heading else []
    return dict(field.split(_VALUE) for field in fields)


def pair_of(first: str, second: str) -> str:
    """Neither text can pass for the other, since only the marks keep their square brackets."""
    sides = {"first": first, "second": second}
    context = {
        f"{side}_{name}": value
        for side, text in sides.items()
        for name, value in context_of(text).items()
    }
    words = (_LIKE_A_PAIR_MARK.sub(r"(\1)", body_of(text)) for text in sides.values())
    return with_context("".join(map(str.__add__, PAIR_MARKS, words)), context)


def sides_of(body: str) -> list[str]:
    """The two texts of a pair, or nothing."""
    if not body.startswith(PAIR_MARKS[0]) or body.count(PAIR_MARKS[1]) != 1:
        return []
    return body.removeprefix(PAIR_MARKS[0]).split(PAIR_MARKS[1])


def is_withheld(text: str) -> bool:
    return bool(re.fullmatch(f"{WITHHELD}[0-9a-f]{{32}}", body_of(text)))


def item_key(text: str) -> str:
    """What ties codes and answers to an item, wherever its row moves."""
    return hash_text(text)


def is_among(text: str, keys: Container[str]) -> bool:
    """By its own key, or by that of its words: a trained model knows its texts without context."""
    return item_key(text) in keys or item_key(body_of(text)) in keys


@dataclass(slots=True, eq=False)
class Item:
    """A text with its named context. The same words in another context are another item."""

    key: str
    text: str

    @property
    def body(self) -> str:
        return body_of(self.text)

    @property
    def context(self) -> dict[str, str]:
        return context_of(self.text)
