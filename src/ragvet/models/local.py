"""The three local models behind one object. Each loads when it is first needed."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ragvet.models.catalog import EMBEDDER, NLI, RERANKER, Model

if TYPE_CHECKING:
    from ragvet.models.encoder import Encoder

_LOCKS = {model: threading.Lock() for model in (NLI, EMBEDDER, RERANKER)}


class LocalModels:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def infer(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """For each (premise, hypothesis), the probabilities of entailment, neutrality and contradiction."""
        if not pairs:
            return np.empty((0, 3), np.float32)
        odds = np.exp(self._encoder(NLI)(pairs))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text."""
        return self._encoder(EMBEDDER)(texts)

    def rank(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """For each (question, text), the log-odds that the text answers the question."""
        return self._encoder(RERANKER)(pairs)[:, 0]

    def _encoder(self, model: Model) -> "Encoder":
        with _LOCKS[model]:
            return _load(model, self._folder)


@cache
def _load(model: Model, folder: Path | None) -> "Encoder":
    """A loaded model serves every later run in the process, as loading takes seconds."""
    from ragvet.models.encoder import Encoder

    return Encoder(model, folder)
