"""Every page, the report and an experiment's result, with runs of 100,000 cases and 1,000,000 interactions.

python bench/pages.py [FOLDER]

Given a folder, it keeps the store there, and uses it again the next time.
"""

import random
import re
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

from timing import RAGVET, run_once

import ragvet
from ragvet.online.ingest import Ingest
from ragvet.settings import load_settings
from ragvet.store.database import Database

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from mock_llm import MockLlm
from served import Server, eventually

CASES = 100_000
FILLER = " Unrelated words fill this passage out to the length that a real chunk has." * 3
chance = random.Random(0)


def cases(wrong):
    """Each is judged in full, by findings that a few distinct cases share."""
    for number in range(CASES):
        fact = f"Shop {number % 50} opens at 9."
        answer = fact if chance.random() > wrong else chance.choice(["It opens at 8.", "Sorry, I cannot say."])
        passages = [{"id": chance.choice("aaab"), "text": fact}, *({"id": n, "text": FILLER} for n in "xyz")]
        yield {
            "id": number,
            "group": number // 5,
            "question": f"When does shop {number % 50} open?",
            "contexts": passages,
        } | {"relevant_ids": ["a"], "reference": fact, "answer": answer}


def add_traffic(start, end):
    with Database(load_settings().db) as database:
        ingest, now = Ingest(database, load_settings()), time.time()
        for first in range(start, end, 20_000):
            numbers = range(first, first + 20_000)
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


def time_result(size):
    seconds = min(run_once([RAGVET, "experiment", "show", "e", "--json"]).seconds for _ in range(3))
    print(f"`experiment show` over {size:,} interactions: {seconds:.2f} s, whole process", flush=True)


def fill():
    llm = MockLlm()
    Path("ragvet.toml").write_text(
        f'judge = "m"\n[judges.m]\nmodel = "m"\nbase_url = "{llm.url}"\nembeddings = "e"\n[live]\nper_hour = 0'
    )
    ragvet.evaluate(cases(0.1), name="old")
    ragvet.evaluate(cases(0.12), name="new")
    ids = ragvet.next_labels("new", 100, "sheet.csv")
    ragvet.add_labels("new", [{"id": name, "faithful": chance.random() < 0.9, "relevant": True} for name in ids])
    run_once([RAGVET, "experiment", "start", "e"])
    run_once([RAGVET, "release", "start", "r", "old", "old"])
    for start, end in ((0, 100_000), (100_000, 1_000_000)):
        add_traffic(start, end)
        time_result(end)
    run_once([RAGVET, "traffic", "judge", "-n", 2000])


def timed(request):
    start = time.perf_counter()
    assert request().status_code == 200
    return 1000 * (time.perf_counter() - start)


def main():
    if not Path("ragvet.toml").exists():
        fill()
    cost = run_once([RAGVET, "show", "new", "--html", "report.html"])
    print(f"The report: {Path('report.html').stat().st_size / 1e6:.1f} MB, in {cost.seconds:.1f} s")
    paths = ["/", "/runs/new", "/runs/new?cause=unfaithful&start=90000", "/runs/new?q=shop 7", "/runs/new?q=absent"]
    paths += [
        "/runs/new/case?id=77777",
        "/compare?baseline=old&candidate=new",
        "/judges?run=new",
        "/review",
        "/review/new",
    ]
    paths += ["/live", "/experiments", "/experiments/e", "/releases", "/releases/r", "/v1/experiments/e"]
    with Server() as server:
        eventually(lambda: "Quality over time" in server.get("/live").text, 120)
        time.sleep(30)  # The jobs that run at start-up finish.
        for path in paths:
            first, *later = (timed(lambda path=path: server.get(path)) for _ in range(4))
            print(f"{path}: {first:.0f} ms at first, then {median(later):.0f} ms", flush=True)
        form, waits = {"csrf": server.cookies["ragvet_csrf"], "faithful": "yes"}, []
        page = server.post("/review/new/draw", data=form, follow_redirects=True)
        for _ in range(5):
            form["id"] = re.findall(r'name="id" value="(\d+)"', page.text)[-1]
            waits.append(timed(lambda: server.post("/review/new/label", data=form, follow_redirects=True)))
            page = server.get("/review/new")
        print(f"Saving a label and showing the next case: {median(waits):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(sys.argv[1] if sys.argv[1:] else folder):
        main()
