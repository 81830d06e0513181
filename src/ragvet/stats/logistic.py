"""Logistic regression that stays near a prior when labels are few."""

import numpy as np

from ragvet.stats.estimates import Floats, Groups

FOLDS = 10


def logit(chances: Floats) -> Floats:
    clipped = np.clip(chances, 1e-4, 1 - 1e-4)
    return np.log(clipped / (1 - clipped))


def predict(features: Floats, coefficients: Floats) -> Floats:
    """The first coefficient is the intercept."""
    return np.asarray(1 / (1 + np.exp(-np.clip(coefficients[0] + features @ coefficients[1:], -30, 30))))


def fit(features: Floats, outcomes: Floats, weights: Floats, prior: Floats, firmness: float) -> Floats:
    """The most likely coefficients, given normal priors with these means and a precision of `firmness`."""
    design = np.column_stack([np.ones(len(outcomes)), features])
    weights = weights / weights.mean()
    coefficients = np.zeros(len(prior))
    for _ in range(50):
        fitted = predict(features, coefficients)
        slope = design.T @ (weights * (outcomes - fitted)) - firmness * (coefficients - prior)
        curvature = (design.T * (weights * fitted * (1 - fitted))) @ design + firmness * np.eye(len(prior))
        step = np.linalg.solve(curvature, slope)
        coefficients = coefficients + step / max(1.0, float(np.abs(step).max()) / 2)
        if np.abs(step).max() < 1e-5:
            break
    return coefficients


def held_out(
    features: Floats, outcomes: Floats, weights: Floats, groups: Groups, prior: Floats, firmness: float
) -> Floats:
    """Each row's prediction from a fit that saw nothing of its group."""
    folds = np.unique(groups, return_inverse=True)[1] % FOLDS
    predictions = predict(features, prior)
    for fold in np.unique(folds) if folds.any() else ():
        seen = folds != fold
        predictions[~seen] = predict(
            features[~seen], fit(features[seen], outcomes[seen], weights[seen], prior, firmness)
        )
    return predictions
