"""What people say of each case, when several have labelled it and some have corrected themselves."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np
import polars as pl

from ragvet.cases.labels import VERDICTS, Label
from ragvet.stats.estimates import Floats


class Consensus:
    """Each labeller's latest verdict counts. The majority decides, and an even split decides nothing."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.latest: dict[str, dict[str, dict[str, bool]]] = {name: defaultdict(dict) for name in VERDICTS}
        self.order: dict[str, int] = {}
        for label in labels:
            for name, verdict in label.verdicts.items():
                self.latest[name][label.content][label.labeller] = verdict
                self.order.setdefault(label.content, len(self.order))

    def verdicts(self, name: str) -> dict[str, bool]:
        shares = {content: sum(said.values()) / len(said) for content, said in self.latest[name].items()}
        return {content: share > 0.5 for content, share in shares.items() if share != 0.5}

    def outcomes(self, name: str, contents: pl.Series) -> Floats:
        """1 or 0 for each case, and NaN where people have not decided."""
        known = {content: float(verdict) for content, verdict in self.verdicts(name).items()}
        if not known:
            return np.full(len(contents), np.nan)
        return contents.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()

    def pairs(self, name: str, contents: set[str]) -> list[tuple[str, bool, bool]]:
        """The verdicts of each two labellers who judged the same case."""
        return [
            (content, said[one], said[other])
            for content, said in self.latest[name].items()
            if content in contents
            for one, other in combinations(sorted(said), 2)
        ]
