"""A reader's hypotheses in a few lines, for a user to check before anything is read."""

from collections.abc import Mapping
from dataclasses import dataclass

MOST_LABELS = 5


@dataclass(frozen=True)
class Listing:
    variable: str
    of_label: Mapping[str, list[str]]

    def __str__(self) -> str:
        lines = [f"{label}: {' | '.join(own)}" for label, own in self.of_label.items() if own]
        if len(lines) > MOST_LABELS:
            rest = len(lines) - (shown := MOST_LABELS - 1)
            lines[shown:] = [f"and so on, for {rest} more labels"]
        about = f" for {self.variable}" * bool(self.variable)
        heading = f"The reader's hypotheses{about} (`hypotheses:` replaces them):"
        return "\n  ".join([heading, *lines])
