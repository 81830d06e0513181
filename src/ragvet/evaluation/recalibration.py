"""What labelling adds to a run: the draws that chose cases, and examples for its judges' calibrator."""

import io

import numpy as np

from ragvet.calibration.calibrator import DIMENSIONS
from ragvet.calibration.review import Round, certify
from ragvet.calibration.training import refit
from ragvet.evaluation.results import Results, load_results
from ragvet.store.calibration import save_votes
from ragvet.store.database import Database
from ragvet.store.labels import load_draws, save_draw
from ragvet.store.runs import find_run


def save_round(database: Database, results: Results, new: Round) -> None:
    body = io.BytesIO()
    np.savez_compressed(body, drawn=new.drawn, known=new.known, chances=new.chances)
    save_draw(database, results.record.id, len(results.rounds), body.getvalue())


def inherit_draws(database: Database, old_id: str, new_id: str) -> None:
    """A run that replaces one with the very same exchanges, say after a reference was added, keeps its draws."""
    bodies = load_draws(database, old_id) if old_id != new_id else []
    if bodies and find_run(database, old_id)[1]["content"].equals(find_run(database, new_id)[1]["content"]):
        for number, body in enumerate(bodies):
            save_draw(database, new_id, number, body)


def recalibrate(database: Database, run_id: str, earlier: Results | None = None) -> Results:
    """Add the run's labelled cases to what its judges' calibrator learns from, and refit it."""
    results = load_results(database, run_id, earlier)
    fingerprint, contents = results.record.about.fingerprint, results.stored["content"]
    labelled = np.flatnonzero(np.any([~np.isnan(results.people[name]) for name in DIMENSIONS], axis=0))
    if not len(labelled) or not results.record.about.judges:
        return results
    has_label = np.full(len(contents), np.nan)
    has_label[labelled] = 1
    usable, chances, _ = certify(results.rounds, has_label, np.ones(len(contents), bool))
    # Drawn labels count in inverse proportion to their chance. Hand-picked ones count as one typical label.
    weights = np.ones(len(contents))
    if (drawn := ~np.isnan(usable) & (chances < 1)).any():
        weights[drawn] = 1 / chances[drawn] / (1 / chances[drawn]).mean()
    votes = {name: results.panel.votes(f"p_{name}") for name in DIMENSIONS}
    # Cases with the same content share their label, which is one example.
    labelled = labelled[contents.gather(labelled).is_last_distinct().to_numpy()]
    said = {
        contents[at]: {"group": results.stored["group"][at], "weight": float(weights[at])}
        | {name: votes[name][at].tolist() for name in DIMENSIONS}
        for at in labelled.tolist()
    }
    save_votes(database, fingerprint, run_id, said)
    calibrator = refit(database, fingerprint, results.consensus)
    return Results(results.record, results.stored, calibrator, results.consensus, results.rounds)
