"""A first run file for a table."""

from poliprompt.starter.proposal import Proposal, propose
from poliprompt.starter.run_file import Started, init
from poliprompt.starter.schema import run_schema

__all__ = ["Proposal", "Started", "init", "propose", "run_schema"]
