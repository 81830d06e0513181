"""Does ragvet name the fault that was planted? Prints a confusion matrix for each kind of input.

python bench/planted.py [--judge J] [--split fit]
"""

import argparse
import os

import faults
from judging import STORE
from sklearn.metrics import confusion_matrix, f1_score

import ragvet

# What each mode leaves out. With no reference, a stale passage cannot be told from a true one.
MODES = {"evidence": (), "reference only": ("evidence",), "bare logs": ("evidence", "reference")}


def measure(mode, judge, split):
    planted, named = [], []
    for source in faults.REFUSALS:
        cases, corpus = faults.plant(source, split, 160)
        bare = mode == "bare logs"
        cases = [case | dict.fromkeys(MODES[mode]) for case in cases if not (bare and case["fault"] == "incorrect")]
        rows = ragvet.evaluate(cases, judge=judge, corpus=None if bare else corpus).cases
        for case, (cause, detail) in zip(cases, rows.select("cause", "cause_detail").rows(), strict=True):
            planted.append("retrieval_miss" if bare and case["fault"] in faults.RETRIEVAL_FAULTS else case["fault"])
            named.append(detail if cause == "retrieval_miss" and not bare else cause)
    kinds = list(dict.fromkeys(planted))
    columns = kinds + sorted(set(named) - set(kinds))
    print(f"\n{mode}: macro-F1 {f1_score(planted, named, labels=kinds, average='macro'):.3f} on {len(planted)} cases")
    print(f"{'planted / named':<16}", *(f"{name[:10]:>10}" for name in columns))
    for kind, counts in zip(kinds, confusion_matrix(planted, named, labels=columns), strict=False):
        print(f"{kind:<16}", *(f"{count or '.':>10}" for count in counts), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--split", default="report")
    options = parser.parse_args()
    os.environ["RAGVET_DB"] = STORE
    for mode in MODES:
        measure(mode, options.judge, options.split)
