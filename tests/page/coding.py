"""A project to code, and ways to change its sheet as a spreadsheet would."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

import pandas as pd

from poliprompt.web import CodingPage
from tests.project import news


def to_code(project, server, table=None, size=6, **settings):
    """A run that needs no local model."""
    method = {"voters": [server.model("a")], "rules": False, "shots": 0}
    pool = {"size": size, "selector": "random"}
    return project.set(news(24) if table is None else table, **method | {"pool": pool} | settings)


@contextmanager
def serving(project, **options):
    page = CodingPage(project.file, **options)
    thread = threading.Thread(target=page.serve)
    thread.start()
    try:
        yield page.url
    finally:
        page.stop()
        thread.join()


@contextmanager
def process(project, *options):
    """`poliprompt label` in a process of its own, which is killed without warning at the end."""
    command = [sys.executable, "-m", "poliprompt", "label", str(project.file), "--no-browser"]
    with subprocess.Popen([*command, "--json", *options], stdout=subprocess.PIPE) as running:
        try:
            yield json.loads(b"".join(running.stdout.readline() for _ in range(3)))["url"]
        finally:
            running.kill()


def topic_of(text):
    return text.split(":")[0].removeprefix("In ")


def cells(project, name="pool.csv"):
    return pd.read_csv(
        project.output / name, dtype=str, keep_default_na=False, encoding="utf-8-sig"
    )
