"""BM25 search over a corpus, in English and Korean."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from ragvet.cases.words import terms


class Index:
    def __init__(self, texts: Iterable[str]) -> None:
        import bm25s

        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        documents = [[numbers[term] for term in terms(text) or [""]] for text in texts]
        self._vocabulary = dict(numbers)
        self._bm25 = bm25s.BM25()
        self._bm25.index((documents, self._vocabulary), show_progress=False)

    def search(self, query: str, k: int) -> list[int]:
        """The positions of the best `k` texts that share a word with the query, best first."""
        known = sorted({self._vocabulary[term] for term in terms(query) if term in self._vocabulary})
        if not known:
            return []
        scores = self._bm25.get_scores_from_ids(known)
        matching = np.flatnonzero(scores > 0)
        if len(matching) > k:
            matching = matching[scores[matching] >= np.partition(scores[matching], -k)[-k]]
        return [int(position) for position in matching[np.argsort(-scores[matching], kind="stable")][:k]]
