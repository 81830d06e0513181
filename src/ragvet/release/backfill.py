"""The offline gate under a release's frozen rules, and finishing its evaluation once the judge is back."""

import time
from collections.abc import Mapping
from dataclasses import replace

from ragvet.calibration.calibrator import Calibrator
from ragvet.cases.times import HOUR
from ragvet.errors import InputError
from ragvet.evaluation.evaluate import resume
from ragvet.evaluation.gate import apply_rules
from ragvet.evaluation.gate_rules import MUST_PASS
from ragvet.evaluation.pairing import Pairing
from ragvet.evaluation.recent import recent_run
from ragvet.evaluation.run import Run
from ragvet.release.alerts import raise_alert
from ragvet.release.machine import Offline
from ragvet.release.records import Release
from ragvet.settings import GateSettings, Settings
from ragvet.store.database import Database
from ragvet.store.marks import read_mark, write_mark
from ragvet.store.runs import find_record

_MOST_REASONS = 10
_LONGEST_PAUSE = 6 * HOUR


def offline_verdict(baseline: Run, candidate: Run, rules: GateSettings, frozen: Mapping[str, Calibrator]) -> Offline:
    calibrator = frozen.get(candidate.results.record.about.fingerprint, Calibrator())
    runs = (Run(run.database, replace(run.results, calibrator=calibrator), run.name) for run in (baseline, candidate))
    gate = apply_rules(Pairing(next(runs), next(runs), False), rules)
    must = any(check.name.startswith(MUST_PASS) and check.outcome == "fail" for check in gate.checks)
    return Offline(gate.verdict, must, gate.reasons[:_MOST_REASONS])


def backfilled(database: Database, release: Release) -> Offline:
    """The gate's verdict on the runs as they stand, whoever finished them. It is kept until they change."""
    key, run_ids = f"gate:{release.name}", (release.baseline, release.candidate)
    revisions = [find_record(database, run_id).about.revision for run_id in run_ids]
    if (mark := read_mark(database, key)) and mark.body["revisions"] == revisions:
        return Offline(**mark.body["offline"])
    baseline, candidate = (recent_run(database, run_id) for run_id in run_ids)
    offline = offline_verdict(baseline, candidate, release.rules, release.calibrators)
    write_mark(database, key, {"revisions": revisions, "offline": offline})
    return offline


def backfill(database: Database, settings: Settings, release: Release) -> None:
    """Tries grow further apart, since cases that the judge fails on every time would cost money every time."""
    key = f"backfill:{release.name}"
    if (last := read_mark(database, key)) and time.time() - last.time < min(4**last.body, _LONGEST_PAUSE):
        return
    try:
        for run_id in (release.baseline, release.candidate):
            if find_record(database, run_id).status != "done":
                resume(database, settings, run_id)
    except InputError as error:
        summary = f"Release {release.name} cannot be backfilled."
        raise_alert(database, (key, release.started), "release.stuck", summary, [str(error)], {"release": release.name})
    write_mark(database, key, min(last.body + 1, 20) if last else 1)
