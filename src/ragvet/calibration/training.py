"""Keeping a judge's calibrator in step with the labels."""

import numpy as np
from pydantic import TypeAdapter

from ragvet.calibration.calibrator import DIMENSIONS, Calibrator, Examples, fit_dimension
from ragvet.calibration.consensus import Consensus
from ragvet.store import calibration as store
from ragvet.store.database import Database

_CALIBRATOR = TypeAdapter(Calibrator)


def current_calibrator(database: Database, fingerprint: str) -> Calibrator:
    """Calibrators belong to a fingerprint, so a changed judge starts with none."""
    body = store.load_calibrator(database, fingerprint)
    return _CALIBRATOR.validate_json(body) if body else Calibrator()


def gather_examples(database: Database, fingerprint: str, consensus: Consensus) -> dict[str, Examples]:
    """For each dimension, every labelled case that these judges have voted on in any run, oldest label first."""
    seen = dict(store.load_votes(database, fingerprint))
    examples = {}
    for name in DIMENSIONS:
        passed = consensus.verdicts(name)
        contents = [
            c for c in consensus.order if c in passed and c in seen and any(v is not None for v in seen[c][name])
        ]
        if contents:
            examples[name] = Examples(
                votes=np.array([seen[content][name] for content in contents], np.float64),
                passed=np.array([passed[content] for content in contents], np.float64),
                weights=np.array([seen[content]["weight"] for content in contents]),
                groups=np.unique([seen[content]["group"] for content in contents], return_inverse=True)[1],
            )
    return examples


def refit(database: Database, fingerprint: str, consensus: Consensus) -> Calibrator:
    """Fit to all the labels, and store the result as a new version if it differs."""
    current = current_calibrator(database, fingerprint)
    examples = gather_examples(database, fingerprint, consensus)
    fits = {name: fit for name, some in examples.items() if (fit := fit_dimension(some))}
    if not fits or fits == current.fits:
        return current
    fitted = Calibrator(current.version + 1, fits)
    store.save_calibrator(database, fingerprint, fitted.version, _CALIBRATOR.dump_json(fitted).decode())
    return fitted
