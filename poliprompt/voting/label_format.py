"""A reply that gives labels: its schema, and how it is read."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from statistics import fmean
from typing import Any

from poliprompt.answers import Answer
from poliprompt.llm.messages import MALFORMED, Reply
from poliprompt.llm.reply_formats import without_thinking
from poliprompt.llm.tokens import count_tokens
from poliprompt.tasks.categorical import MAX_LABELS
from poliprompt.tasks.task import Task
from poliprompt.voting.bare_label import contradicts, find_label
from poliprompt.voting.json_reply import closed_object, json_objects, pack_keys, reasoning_in
from poliprompt.voting.token_chances import label_chances

_LABEL_KEYS = (
    "label", "labels", "answer", "category", "class", "code", "topic", "rating", "score", "value",
    "verdict", "winner",
)  # fmt: skip
REASON_TOKENS = 80  # of a typical reason


class LabelFormat:
    """A label for each text of a pack, or reasoning and then a label for one text."""

    def __init__(self, task: Task, reasoned: bool = False, coded: Sequence[str] = ()) -> None:
        """`coded` has the pool's codes in JSON, which tell how long a value gets."""
        self.task = task
        self.reasoned = reasoned
        self._coded = coded
        self.longest = max([task.kind.longest, *(len(one.encode()) // 2 for one in coded)])
        self.schema, self.typical = cache(self._schema), cache(self._typical)
        before = r"[{,]" if task.name else r"^\s*\{"  # other variables may come first
        self._opening = re.compile(rf'{before}\s*"{self.keys(1)[0]}"\s*:\s*"(?=.)')

    def stored(self) -> dict[str, Any]:
        return {"task": self.task.to_dict(), "reasoned": self.reasoned}

    def reads_when_cut(self, cut: str, last_try: bool) -> bool:
        """A server that ignores the schema may give the JSON first, and then chat on."""
        return bool(re.match(r"(```\w*\s*)?\{[^{}]*\}", cut))

    def keys(self, count: int) -> list[str]:
        return pack_keys(count) if count > 1 else [self.task.name or self.task.kind.key]

    def _schema(self, count: int) -> str:
        value, shared = self.task.kind.schema(), {}
        if count * len(self.task.labels) > MAX_LABELS:  # the limit is on the whole schema
            label, named = value.get("items", value), {"$ref": "#/$defs/label"}
            value = value | {"items": named} if "items" in value else named
            shared = {"$defs": {"label": label}}
        reasoning = {"reasoning": {"type": "string"}} if self.reasoned else {}
        properties = reasoning | dict.fromkeys(self.keys(count), value)
        return json.dumps(closed_object(properties) | shared, ensure_ascii=False)

    def max_tokens(self, count: int) -> int:
        return 16 + count * (8 + self.longest) + (5 * REASON_TOKENS if self.reasoned else 0)

    @property
    def typical_label(self) -> str:
        labels = sorted(self.task.kind.examples(), key=len)
        return labels[len(labels) // 2]

    @cached_property
    def further_tokens(self) -> int:
        """By how much the pool's mean code is longer than the `typical_label`."""
        typical = json.dumps(self.task.kind.to_json(self.typical_label), ensure_ascii=False)
        return max(int(fmean(map(count_tokens, self._coded or [""]))) - count_tokens(typical), 0)

    def _typical(self, count: int) -> tuple[str, int]:
        free = count * self.further_tokens + REASON_TOKENS * self.reasoned
        return self.reply([self.typical_label] * count), free

    def reply(self, labels: Sequence[str | None], texts: Sequence[str] = ()) -> str:
        """The reply that gives these labels."""
        values = map(self.task.kind.to_json, map(str, labels), texts or [""] * len(labels))
        return json.dumps(
            dict(zip(self.keys(len(labels)), values, strict=True)), ensure_ascii=False
        )

    def read(self, reply: Reply, count: int) -> list[Answer | None]:
        text = without_thinking(reply.text)
        objects, prose = json_objects(text)
        if not objects and count == 1 and not re.search(r'\{\s*"', text):
            label = find_label(text, self.task, self.reasoned)
            return [Answer(label, text=text if self.reasoned else "") if label else None]
        if not objects or any(other != objects[0] for other in objects):
            return [None] * count
        fields = objects[0]
        if count > 1:
            # With a key missing or added, the other labels may have slipped to the wrong texts.
            whole = set(fields) == set(self.keys(count))
            return [self.answer(fields[key]) if whole else None for key in self.keys(count)]
        keys = (self.keys(1)[0].lower(), *_LABEL_KEYS)
        value = next((fields[key] for key in keys if key in fields), None)
        answer = self.answer(value, reply.logprobs, reasoning_in(fields) if self.reasoned else "")
        usable = answer and not contradicts(prose.splitlines(), answer.label, self.task)
        return [answer if usable else None]

    def answer(
        self, value: Any, tokens: Sequence[Mapping[str, Any]] = (), reason: str = ""
    ) -> Answer | None:
        """From one value of a reply, whose `tokens` may tell the labels' probabilities."""
        if not (label := self._label(value)):
            return None
        probabilities = None
        with suppress(*MALFORMED):
            if tokens and "enum" in self.task.kind.schema():
                probabilities = label_chances(tokens, self._opening, label, self.task.labels)
        return Answer(label, probabilities, reason)

    def _label(self, value: Any) -> str | None:
        if value is None or (
            isinstance(value, dict) and "properties" not in self.task.kind.schema()
        ):
            return None
        only = value[0] if isinstance(value, list) and len(value) == 1 else None
        return self.task.kind.parse(value) or (None if only is None else self.task.kind.parse(only))
