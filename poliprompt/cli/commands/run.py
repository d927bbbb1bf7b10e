import sys
import time
from pathlib import Path

import click

from poliprompt.cli.output import json_option, run_argument, show
from poliprompt.errors import Incomplete

POLL_SECONDS = 60


@click.command()
@run_argument
@click.option("--wait", is_flag=True, help="Stay until the providers' batches are done.")
@json_option
def run(run_file: Path, wait: bool, as_json: bool) -> None:
    """Label every row: do each stage that is not done yet."""
    from poliprompt.progress import note
    from poliprompt.runs import Run

    while (summary := Run(run_file).run()).batches and wait:
        note(f"Batches at the provider: {summary.batches}. Looking again in a minute.")
        time.sleep(POLL_SECONDS)
    then = "poliprompt export RUN FILE, or check the labels with: poliprompt audit RUN"
    show(summary, as_json, then if summary.complete else "")
    if not summary.complete:
        sys.exit(Incomplete.exit_status)
