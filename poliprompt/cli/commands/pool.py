from pathlib import Path

import click

from poliprompt.cli.output import json_option, report, run_argument


@click.command()
@run_argument
@json_option
def pool(run_file: Path, as_json: bool) -> None:
    """Select the texts to code, and write them to pool.csv.

    To grow the pool, raise pool.size in the run file. Your codes are kept.
    """
    from poliprompt.runs import Run

    sheet = Run(run_file).select_pool()
    codes = sheet.codes()
    uncoded = int(((codes.label == "") & ~codes.skipped).sum())
    step = "Fill in its label column, or use the coding page: poliprompt label RUN\nThen"
    message = f"{sheet.path} holds {len(codes)} texts, {uncoded} of them uncoded.\n"
    message += f"{step if uncoded else 'Next'}: poliprompt run RUN"
    report(message, as_json, path=sheet.path, texts=len(codes), uncoded=uncoded)
