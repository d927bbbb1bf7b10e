"""Time reading and writing a million rows, beside pandas. Usage: table_speed.py DATA_FOLDER"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from poliprompt.tables import read_chunks, read_table, write_table

ROWS = 1_000_000


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main(data: Path, scratch: Path) -> None:
    texts = read_table(data / "sst5" / "*.csv", ["text"]).text
    ids = np.arange(ROWS)
    frame = pd.DataFrame({"id": ids, "text": texts.array.take(ids % len(texts)), "label": "yes"})
    frame["confidence"] = np.random.default_rng(0).random(ROWS)
    steps = {
        "Write CSV": (
            lambda: write_table(frame, scratch / "ours.csv"),
            lambda: frame.to_csv(scratch / "pandas.csv", index=False),
        ),
        "Read CSV": (
            lambda: sum(map(len, read_chunks(scratch / "ours.csv"))),
            lambda: pd.read_csv(scratch / "ours.csv", dtype="str", na_filter=False),
        ),
    }
    print("| Step | PoliPrompt (s) | pandas (s) | Ratio |\n|---|---|---|---|")
    for name, pair in steps.items():
        ours, theirs = map(seconds, pair)
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
