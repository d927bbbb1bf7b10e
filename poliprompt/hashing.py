"""Content hashes. At 128 bits, a billion texts are not expected to share one."""

import json
from hashlib import blake2b


def text_key(text: str) -> str:
    """What ties codes and answers to a text, wherever its row moves."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def digest(*parts: object) -> str:
    """A hash of JSON values that does not depend on the order of mapping keys."""
    return text_key(json.dumps(parts, sort_keys=True))
