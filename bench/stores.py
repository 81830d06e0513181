"""A store with two runs, labels, traffic, an experiment and a release, of a chosen size."""

import random
import time
from pathlib import Path

from servers import MockLlm
from timing import RAGVET, run_once

import ragvet
from ragvet.online.ingest import Ingest
from ragvet.settings import load_settings
from ragvet.store.database import Database

FILLER = " Unrelated words fill this passage out to the length that a real chunk has." * 3
chance = random.Random(0)


def cases(count, wrong):
    """Each is judged in full, by findings that a few distinct cases share."""
    for number in range(count):
        fact = f"Shop {number % 50} opens at 9."
        answer = fact if chance.random() > wrong else chance.choice(["It opens at 8.", "Sorry, I cannot say."])
        passages = [{"id": chance.choice("aaab"), "text": fact}, *({"id": n, "text": FILLER} for n in "xyz")]
        yield {
            "id": number,
            "group": number // 5,
            "question": f"When does shop {number % 50} open?",
            "contexts": passages,
        } | {"relevant_ids": ["a"], "reference": fact, "answer": answer}


def add_traffic(count):
    with Database(load_settings().db) as database:
        ingest, now = Ingest(database, load_settings()), time.time()
        for first in range(0, count, 10_000):
            numbers = range(first, first + 10_000)
            asked = [
                {
                    "id": n,
                    "user_id": n // 4,
                    "experiment": "e",
                    "time": now - n // 4 * 9.7 + 50 * (n % 4) - 200,
                    "answer": "It opens at 9.",
                }
                | {"question": f"When does shop {chance.randrange(50)} open?", "contexts": ["It opens at 9."]}
                for n in numbers
            ]
            ingest.interactions(asked)
            ingest.feedback(
                [{"interaction_id": n, "thumbs": chance.random() < 0.7} for n in numbers if chance.random() < 0.1]
            )


def fill(size):
    """In the working folder, unless it is there already: runs of this size, and ten times as many interactions."""
    if Path("ragvet.toml").exists():
        return
    llm = MockLlm()
    Path("ragvet.toml").write_text(
        f'judge = "m"\n[judges.m]\nmodel = "m"\nbase_url = "{llm.url}"\nembeddings = "e"\n[live]\nper_hour = 0'
    )
    ragvet.evaluate(cases(size, 0.1), name="old")
    ragvet.evaluate(cases(size, 0.12), name="new")
    ids = ragvet.next_labels("new", 100, "sheet.csv")
    ragvet.add_labels("new", [{"id": name, "faithful": chance.random() < 0.9, "relevant": True} for name in ids])
    run_once([RAGVET, "experiment", "start", "e"])
    run_once([RAGVET, "release", "start", "r", "old", "old"])
    add_traffic(10 * size)
    run_once([RAGVET, "traffic", "judge", "-n", 2000])
