"""What the commands share: arguments, and printing a result."""

import json
import math
from pathlib import Path
from typing import Any, Protocol

import click

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
run_argument = click.argument("run_file", metavar="RUN", type=existing_file)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class Printable(Protocol):
    """`str` gives it for a person, `to_dict` for a program."""

    def to_dict(self) -> dict[str, Any]: ...


def show(result: Printable, as_json: bool) -> None:
    click.echo(json.dumps(_plain(result.to_dict()), indent=2) if as_json else str(result))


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
