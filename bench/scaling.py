"""Time and memory as inputs grow tenfold: tracing misses in a corpus, and evaluating runs larger than memory.

python bench/scaling.py [corpus] [stream] [judged]
"""

import json
import random
import sys
import tempfile
from collections import deque
from itertools import accumulate
from pathlib import Path

from servers import MockLlm
from timing import RAGVET, run_once

WORDS = ["".join(random.Random(n).choices("abcdefghiklmnoprstuw", k=7)) for n in range(50_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def write(path, rows):
    with Path(path).open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def corpus(folder):
    for size in (100_000, 1_000_000):
        chance, wanted = random.Random(0), []

        def chunk(number, size=size, chance=chance, wanted=wanted):
            text = " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=50)) + "."
            wanted += [text[80:240]] * (number % (size // 1000) == 0)
            return {"id": number, "text": text, "doc_id": number // 10}

        write(f"{folder}/corpus.jsonl", map(chunk, range(size)))
        write(f"{folder}/misses.jsonl", ({"question": e[:40], "evidence": e, "contexts": ["other"]} for e in wanted))
        cost = run_once([RAGVET, "eval", "misses.jsonl", "--corpus", "corpus.jsonl", "--json"], cwd=folder)
        found = {cause["detail"]: cause["cases"] for cause in json.loads(cost.output)["causes"]}
        print(f"1,000 misses in {size:,} chunks: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB, {found}", flush=True)


def stream(folder):
    chance = random.Random(0)
    for size in (100_000, 1_000_000):
        ids = ([f"d{chance.randrange(10**6)}" for _ in range(10)] for _ in range(size))
        cases = (
            {"question": f"Question {n}?", "context_ids": got, "relevant_ids": [chance.choice(got), "d"]}
            for n, got in enumerate(ids)
        )
        write(f"{folder}/cases.jsonl", cases)
        report(f"{size:,} cases with retrieval labels", run_once([RAGVET, "eval", "cases.jsonl", "--json"], cwd=folder))


def judged(folder):
    server = MockLlm()
    server.requests = deque(maxlen=0)
    Path(folder, "ragvet.toml").write_text(
        f'judge = "m"\n[judges.m]\nmodel = "m"\nbase_url = "{server.url}"\nembeddings = "e"'
    )
    for size in (10_000, 100_000):
        facts = (f"Gate {size + n} opens at 9." for n in range(size))
        cases = (
            {"question": f"Is it so? {f}", "contexts": [f, "Unrelated."], "answer": f, "reference": f} for f in facts
        )
        write(f"{folder}/cases.jsonl", cases)
        report(f"{size:,} cases for a mock judge", run_once([RAGVET, "eval", "cases.jsonl", "--json"], cwd=folder))


def report(title, cost):
    print(f"{title}: {cost.seconds:.1f} s, {cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB", flush=True)


PARTS = {part.__name__: part for part in (corpus, stream, judged)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](folder)
