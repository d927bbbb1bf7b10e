import functools

import pytest

from poliprompt.training import train_on
from tests.training.corpora import CUES, FILLER, TOPICS, corpus

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
CHAT = (
    "{% for message in messages %}<s>{{ message.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>{% endif %}"
)


@pytest.fixture
def fit(tmp_path):
    def fit(task, recipe="svm", rows=None, output="model", **settings):
        rows = corpus(task) if rows is None else rows
        return train_on(rows.text, rows.label, task, tmp_path / output, recipe=recipe, **settings)

    return fit


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a small model with random weights, by architecture."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    torch.set_num_threads(1)  # models this small only lose time to threads
    json = ['{"label":', '"applies":', "true}", "false}", *(f'"{name}",' for name in TOPICS)]
    json += [f'"{name}"}}' for name in ("no", "yes", *"12345")]
    words = [*SPECIAL, *FILLER, *CUES, *TOPICS, *json]
    common = {"vocab_size": len(words), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    size |= {"intermediate_size": 64, "max_position_embeddings": 130, "initializer_range": 0.1}
    led = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in
           [("layers", 1), ("attention_heads", 2), ("ffn_dim", 32)]}  # fmt: skip
    shapes = {
        "bert": size,
        "longformer": size | {"attention_window": 4},
        "led": led | {"d_model": 32, "attention_window": 4, "max_encoder_position_embeddings": 128},
        "llama": size | {"initializer_range": 0.2, "pad_token_id": None, "num_hidden_layers": 2},
    }

    @functools.cache
    def tiny(family):
        core = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
        core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        if family != "llama":
            core.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))
        names = dict(
            zip(["bos_token", "pad_token", "eos_token", "unk_token"], SPECIAL, strict=True)
        )
        if family == "llama":
            names |= {"pad_token": None, "chat_template": CHAT}
        folder = tmp_path_factory.mktemp(family)
        transformers.PreTrainedTokenizerFast(tokenizer_object=core, **names).save_pretrained(folder)
        kind = {"llama": "AutoModelForCausalLM", "led": "AutoModelForSeq2SeqLM"}.get(family)
        transformers.set_seed(0)
        config = transformers.AutoConfig.for_model(family, **common | shapes[family])
        getattr(transformers, kind or "AutoModel").from_config(config).save_pretrained(folder)
        return str(folder)

    return tiny
