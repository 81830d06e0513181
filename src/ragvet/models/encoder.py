"""Running a transformer encoder on ONNX Runtime, with weights straight from the hub's safetensors file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from ragvet.errors import JudgeDownError
from ragvet.models.catalog import FILES, Model, locate

GRAPHS = Path(__file__).parent / "graphs"
MAX_TOKENS = 512
BATCH_TOKENS = 1024
MAX_PADDING = 1.15


class Encoder:
    """One model. Calls are thread-safe and use one core each, so callers scale by running several."""

    def __init__(self, model: Model, folder: Path | None) -> None:
        weights_path, tokenizer_path = (locate(model, name, folder) for name in FILES)
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
            self._load(model, _map_tensors(weights_path))
        except Exception as error:  # Both libraries raise plain Exceptions.
            raise JudgeDownError(
                f"{model.repository} does not load: {error}\nDelete {weights_path.parent} and download the model again."
            ) from error

    def _load(self, model: Model, tensors: dict[str, NDArray[np.generic]]) -> None:
        # The vocabulary is most of the file. Looking rows up in the mapped file reads only the words in use.
        self._vocabulary = next(t for name, t in tensors.items() if name.endswith("word_embeddings.weight"))
        names = (GRAPHS / f"{model.graph}.txt").read_text().split()
        self._weights = [
            onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(tensors[name], np.float32)) for name in names
        ]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(names, self._weights)
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        # Only providers that compute on this machine: the default list also has one that calls Azure.
        available = onnxruntime.get_available_providers()
        providers = [p for p in ("CUDAExecutionProvider", "CPUExecutionProvider") if p in available]
        self._session = onnxruntime.InferenceSession(GRAPHS / f"{model.graph}.onnx", options, providers)

    def __call__(self, inputs: Sequence[str] | Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """One output row for each text or pair of texts."""
        limit = Truncation(MAX_TOKENS)
        tokens = [
            self._tokenizer.encode(item, encode_special_tokens=True, padding=None, truncation=limit).ids
            for item in inputs
        ]
        rows = np.empty((len(tokens), self._session.get_outputs()[0].shape[1]), np.float32)
        for batch in _batches([len(ids) for ids in tokens]):
            ids = np.zeros((len(batch), len(tokens[batch[-1]])), np.int64)
            mask = np.zeros_like(ids)
            for row, index in enumerate(batch):
                ids[row, : len(tokens[index])] = tokens[index]
                mask[row, : len(tokens[index])] = 1
            feed = {"embeddings": self._vocabulary[ids].astype(np.float32), "mask": mask}
            rows[batch] = self._session.run(None, feed)[0]
        return rows


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indices grouped by length, shortest first, since padding costs as much as text."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[index]
        if batch and (length * len(batch) >= BATCH_TOKENS or length > lengths[batch[0]] * MAX_PADDING + 2):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _map_tensors(path: Path) -> dict[str, NDArray[np.generic]]:
    """A safetensors file's float tensors as views of the mapped file; the library's own loader copies."""
    data = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    dtypes = {"F16": "<f2", "F32": "<f4"}
    return {
        name: data[start:][slice(*entry["data_offsets"])].view(dtypes[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if entry.get("dtype") in dtypes
    }
