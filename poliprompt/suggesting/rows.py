"""A random sample of rows. Unlike a pool's sample, it counts a repeated answer each time."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from poliprompt.hashing import digest
from poliprompt.pool.select import EMBEDDED_OF_A_TEXT
from poliprompt.tasks.item import bodies

MOST_ROWS, MOST_CHARACTERS = 3000, 3_000_000  # the user waits for their vectors


def draw_rows(chunks: Iterable[pd.Series], seed: int) -> tuple[pd.Series, int]:
    """Texts without their context, in the data's order, and the number of rows that hold one."""
    drawn, total = pd.DataFrame(), 0
    for chunk in chunks:
        texts = chunk[chunk != ""]
        places = np.arange(total, total := total + len(texts))
        lots = pd.util.hash_array(places.astype(str).astype(object), hash_key=digest(seed)[:16])
        new = pd.DataFrame({"text": texts, "place": places, "lot": lots})
        drawn = pd.concat([drawn, new.nsmallest(MOST_ROWS, "lot")]).sort_values("lot")[:MOST_ROWS]
    if not total:
        return pd.Series(dtype="str"), 0
    drawn["text"] = bodies(drawn.text.tolist())
    read = drawn.text.str.len().clip(upper=EMBEDDED_OF_A_TEXT).to_numpy().cumsum()
    return drawn[read <= MOST_CHARACTERS].sort_values("place").text, total
