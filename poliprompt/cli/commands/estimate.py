from pathlib import Path

import click

from poliprompt.cli.output import json_option, run_argument, show


@click.command()
@run_argument
@json_option
def estimate(run_file: Path, as_json: bool) -> None:
    """Price the run without sending a request."""
    from poliprompt.runs import Run

    show(Run(run_file).estimate(), as_json, then="poliprompt run RUN")
