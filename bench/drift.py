"""Drift: how often a new topic that is 10% of traffic is found, and how often unchanged traffic raises an alarm.

python bench/drift.py [fit]
"""

import gzip
import json
import random
import sys
from collections import defaultdict

from data import DATA, rows, split_of

from ragvet.cases.case import Case, Turn
from ragvet.models.local import LocalModels
from ragvet.online.coverage import find_gaps
from ragvet.online.topics import subject_of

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
        history = tuple(Turn(turn["role"], turn["content"]) for turn in row.get("history", ()))
        topics[row[column]].append(subject_of(Case("", row["question"], "", history)))
    return topics


def among(topics, known):
    """Draws a new topic, and so many known ones."""

    def draw(chance):
        new, *old = chance.sample(topics, known + 1)
        return new, old

    return draw


def study(title, draw, set_size, traffic_size, phrase=""):
    """The eval set and the traffic are different questions on the same few topics. A third end with the `phrase`."""

    def worded(questions):
        return [question + phrase * (at % 3 == 0) for at, question in enumerate(questions)]

    chance, found, alarms, fresh = random.Random(0), 0, 0, traffic_size // 10
    for _ in range(TRIALS):
        new, old = draw(chance)
        pool = [question for topic in old for question in topic]
        chance.shuffle(pool)
        cases, traffic = pool[:set_size], pool[set_size:][:traffic_size]
        alarms += bool(find_gaps(MODELS, cases, worded(traffic)).topics)
        gaps = find_gaps(MODELS, cases, worded(chance.sample(new, fresh) + traffic[fresh:]))
        found += any(2 * sum(at < fresh for at in members) > len(members) for members in gaps.topics)
    print(
        f"{title}, {set_size} cases, {len(traffic)} questions: found {found / TRIALS:.0%}, alarms {alarms / TRIALS:.0%}"
    )


def beside(known, new):
    return lambda chance: (new, [known])


if __name__ == "__main__":
    split = sys.argv[1] if sys.argv[1:] else "report"
    articles = korquad(split)
    for size in (50, 100, 200):
        study("KorQuAD, 12 articles", among(articles, 12), size, 400)
    study("KorQuAD, 12 articles, with a stock phrase", among(articles, 12), 100, 400, " 답변 부탁드립니다")
    study("KorQuAD, 5 articles", among(articles, 5), 80, 150)
    if split == "fit":
        study("RAGChecker, 9 domains", among([*by_column("ragchecker/pairs", "task").values()], 9), 100, 150)
    else:
        collections = by_column("mtrag/un_tasks", "collection")
        study("MTRAG-UN, 3 collections", among([*collections.values()], 3), 100, 200)
        general = list(dict.fromkeys(row["question"] for row in rows("evouna/nq")))
        for name, questions in collections.items():
            if len(questions) >= 100:
                study(f"Natural Questions, and then {name}", beside(general, questions), 100, 1000)
