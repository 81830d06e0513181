"""Time and memory as inputs grow tenfold: tracing misses in a corpus, evaluating, and comparing stored runs.

python bench/scaling.py [corpus] [compare]
"""

import json
import random
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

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


def compare(folder):
    """Each run is judged in full, by findings that a few distinct cases share."""
    for size in (10_000, 100_000):
        for name in ("old", "new"):
            chance = random.Random(name)
            cases = (
                {
                    "id": number,
                    "group": number // 5,
                    "question": "When does the shop open?",
                    "contexts": [{"id": chance.choice("aaab"), "text": "The shop opens at 9."}],
                    "relevant_ids": ["a"],
                    "reference": "The shop opens at 9.",
                    "answer": f"The shop opens at {chance.choice('99998')}.",
                }
                for number in range(size)
            )
            write(f"{folder}/cases.jsonl", cases)
            cost = run_once([RAGVET, "eval", "cases.jsonl", "--name", name, "--json"], cwd=folder)
        print(f"{size:,} cases, eval: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB", flush=True)
        for command in (["show", "new"], ["compare", "old", "new"], ["gate", "old", "new"]):
            cost = run_once([RAGVET, *command], allowed=(0, 1, 3), cwd=folder)
            print(f"{size:,} cases, {command[0]}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["corpus", "compare"]:
        with tempfile.TemporaryDirectory() as folder:
            {"corpus": corpus, "compare": compare}[name](folder)
