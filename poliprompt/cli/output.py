"""What the commands share: arguments, and printing a result."""

import json
import math
import re
import shlex
from pathlib import Path
from typing import Any, Protocol

import click

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _remember(context: click.Context, parameter: click.Parameter, path: Path) -> Path:
    context.meta["run_file"] = path
    return path


run_argument = click.argument("run_file", metavar="RUN", type=existing_file, callback=_remember)


def with_run_file(message: str) -> str:
    """A message whose suggested commands can be pasted."""
    path = click.get_current_context().meta.get("run_file")
    if not path:
        return message
    return re.sub(r"(poliprompt \w+) RUN\b", lambda m: f"{m[1]} {shlex.quote(str(path))}", message)


class Printable(Protocol):
    """`str` gives it for a person, `to_dict` for a program."""

    def to_dict(self) -> dict[str, Any]: ...


def show(result: Printable, as_json: bool, then: str = "") -> None:
    if as_json:
        click.echo(json.dumps(_plain(result.to_dict()), indent=2))
    else:
        click.echo(with_run_file(f"{result}\nNext: {then}" if then else str(result)))


def report(message: str, as_json: bool, **facts: object) -> None:
    """Print a result that is only a message, and a few facts for programs."""
    click.echo(json.dumps(_plain(facts), indent=2) if as_json else with_run_file(message))


def _plain(value: Any) -> Any:
    """The value in JSON's own types, which have no NaN."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return value if value is None or isinstance(value, str | int) else str(value)
