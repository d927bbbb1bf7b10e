"""The coding page."""

from poliprompt.web.server import CodingPage

__all__ = ["CodingPage"]
