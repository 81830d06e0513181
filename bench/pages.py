"""Every page, the report and an experiment's result, with runs of 100,000 cases and 1,000,000 interactions.

python bench/pages.py [FOLDER]

Given a folder, it keeps the store there, and uses it again the next time.
"""

import re
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from statistics import median

from servers import Server, eventually
from stores import fill
from timing import RAGVET, run_once


def timed(request):
    start = time.perf_counter()
    assert request().status_code == 200
    return 1000 * (time.perf_counter() - start)


def main():
    fill(100_000)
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
