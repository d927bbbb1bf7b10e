"""The wording of a request for labels: about one text or a pack, on one variable or several."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from poliprompt.hashing import hash_text
from poliprompt.llm.jobs import Question
from poliprompt.llm.messages import Request
from poliprompt.llm.model import THINKING_TOKENS, thinks
from poliprompt.prompts import fence
from poliprompt.tasks.item import body_of
from poliprompt.tasks.task import Task
from poliprompt.voting.base import Row
from poliprompt.voting.label_format import LabelFormat
from poliprompt.voting.variables_format import VariablesFormat

if TYPE_CHECKING:
    from poliprompt.voting.llm import LLMVoter

EXAMPLE_CHARACTERS = 2000


class Opinion(NamedTuple):
    label: str
    first_label: str
    reasoning: str
    probabilities: list[tuple[str, float]]


class LabelStage:
    """One model's voters for some variables. Each text brings a question for each, in order."""

    key = ""  # each answer is recorded under the key of its own voter

    def __init__(self, voters: Sequence["LLMVoter"]) -> None:
        first, self._voters = voters[0], voters
        self.model, self.purpose, self.pack = first.model, first.purpose, first.pack
        self._effort, self._prompts = first.effort, first.briefing.prompts
        self._briefings = [voter.briefing for voter in voters]
        self._tasks = tasks = [briefing.task for briefing in self._briefings]
        self._listed = any("enum" in task.kind.schema() for task in tasks)
        self._shown = lru_cache(maxsize=1024)(self._show)
        self._named, reasoned = bool(tasks[0].name), self.purpose != "votes"
        self.form, shown = self._format(tasks), [briefing.shown for briefing in self._briefings]
        self._schema = self._format(shown).schema
        if self._named:
            sections = {briefing.task.name: briefing.system for briefing in self._briefings}
            gaps = len({frozenset(briefing.examples) for briefing in self._briefings}) > 1
            self._system = self._prompts.render("variables", sections=sections, gaps=gaps)
            fields = ", ".join(f'"{task.name}": {task.kind.placeholder}' for task in tasks)
            self._vote, self._reason = "vote_variables", "reason_variables"
            self._values: dict[str, object] = {"tasks": shown, "fields": fields}
        else:
            self._system = first.briefing.system
            self._vote, self._reason, self._values = "vote", "reason", {"task": shown[0]}
        self._template = self._reason if reasoned else self._vote

    def _format(self, tasks: list[Task]) -> LabelFormat | VariablesFormat:
        reasoned = self.purpose != "votes"
        parts = [
            LabelFormat(task, reasoned, briefing.coded_values)
            for task, briefing in zip(tasks, self._briefings, strict=True)
        ]
        return VariablesFormat(parts) if self._named else parts[0]

    @property
    def wording(self) -> tuple[object, ...]:
        """All that shapes the requests about one variable."""
        prompts, [briefing] = self._prompts, self._briefings
        named = (self._system, prompts.key(self._vote)) if self._named else ()
        return briefing.key, prompts.key(self._template), self._schema(1), *named

    def request(self, questions: Sequence[Question], limit: int | None, again: bool) -> Request:
        rows = [question.detail or Row("", "") for question in questions]
        texts = [self._prompts.cut(one.text, limit) for one in questions[:: len(self._voters)]]
        coders = self._coders(rows, limit)
        opinions = [opinion for coder in coders for opinion in coder.values()]
        asked = self._prompts.render(
            self._template,
            **self._values,
            texts=texts,
            **({"coders": coders} if self._named else {"opinions": opinions}),
            fence=fence([*texts, *(part for opinion in opinions for part in self._free(opinion))]),
            example=False,
            again=again,
        )
        return Request(
            system=self._system,
            turns=(*self._examples(rows, limit), asked),
            schema=self._schema(len(texts)),
            max_tokens=self.form.max_tokens(len(texts)) + THINKING_TOKENS * thinks(self._effort),
            effort=self._effort,
            logprobs=self.purpose == "votes" and len(texts) == 1 and self._listed,
            draw=max(briefing.draw for briefing in self._briefings),
        )

    def _free(self, opinion: Opinion) -> Sequence[str]:
        """What a model has written in its own words, and so could close a tag."""
        labels = f"{opinion.label} {opinion.first_label}"
        return [opinion.reasoning, *(one for t in self._tasks for one in t.kind.own_words(labels))]

    def _coders(self, rows: Sequence[Row], limit: int | None) -> list[dict[str, Opinion]]:
        """Each one's opinions by variable: unnamed, and shuffled so that no voter is favoured."""
        coders: dict[str, dict[str, Opinion]] = defaultdict(dict)
        for judge, row in zip(self._voters, rows, strict=False):
            for name in judge.heard:
                opinion, coder = judge.opinion(name, row, limit), coders[name]
                coder |= {judge.briefing.task.name: opinion} if opinion else {}
        lots = {hash_text(f"{rows[0].key}{at}"): one for at, one in enumerate(coders.values())}
        return [lots[lot] for lot in sorted(lots) if lots[lot]]

    def _examples(self, rows: Sequence[Row], limit: int | None) -> tuple[str, ...]:
        """One set for all: the exemplars that the texts rank highest. None is one of the texts."""
        points: Counter[str] = Counter()
        for at, row in enumerate(rows):
            if (briefing := self._briefings[at % len(self._briefings)]).retriever:
                ranked = enumerate(row.examples or (), 1)
                points.update({briefing.texts[one]: 60 // place for place, one in ranked})
        if not points:
            return ()
        own, shots = {row.text for row in rows}, max(one.shots for one in self._briefings)
        chosen = [text for text, _ in points.most_common() if text not in own][:shots]
        length = min(limit or EXAMPLE_CHARACTERS, EXAMPLE_CHARACTERS)
        groups = [tuple(chosen)] if len(rows) > len(self._voters) else [(one,) for one in chosen]
        return tuple(turn for group in groups if group for turn in self._shown(group, length))

    def _show(self, examples: tuple[str, ...], length: int) -> tuple[str, str]:
        texts = [self._prompts.cut(text, length) for text in examples]
        asked = self._prompts.render(
            self._vote, **self._values, texts=texts, fence=fence(texts), example=True, again=False
        )
        labels = [one.examples.get(text) for text in examples for one in self._briefings]
        return asked, self.form.reply(labels, [body_of(text)[:length] for text in examples])
