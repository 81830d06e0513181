"""Drift: how often a new topic that is 10% of traffic is found, and how often unchanged traffic raises an alarm.

python bench/drift.py [fit]
"""

import gzip
import json
import random
import sys
from collections import defaultdict

from data import DATA, rows, split_of

from ragvet.models.local import LocalModels
from ragvet.online.coverage import find_gaps

TRIALS = 100
MODELS = LocalModels(None)


def korquad(split):
    with gzip.open(DATA / "korquad/KorQuAD_v1.0_dev.json.gz", "rt", encoding="utf-8") as file:
        articles = [article for article in json.load(file)["data"] if split_of(article["title"]) == split]
    asked = [[qa["question"] for paragraph in article["paragraphs"] for qa in paragraph["qas"]] for article in articles]
    return [questions[:60] for questions in asked if len(questions) >= 40]


def by_column(name, column):
    topics = defaultdict(list)
    for row in rows(name):
        topics[row[column]].append(row["question"])
    return list(topics.values())


def study(title, topics, known, set_size, traffic_size):
    """The eval set and the traffic are different questions on the same few topics."""
    chance, found, alarms, fresh = random.Random(0), 0, 0, traffic_size // 10
    for _ in range(TRIALS):
        new, *old = chance.sample(topics, known + 1)
        pool = [question for topic in old for question in topic]
        chance.shuffle(pool)
        cases, traffic = pool[:set_size], pool[set_size:][:traffic_size]
        alarms += bool(find_gaps(MODELS, cases, traffic).topics)
        gaps = find_gaps(MODELS, cases, chance.sample(new, fresh) + traffic[fresh:])
        found += any(2 * sum(at < fresh for at in members) > len(members) for members in gaps.topics)
    print(
        f"{title}, {set_size} cases, {len(traffic)} questions: found {found / TRIALS:.0%}, alarms {alarms / TRIALS:.0%}"
    )


if __name__ == "__main__":
    split = sys.argv[1] if sys.argv[1:] else "report"
    for size in (50, 100, 200):
        study("KorQuAD, 12 articles", korquad(split), 12, size, 400)
    study("KorQuAD, 5 articles", korquad(split), 5, 80, 150)
    if split == "fit":
        study("RAGChecker, 9 domains", by_column("ragchecker/pairs", "task"), 9, 100, 150)
    else:
        study("MTRAG-UN, 3 collections", by_column("mtrag/un_tasks", "collection"), 3, 100, 200)
