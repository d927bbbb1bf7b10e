"""Whether texts are plainly not English."""

from collections import Counter
from collections.abc import Sequence

from poliprompt.embeddings.language import FOREIGN_SHARE, SAMPLE, _foreign_language


def foreign_language(texts: Sequence[str]) -> str | None:
    """The code of the commonest other language, if many of the texts are not English."""
    sample = list(texts)[:: -(-len(texts) // SAMPLE) or 1]
    found = Counter(filter(None, map(_foreign_language, sample)))
    return found.most_common(1)[0][0] if found.total() > FOREIGN_SHARE * len(sample) else None
