"""A run file and its output folder."""

from poliprompt.runs.run import Run

__all__ = ["Run"]
