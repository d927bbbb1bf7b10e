"""Large tables made from public ones, and a way to time a command with its peak memory."""

import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from poliprompt.tables import table_writer

TASK = {"question": "Is this about the US economy?", "labels": ["no", "yes"]}
LENGTHS = {"short": 150, "long": 4000}  # characters
# A process starts with its parent's peak memory as its own, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
sys.exit(status)
"""


def write_corpus(data: Path, path: Path, rows: int, length: str = "short") -> None:
    """Distinct texts cut from us_econ_news, each with the date, outlet and label of its source."""
    news = pd.read_csv(data / "us_econ_news/us_econ_news.csv", dtype=str).fillna("")
    texts = news.text.str.replace(r"\s+", " ", regex=True).tolist() * 2
    # A long text goes on with the articles that follow its source.
    news["text"] = [" ".join(texts[at : at + 6])[: LENGTHS[length]] for at in news.index]
    news["gold"] = news.relevant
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


def measure(*arguments: object, folder: Path | None = None) -> Cost:
    """What a new Python process with these arguments takes."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr[-2000:]}")
    cpu, peak = map(float, done.stdout.split())
    return Cost(time.perf_counter() - start, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3))
