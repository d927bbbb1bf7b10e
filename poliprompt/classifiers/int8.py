"""An int8 copy of a classifier for ONNX Runtime. It is made once, and kept in the cache."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from poliprompt.classifiers import hub
from poliprompt.classifiers.classes import Floats
from poliprompt.files import cache_folder, replacing
from poliprompt.progress import note

# Tracing these gives a graph that holds for every length. Longformer's, for one, does not.
FAMILIES = {"bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta"}
MAX_PARAMETERS = 500_000_000  # an ONNX file holds 2 GB
MAX_DRIFT = 0.025  # in probability, averaged over the probes
PROBES = [
    "Taxes rise.",
    "What a wonderful speech that was!",
    "The committee meets on Tuesday to discuss next year's budget.",
    "Factories closed, thousands lost their jobs, and nobody knows what Congress will do.",
    "Die Regierung hat die Bürger wieder einmal im Stich gelassen.",
    "Les exportations ont augmenté de 3 % au deuxième trimestre.",
    "She won the final in straight sets, then thanked her coach and her family. " * 4,
    "Prices were flat in May, the statistics office said, although rents kept climbing. " * 8,
]

Runner = Callable[[list[list[int]]], Floats]


def int8_runner(key: str, config: Any, tokenizer: Any, load: Callable[[], Any]) -> Runner | None:
    """A function from token ids to scores, or None if int8 does not suit this model."""
    path = cache_folder() / "int8" / f"{key}.onnx"
    unsuited = path.with_suffix(".unsuited")
    if config.model_type not in FAMILIES or unsuited.exists() or not find_spec("onnx"):
        return None
    if not path.exists():
        probes, _ = hub.encode(tokenizer, PROBES, hub.token_limit(tokenizer, config))
        if not _convert(load(), probes, path):
            note("This model does not convert to int8 faithfully, so it runs at full precision.")
            path.parent.mkdir(parents=True, exist_ok=True)
            unsuited.touch()
            return None
    return _runner(path)


def _convert(network: Any, probes: list[list[int]], path: Path) -> bool:
    if network.num_parameters() > MAX_PARAMETERS:
        return False
    note("Converting the model to int8 for this CPU, once.")
    module = _Logits(network).eval()
    with torch.no_grad():
        exact = np.concatenate([module(torch.tensor([row])).numpy() for row in probes])
    try:
        with replacing(path) as scratch:
            _export(module, probes[0], scratch)
            if not np.abs(expit(_runner(scratch)(probes)) - expit(exact)).mean() <= MAX_DRIFT:
                raise RuntimeError("The copy drifts from the model.")
    except RuntimeError:  # also what PyTorch raises for an operation that ONNX lacks
        return False
    return True


def _export(module: Any, example: list[int], path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # the quantizer gives advice through the root logger
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            full = Path(folder, "full.onnx")
            axes = {"input_names": ["ids"], "dynamic_axes": {"ids": {1: "length"}}}
            options: Any = {**axes, "opset_version": 17, "dynamo": False}
            torch.onnx.export(module, (torch.tensor([example]),), str(full), **options)
            # Seven-bit weights cannot overflow on processors without VNNI.
            quantize_dynamic(full, path, ["MatMul"], per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)


def _runner(path: Path) -> Runner:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    # One text a call: no padding, and no activation scale that depends on other texts.
    def run(rows: list[list[int]]) -> Floats:
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            feeds = ({"ids": np.array([row], dtype=np.int64)} for row in rows)
            return np.concatenate(list(threads.map(lambda feed: session.run(None, feed)[0], feeds)))

    return run


class _Logits(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.network(input_ids=ids).logits
