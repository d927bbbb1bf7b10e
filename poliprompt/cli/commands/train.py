from pathlib import Path

import click

from poliprompt.cli.output import existing_file, json_option, show


@click.command()
@click.argument("file", type=existing_file)
@json_option
def train(file: Path, as_json: bool) -> None:
    """Train a classifier on coded texts.

    FILE takes data, task, recipe (svm, head, encoder or instruct) and output. The output folder
    can then vote in a run, as trained/FOLDER. Run the same command to resume after an interrupt.
    """
    from poliprompt import training

    show(training.train(file), as_json)
