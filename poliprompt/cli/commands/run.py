import sys
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING

import click

from poliprompt.cli.output import json_option, run_argument, show
from poliprompt.errors import Incomplete

if TYPE_CHECKING:
    from poliprompt.annotation.summary import Summary
    from poliprompt.runs import Run

POLL_SECONDS = 60
PATIENCE = 60  # polls in a row that may meet a fault


@click.command()
@run_argument
@click.option("--wait", is_flag=True, help="Stay until the providers' batches are done.")
@click.option(
    "--abandon-batches",
    is_flag=True,
    help="Give up the batches that cannot be collected, and pay for their rows again.",
)
@json_option
def run(run_file: Path, wait: bool, abandon_batches: bool, as_json: bool) -> None:
    """Label every row: do each stage that is not done yet."""
    from poliprompt.runs import Run

    if abandon_batches:
        Run(run_file).abandon_batches()
    study = Run(run_file)
    summary = _run_to_the_end(run_file) if wait else study.run()
    show(summary, as_json, _next_step(study) if summary.complete else "")
    if not summary.complete:
        sys.exit(Incomplete.exit_status)


def _next_step(study: "Run") -> str:
    if study.settings.replay:
        other = "see the results with: poliprompt report RUN"
    elif study.folder.audit_design.exists():
        other = "see what is left to do with: poliprompt status RUN"
    else:
        other = "check the labels with: poliprompt audit RUN"
    return f"poliprompt export RUN FILE, or {other}"


def _run_to_the_end(run_file: Path) -> "Summary":
    """Between rounds it only polls: a whole run would pay for each failed row again."""
    from poliprompt.annotation.budget import FolderInUse
    from poliprompt.annotation.pending import OpenBatches
    from poliprompt.llm.batches import PassingFault, Unreachable
    from poliprompt.progress import note
    from poliprompt.runs import Run

    awaited, faults, begun, usd = 0, 0, False, 0.0
    while True:
        try:
            polled = Run(run_file).annotator.poll_batches() if awaited else OpenBatches()
            usd += polled.usd
            if not awaited or polled.number < awaited:
                awaited = 0
                summary = Run(run_file).run()
                if summary.usd is not None:
                    summary.usd = usd = usd + summary.usd
                if not (summary.batches and summary.sources["pending"]):
                    return summary
                awaited, begun = summary.batches, True
            if polled.stuck >= awaited:
                raise PassingFault(polled.why_stuck)
            faults, said = 0, f"Batches at the provider: {awaited}."
        except (PassingFault, FolderInUse) as fault:
            faults, said = faults + 1, str(fault)
            if faults > PATIENCE or (isinstance(fault, Unreachable | FolderInUse) and not begun):
                raise
        note(f"{said}\nLooking again in a minute.")
        sleep(POLL_SECONDS)
