"""An entailment model, loaded: from a text and hypotheses to tokens, and from those to readings."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub.constants import HF_ASSETS_CACHE

from poliprompt.classifiers import hub, int8
from poliprompt.classifiers.batches import in_batches
from poliprompt.classifiers.classes import Floats
from poliprompt.classifiers.reader.deberta import SharedDeberta
from poliprompt.classifiers.reader.windows import (
    HYPOTHESIS_TOKENS,
    MARKS,
    SHARED_TOKENS,
    WINDOW_TOKENS,
    passes,
    shares_text,
)

PROBED = [
    *(f"This text is about {topic}." for topic in ("the economy", "politics", "sport")),
    *(f"The tone is {tone}." for tone in ("negative", "neutral", "positive")),
]


class Network:
    """`entails` is the place of that class. `key` names the model's int8 copy in the cache."""

    def __init__(self, source: str, revision: str | None, entails: int, key: str) -> None:
        self.entails = entails
        self._from_hub = partial(hub.load, source=source, revision=revision or "main")
        self.tokenizer = self._from_hub(transformers.AutoTokenizer)
        self.config = self._from_hub(transformers.AutoConfig)
        pair = self.tokenizer("a", "a")
        runs = groupby(zip(pair.sequence_ids(), pair.input_ids, strict=True), lambda one: one[0])
        self._frame = [(side, [token for _, token in run]) for side, run in runs]
        most = hub.token_limit(self.tokenizer, self.config) - len(pair.input_ids)
        self.hypothesis_tokens = min(HYPOTHESIS_TOKENS, most // 2)
        self.window_tokens = min(WINDOW_TOKENS, most - self.hypothesis_tokens)
        self.limit = self.window_tokens + self.hypothesis_tokens + len(pair.input_ids)
        self._shared = shares_text(self.config.to_dict())
        self.limit += SHARED_TOKENS * self._shared
        self.device, _ = hub.hardware()
        self._run: int8.Runner = self._in_batches
        if self.device == "cpu":
            traced = self._shared or self.config.model_type in int8.FAMILIES
            # The copy serves every project, so it lies beside the download that it is made from.
            path = Path(HF_ASSETS_CACHE, "poliprompt", "int8", f"{key}.onnx")
            quick = int8.runner(path, self.config, self._convert if traced else None)
            self._run = quick or self._run

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """A special token's spelling stays plain text."""
        plain = [text.encode(errors="replace").decode() for text in texts]
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        # Some vocabularies also hold the marks as words.
        marks = {token for side, own in self._frame if side is None for token in own}
        rows = self.tokenizer(plain, **options)["input_ids"]
        return [[self.tokenizer.unk_token_id if t in marks else t for t in row] for row in rows]

    def read(self, windows: Sequence[list[int]], hypotheses: Sequence[str]) -> Floats:
        """By window and hypothesis: the log odds of entailment, followed by a vector."""
        return np.hstack([self._run(rows) for rows in self._passes(windows, hypotheses)])

    def _passes(
        self, windows: Sequence[list[int]], hypotheses: Sequence[str]
    ) -> Iterator[list[list[int]]]:
        """For each pass, a row of tokens for each window."""
        claims = [claim[: self.hypothesis_tokens] for claim in self.tokens(hypotheses)]
        for together in passes([len(claim) + MARKS for claim in claims], self._shared):
            yield [self._row(text, [claims[at] for at in together]) for text in windows]

    def _row(self, text: list[int], claims: list[list[int]]) -> list[int]:
        if self._shared:
            start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
            return [token for part in (text, *claims) for token in (start, *part, end)]
        parts = {0: text, 1: claims[0]}
        return [token for side, own in self._frame for token in parts.get(side, own)]

    def _reading(self, dtype: torch.dtype = torch.float32) -> "_Reading":
        network = self._from_hub(transformers.AutoModelForSequenceClassification, dtype=dtype)
        network, end = network.to(self.device).eval(), self.tokenizer.sep_token_id
        if self._shared:
            shared = SharedDeberta(network, self.tokenizer.cls_token_id, end, self.limit)
            return _Reading(shared, self.entails).eval()
        return _Reading(_AnyEncoder(network, end), self.entails).eval()

    def _convert(self, path: Path) -> bool:
        windows = [row[: self.window_tokens] for row in self.tokens(int8.PROBES)]
        probes = [row for rows in self._passes(windows, PROBED) for row in rows]
        forms = [int8.mixed, int8.by_block]
        return int8.convert(self._reading(), probes, path, forms, scores=slice(1))

    @cached_property
    def _whole(self) -> "_Reading":
        # Never float16, in which the multilingual model overflows.
        half = self.device == "cuda" and hub.hardware()[1] == torch.bfloat16
        return self._reading(torch.bfloat16 if half else torch.float32)

    def _in_batches(self, rows: list[list[int]]) -> Floats:
        return in_batches(self._whole, rows, self.config.pad_token_id, self.device, self.limit)


class _AnyEncoder(torch.nn.Module):
    """It gives what `SharedDeberta` does, for rows with one hypothesis."""

    def __init__(self, network: Any, separator: int) -> None:
        super().__init__()
        self.network, self.separator = network, separator

    def forward(self, input_ids: torch.Tensor, **inputs: torch.Tensor) -> tuple[Any, Any, Any]:
        marks = input_ids == self.separator
        second = marks.long().cumsum(1) > marks.long()
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = second.long()
        found = self.network(input_ids=input_ids, output_hidden_states=True, **inputs)
        states = found.get("hidden_states") or found.decoder_hidden_states
        words = (second & ~marks) * inputs.get("attention_mask", 1)
        return found.logits[:, None], states, words[:, None]


class _Reading(torch.nn.Module):
    """The vector is what the hypothesis's words have taken from the text, near the top.

    It teaches a classifier more than the pooled vector, which holds little but the verdict.
    """

    def __init__(self, encoder: Any, entails: int) -> None:
        super().__init__()
        self.encoder, self.entails = encoder, entails

    def forward(self, input_ids: torch.Tensor, **inputs: torch.Tensor) -> torch.Tensor:
        logits, states, words = self.encoder(input_ids, **inputs)
        others = [at for at in range(self.encoder.network.config.num_labels) if at != self.entails]
        odds = logits[:, :, self.entails].float() - logits[:, :, others].float().logsumexp(2)
        top, words = states[-1].float() + states[max(len(states) - 3, 0)].float(), words.float()
        vectors = words @ top / words.sum(2, keepdim=True).clamp(min=1)
        return torch.cat([odds[:, :, None], vectors], 2)
