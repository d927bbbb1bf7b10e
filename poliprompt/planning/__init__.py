"""Choosing how to label a corpus, by a pilot on human-labelled rows."""

from poliprompt.planning.planner import plan
from poliprompt.planning.result import Plan

__all__ = ["Plan", "plan"]
