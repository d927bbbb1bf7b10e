"""Label a large corpus from about 80 coded texts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poliprompt.annotation.annotator import Annotator as Annotator
    from poliprompt.errors import Incomplete as Incomplete
    from poliprompt.errors import InputError as InputError
    from poliprompt.errors import PoliPromptError as PoliPromptError
    from poliprompt.measures.coders import agreement as agreement
    from poliprompt.measures.indices import index as index
    from poliprompt.measures.inference import difference as difference
    from poliprompt.measures.inference import regress as regress
    from poliprompt.measures.inference import share as share
    from poliprompt.measures.sampling import draw_audit as draw_audit
    from poliprompt.measures.scores import compare as compare
    from poliprompt.measures.scores import evaluate as evaluate
    from poliprompt.runs import Run as Run
    from poliprompt.task import Task as Task
    from poliprompt.training import train as train
    from poliprompt.training import train_on as train_on

__version__ = "0.1.0"

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Annotator": "annotation.annotator",
    "Incomplete": "errors",
    "InputError": "errors",
    "PoliPromptError": "errors",
    "Run": "runs",
    "Task": "task",
    "agreement": "measures.coders",
    "compare": "measures.scores",
    "difference": "measures.inference",
    "draw_audit": "measures.sampling",
    "evaluate": "measures.scores",
    "index": "measures.indices",
    "regress": "measures.inference",
    "share": "measures.inference",
    "train": "training",
    "train_on": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'poliprompt' has no attribute {name!r}")
    return getattr(import_module(f"poliprompt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
