"""An int8 copy of a classifier for ONNX Runtime. It is made once, and kept in the cache."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from poliprompt.classifiers.classes import Floats
from poliprompt.files import replacing
from poliprompt.llm.cache import warn_unusable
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


def runner(path: Path, config: Any, make: Callable[[Path], bool] | None) -> Runner | None:
    """A function from token ids to scores, or None if int8 does not suit this model.

    `make` writes the copy at `path`, as `convert` does. None: the model cannot be traced.
    """
    import onnxruntime.capi.onnxruntime_pybind11_state as faults

    try:
        return _runner_at(path, config, make)
    except (OSError, faults.InvalidProtobuf, faults.InvalidArgument, faults.Fail) as error:
        warn_unusable(path.parent, error)
    with TemporaryDirectory() as spare:
        return _runner_at(Path(spare, path.name), config, make)


def _runner_at(path: Path, config: Any, make: Callable[[Path], bool] | None) -> Runner | None:
    unsuited = path.with_suffix(".unsuited")
    cause = "it is too large for int8, or does not convert faithfully"
    if not make:
        cause = f"there is no int8 form of {config.model_type} models"
    elif not (find_spec("onnx") and find_spec("onnx_ir")):
        cause = "int8 needs `pip install onnx onnx-ir`"
    elif not path.exists() and not unsuited.exists() and not make(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        unsuited.touch()
    if path.exists():
        return _runner(path)
    note(f"This model runs at full precision, which is slower: {cause}.")
    return None


def convert(
    module: torch.nn.Module,
    probes: list[list[int]],
    path: Path,
    forms: Sequence[Callable[[Path, Path], None]],
    scores: slice = slice(None),
) -> bool:
    """Save the first of the `forms` whose columns of `scores` stay faithful on the probes."""
    if sum(weights.numel() for weights in module.parameters()) > MAX_PARAMETERS:
        return False
    note("Converting the model to int8 for this CPU, once.")
    with torch.no_grad():
        exact = np.concatenate([module(torch.tensor([row])).numpy() for row in probes])
    with _scratch_folder(path.parent) as folder:
        full, small = folder / "full.onnx", folder / "small.onnx"
        options: Any = {"input_names": ["ids"], "dynamic_axes": {"ids": {1: "length"}}}
        options |= {"opset_version": 17, "dynamo": False}
        try:
            torch.onnx.export(module, (torch.tensor(probes[:1]),), str(full), **options)
        except RuntimeError:  # an operation that ONNX lacks
            return False
        for quantize in forms:
            quantize(full, small)
            drift = np.abs(expit(_runner(small)(probes)) - expit(exact))
            if drift[..., scores].mean() <= MAX_DRIFT:
                with replacing(path) as scratch:
                    small.replace(scratch)
                return True
    return False


def by_tensor(full: Path, small: Path, spared: Sequence[str] = ()) -> None:
    """The quickest form. Seven-bit weights cannot overflow on processors without VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(
        full, small, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_exclude=spared
    )


def by_block(full: Path, small: Path) -> None:
    """A scale for every 128 values, for models whose few huge activations swamp the others."""
    from onnxruntime.quantization import matmul_nbits_quantizer as blocks

    config = blocks.DefaultWeightOnlyQuantConfig(128, is_symmetric=True, accuracy_level=4, bits=8)
    quantizer = blocks.MatMulNBitsQuantizer(str(full), algo_config=config)
    quantizer.process()
    quantizer.model.save_model_to_file(str(small))


def mixed(full: Path, small: Path) -> None:
    """By block where a layer narrows, as that is where the huge activations are."""
    import onnx

    graph = onnx.load(full).graph
    narrowing = {w.name for w in graph.initializer if len(w.dims) == 2 and w.dims[0] > w.dims[1]}
    spared = [node.name for node in graph.node if narrowing.intersection(node.input)]
    by_tensor(full, partly := small.with_stem("partly"), spared)
    by_block(partly, small)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """It also silences the converters, which would set up the root logger to give advice."""
    parent.mkdir(parents=True, exist_ok=True)
    logging.root.addHandler(silent := logging.NullHandler())
    try:
        with TemporaryDirectory(dir=parent) as folder, warnings.catch_warnings(action="ignore"):
            yield Path(folder)
    finally:
        logging.root.removeHandler(silent)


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
