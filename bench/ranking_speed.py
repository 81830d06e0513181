"""`ragvet retrieval` beside pytrec_eval, whole process, on generated TREC files.

python bench/ranking_speed.py
"""

import json
import random
import sys

from data import WORK
from timing import RAGVET, side_by_side

MEASURES = {
    "ndcg@10": "ndcg_cut_10",
    "recall@100": "recall_100",
    "precision@10": "P_10",
    "mrr": "recip_rank",
    "map": "map",
}
PEER = f"""
import json, sys, pytrec_eval
qrels, run = pytrec_eval.parse_qrel(open(sys.argv[1])), pytrec_eval.parse_run(open(sys.argv[2]))
names = {list(MEASURES.values())}
rows = pytrec_eval.RelevanceEvaluator(qrels, set(names)).evaluate(run).values()
print(json.dumps([sum(row[name] for row in rows) / len(rows) for name in names]))
"""
# Queries, results a query, judgements a query, and the least speed-up wanted.
SHAPES = [(7000, 1000, 3, 6), (100_000, 10, 3, 2.5), (2000, 1000, 500, 1), (50, 100, 20, None)]


def write_files(queries, results, judgements):
    """Scores have four decimals, so some tie, as they do in real runs."""
    qrels, run = (WORK / f"{queries}x{results}x{judgements}.{kind}" for kind in ("qrels", "run"))
    if not run.exists():
        WORK.mkdir(exist_ok=True)
        chance = random.Random(0)
        with qrels.open("w") as judged, run.open("w") as ranked:
            for query in range(queries):
                docs = chance.sample(range(8_800_000), results + judgements)
                scores = sorted((chance.uniform(0, 30) for _ in range(results)), reverse=True)
                ranked.writelines(f"{query} Q0 {docs[n]} {n + 1} {score:.4f} bm25\n" for n, score in enumerate(scores))
                judged.writelines(
                    f"{query} 0 {doc} {chance.randint(0, 3)}\n" for doc in chance.sample(docs, judgements)
                )
    return qrels, run


if __name__ == "__main__":
    for *shape, wanted in SHAPES:
        files = write_files(*shape)
        commands = (
            [RAGVET, "retrieval", *files, "-m", ",".join(MEASURES), "--json"],
            [sys.executable, "-c", PEER, *files],
        )
        ours, peer = side_by_side(commands)
        values = [estimate["value"] for estimate in json.loads(ours.output)["retrieval"].values()]
        assert all(abs(a - b) < 1e-9 for a, b in zip(values, json.loads(peer.output), strict=True))
        print(
            "{:,} x {:,}, {} judged:".format(*shape),
            f"{ours.seconds:.2f} s and {ours.megabytes:.0f} MB",
            f"against {peer.seconds:.2f} s and {peer.megabytes:.0f} MB:",
            f"{peer.seconds / ours.seconds:.1f}x (target {wanted}),",
            f"{ours.megabytes / peer.megabytes:.0%} of the memory",
        )
