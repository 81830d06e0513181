"""The labelled sets that benchmarks read. They are not part of the project: see docs/benchmarks.md."""

import gzip
import hashlib
import json
import os
import random
from pathlib import Path

HERE = Path(__file__).parent
DATA = Path(os.getenv("BENCH_DATA", HERE.parent.parent / "shared/data"))
WORK = HERE / ".work"


def rows(name):
    with gzip.open(DATA / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def written(name):
    """A model-written, model-labelled set."""
    return [json.loads(line) for line in (HERE / f"written/{name}.jsonl").read_text("utf-8").splitlines()]


def split_of(group):
    """Half of all groups are for fitting, and the other half only for reporting."""
    return ("fit", "report")[hashlib.sha256(str(group).encode()).digest()[0] % 2]


def half(items, split):
    return [item for item in items if split_of(item["group"]) == split]


def sample(items, count):
    items = list(items)
    random.Random(0).shuffle(items)
    return items[:count]
