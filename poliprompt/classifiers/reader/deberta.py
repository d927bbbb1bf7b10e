"""DeBERTa's encoder, arranged to read a text once for several hypotheses.

A row is `[CLS] text [SEP]`, and then `[CLS] hypothesis [SEP]` for each. Every hypothesis stands at
the positions that it would have alone, and attends only to the text and to itself. The text attends
to all of them, with the weight of one. With one hypothesis, this gives what transformers gives.
"""

from typing import Any

import torch

UNSEEN = -1e4  # added to a score, so that it gets no attention


class SharedDeberta(torch.nn.Module):
    """`start` and `end` are the ids of [CLS] and [SEP]. No row is longer than `limit`."""

    def __init__(self, network: Any, start: int, end: int, limit: int) -> None:
        super().__init__()
        self.network, self.start, self.end, self.limit = network, start, end, limit
        self.heads = network.config.num_attention_heads
        self.width = network.config.hidden_size // self.heads
        encoder, self.dtype = network.deberta.encoder, network.dtype
        network.deberta.embeddings.word_embeddings.half()  # as published, and most of the file
        # transformers projects the relative positions anew in each call, which costs more than a
        # tweet does.
        with torch.no_grad():
            table = encoder.get_rel_embedding()[None]
            buckets = encoder.get_rel_pos(table.new_empty(1, limit, 1))[0]
            rising = torch.cat([buckets[0].flip(0), buckets[1:, 0]])  # from the distance 1 - limit
            self.buckets = (rising + table.shape[1] // 2).clamp(0, table.shape[1] - 1)
            parts = [layer.attention.self for layer in encoder.layer]
            self.position_keys = [self._by_head(one.key_proj(table))[0].mT for one in parts]
            self.position_queries = [self._by_head(one.query_proj(table))[0].mT for one in parts]

    def forward(
        self, input_ids: torch.Tensor, attention_mask: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, list[torch.Tensor], torch.Tensor]:
        """Each hypothesis's logits, the states of each layer, and each hypothesis's words."""
        network, starts = self.network, input_ids == self.start
        owners = starts.long().cumsum(1) - 1  # 0 for the text
        count: Any = owners.max()  # as a tensor, which tracing leaves open
        numbers = torch.arange(count, device=owners.device) + 1
        own = owners[:, None] == numbers[:, None]
        first = own & starts[:, None]
        same = owners[:, :, None] == owners[:, None]
        bias = self._attention(starts, owners, same, own)
        buckets = self._buckets(starts, owners, same)
        near, words = slice(None), own & ~first & (input_ids != self.end)[:, None]
        if attention_mask is None:  # a batch keeps one shape, but a single row can save work
            near, buckets = slice(buckets.min(), buckets.max() + 1), buckets - buckets.min()
        else:
            bias = bias + UNSEEN * (1 - attention_mask[:, None, None])
            words = words & attention_mask[:, None].bool()
        buckets = buckets[:, None].expand(-1, self.heads, -1, -1)
        reverse = buckets.transpose(2, 3)

        embeddings = network.deberta.embeddings
        states = [embeddings.LayerNorm(embeddings.word_embeddings(input_ids).to(self.dtype))]
        for at, layer in enumerate(network.deberta.encoder.layer):
            attention, state = layer.attention.self, states[-1]
            query, key, value = (
                self._by_head(_scaled(project, state))
                for project in (attention.query_proj, attention.key_proj, attention.value_proj)
            )
            to_positions = (query @ self.position_keys[at][:, :, near]).gather(3, buckets)
            from_positions = (key @ self.position_queries[at][:, :, near]).gather(3, reverse)
            scores = query @ key.transpose(2, 3) + to_positions + from_positions.transpose(2, 3)
            shares = (scores * (3 * self.width) ** -0.5 + bias).softmax(-1).to(value.dtype)
            attended, output = (shares @ value).transpose(1, 2).flatten(2), layer.attention.output
            state = output.LayerNorm(_scaled(output.dense, attended) + state)
            wide = _scaled(layer.intermediate.dense, state)
            states.append(layer.output(layer.intermediate.intermediate_act_fn(wide), state))
        verdicts = (first.to(self.dtype) @ states[-1]).flatten(0, 1)[:, None]
        logits = network.classifier(network.pooler(verdicts))
        return logits.reshape(own.shape[0], own.shape[1], -1), states, words

    def _attention(
        self, starts: torch.Tensor, owners: torch.Tensor, same: torch.Tensor, own: torch.Tensor
    ) -> torch.Tensor:
        """What is added to the score that each token gives each other one."""
        of_text = owners == 0
        seen = same | (of_text & ~starts)[:, None]
        shared = of_text[:, :, None] & ~starts[:, None]
        count = own.any(2).sum(1).clamp(min=1).float()[:, None, None]
        return torch.where(seen, 0, torch.where(shared, -count.log(), UNSEEN))[:, None]

    def _buckets(
        self, starts: torch.Tensor, owners: torch.Tensor, same: torch.Tensor
    ) -> torch.Tensor:
        """The row of the table of relative positions for each pair of tokens."""
        earlier = torch.ones_like(owners).cumsum(1)
        places = (same & (earlier[:, None] < earlier[:, :, None])).sum(2)
        after_text = (owners == 0).sum(1, keepdim=True) - 1
        places = places + after_text * ((owners > 0) & ~starts)
        return self.buckets[places[:, :, None] - places[:, None] + self.limit - 1]

    def _by_head(self, rows: torch.Tensor) -> torch.Tensor:
        return rows.reshape(rows.shape[0], -1, self.heads, self.width).transpose(1, 2)


def _scaled(linear: torch.nn.Linear, rows: torch.Tensor) -> torch.Tensor:
    """A few tokens are huge. With all scaled alike, the others keep their precision in int8."""
    size = rows.abs().amax(-1, keepdim=True)
    return ((rows / size) @ linear.weight.T) * size + linear.bias
