"""Large tables made from public ones, and a way to time a command with its peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from poliprompt.tables import table_writer

TASK = {"question": "Is this about the US economy?", "labels": ["no", "yes"]}
LENGTHS = {"short": 150, "long": 4000}  # characters


def write_corpus(data: Path, path: Path, rows: int, length: str = "short") -> None:
    """Distinct texts cut from us_econ_news, each with the date, outlet and label of its source."""
    news = pd.read_csv(data / "us_econ_news/us_econ_news.csv", dtype=str).fillna("")
    texts = news.text.str.replace(r"\s+", " ", regex=True).tolist()
    # A long text goes on with the articles that follow its source.
    news["text"] = [" ".join((texts * 2)[at : at + 6])[: LENGTHS[length]] for at in news.index]
    news["gold"] = np.where(news.relevant.isin(["1", "yes", "True"]), "yes", "no")
    news = news[["date", "outlet", "text", "gold"]].sample(frac=1, random_state=0)
    with table_writer(path) as write:
        for start in range(0, rows, len(news)):
            part = news[: rows - start].reset_index(drop=True)
            ids = pd.Series(range(start, start + len(part))).astype(str)
            write(part.assign(id=ids, text=part.text + " (" + ids + ")"))


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:7.1f} s  CPU {self.cpu:6.1f} s  {self.megabytes:5.0f} MB"


def measure(
    *arguments: object, folder: Path | None = None, allowed: tuple[int, ...] = (0,)
) -> Cost:
    """What a new Python process with these arguments takes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as said:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in allowed:
            said.seek(0)
            raise RuntimeError(f"{command} failed:\n{said.read()[-2000:]}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)
