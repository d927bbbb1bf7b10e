"""Label a large corpus from about 80 coded texts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poliprompt.errors import Incomplete, InputError, PoliPromptError
    from poliprompt.task import Task

__version__ = "0.1.0"
__all__ = ["Incomplete", "InputError", "PoliPromptError", "Task"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Incomplete": "errors",
    "InputError": "errors",
    "PoliPromptError": "errors",
    "Task": "task",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'poliprompt' has no attribute {name!r}")
    return getattr(import_module(f"poliprompt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
