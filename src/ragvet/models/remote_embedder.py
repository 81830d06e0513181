"""Embeddings from an endpoint. Texts that are wanted at about the same time share one request."""

import asyncio
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ragvet.errors import JudgeFailedError
from ragvet.models.budget import Budget, listed_price
from ragvet.models.endpoint import Endpoint
from ragvet.models.usage import Call, Usage, count_tokens

# Gemini takes 100 inputs a request, and OpenAI 8,192 tokens an input.
_MOST_TEXTS = 100
_MOST_CHARACTERS = 4000
_GATHERING_SECONDS = 0.1


class RemoteEmbedder:
    def __init__(self, model: str, endpoint: Endpoint, budget: Budget) -> None:
        self._model, self._endpoint, self._budget = model, endpoint, budget
        self._open: tuple[list[str], asyncio.Task[NDArray[np.float32]]] | None = None

    async def embed(self, texts: Sequence[str], log: list[Call]) -> NDArray[np.float32]:
        """A unit vector for each text. A shared request goes into the log of the caller that began it."""
        if self._open is None or len(self._open[0]) + len(texts) > _MOST_TEXTS:
            batch: list[str] = []
            self._open = batch, asyncio.create_task(self._send(batch, log))
        batch, request = self._open
        start = len(batch)
        batch += [text[:_MOST_CHARACTERS] for text in texts]
        return (await request)[start : start + len(texts)]

    async def _send(self, texts: list[str], log: list[Call]) -> NDArray[np.float32]:
        await asyncio.sleep(_GATHERING_SECONDS)
        if self._open and self._open[0] is texts:
            self._open = None
        request = {"model": self._model, "input": texts, "encoding_format": "float"}
        tokens, price = count_tokens("".join(texts)), listed_price(self._model)
        cost = tokens * price.input / 1e6 if price else 0.0
        async with self._budget.hold(cost):
            reply = await self._endpoint.post("/embeddings", request, urgent=True)
            self._budget.spent += cost
        log.append(Call({"model": self._model, "inputs": len(texts)}, None, Usage(1, tokens, 0, cost)))
        try:
            rows = sorted(reply["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise JudgeFailedError("The embeddings reply holds no list of vectors.") from None
        if len(vectors) != len(texts) or not (np.isfinite(lengths) & (lengths > 0)).all():
            raise JudgeFailedError(f"Asked for {len(texts)} embeddings and did not get that many sound ones.")
        return np.asarray(vectors / lengths, np.float32)
