"""Each feature that reads the store, from the command line and from Python, on a small store and a large one.

python bench/interfaces.py [FOLDER]

Given a folder, the large store is kept there, as for bench/pages.py.
"""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from stores import fill
from timing import RAGVET, run_once

import ragvet

FEATURES = {
    "show new": lambda: ragvet.load_run("new").summary,
    "show new --html {}.html": lambda: ragvet.load_run("new").write_html("report.html"),
    "compare old new": lambda: ragvet.compare("old", "new"),
    "gate old new": lambda: ragvet.gate("old", "new"),
    "audit new": lambda: ragvet.audit("new"),
    "labels next old --out {}.csv": lambda: ragvet.next_labels("old", 60, f"{time.time()}.csv"),
    "export new {}.json": lambda: ragvet.load_run("new").export("run.json"),
    "experiment show e": None,
    "experiment export e rows.parquet": None,
    "experiment analyze rows.parquet": None,
    "traffic show": None,
    "release start {} old old": None,
    "traffic forget 7": None,
}


def measure(size):
    fill(size)
    print(f"Runs of {size:,} cases, and {10 * size:,} interactions:")
    for command, call in FEATURES.items():
        cost, start = (
            run_once([RAGVET, *command.format(time.time_ns()).split()], allowed=(0, 1, 3)),
            time.perf_counter(),
        )
        if call:
            call()
        in_python = f"; {time.perf_counter() - start:.2f} s in Python" if call else ""
        print(f"  {command}: {cost.seconds:.1f} s{in_python}", flush=True)


if __name__ == "__main__":
    for size in (1000, 100_000):
        with (
            tempfile.TemporaryDirectory() as folder,
            chdir(Path(sys.argv[1] if sys.argv[1:] and size > 1000 else folder)),
        ):
            measure(size)
