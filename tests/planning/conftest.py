import random

import pandas as pd
import pytest

from tests.project import TOPICS

WORDS = {
    "sport": ["striker", "tennis", "coach", "league"],
    "politics": ["parliament", "minister", "election", "senate"],
    "tech": ["phone", "software", "laptop", "chip"],
}


class World:
    """Model-written texts whose words hint at their topic, and models of a given accuracy."""

    def __init__(self, project, server):
        self.project, self.server = project, server
        self.accuracy = {"a": 0.9, "b": 0.5, "j": 0.97}
        server.decide = lambda call, text: self.answer(call.model, text)

    def answer(self, model, text):
        luck, topic = random.Random(model + text), self.topics[text]
        others = [other for other in TOPICS if other != topic]
        return topic if luck.random() < self.accuracy[model] else luck.choice(others)

    def set(self, rows=300, gold="topic", hint=0.45, **settings):
        luck, self.topics = random.Random(0), {}
        for number in range(rows):
            topic = luck.choice(TOPICS)
            sources = [topic if luck.random() < hint else luck.choice(TOPICS) for _ in range(3)]
            words = " ".join(luck.choice(WORDS[source]) for source in sources)
            self.topics[f"{words}, story {number}."] = topic
        columns = {"id": range(rows), "text": self.topics.keys(), "topic": self.topics.values()}
        self.table, model = pd.DataFrame(columns), self.server.model
        defaults = {
            "voters": [model("a"), model("b")],
            "judge": model("j", price=10.0),
            "embedder": model("e", price=0.0),
            "pool": {"size": 20, "reducer": "none"},
        }
        return self.project.set(self.table, gold, **defaults | settings)

    def code(self, name):
        sheet = self.project.read(name)
        sheet.assign(label=sheet.text.map(self.topics)).to_csv(
            self.project.output / name, index=False
        )


@pytest.fixture
def world(project, server):
    return World(project, server)
