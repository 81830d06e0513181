"""What a canary's traffic says: whether the candidate does harm, and how much worse it can still be."""

from collections.abc import Callable

from ragvet.online.signals import SIGNALS
from ragvet.settings import Policy
from ragvet.stats.sequential import RISK, Contrast

Measure = Callable[[str], Contrast | None]


def find_harms(policy: Policy, measure: Measure) -> list[str]:
    """The primary metric is always a guardrail. Together they halt an equal candidate at most 5% of the time."""
    harms, names = [], dict.fromkeys([policy.primary, *policy.guardrails])
    for name in names:
        if found := measure(name):
            better = SIGNALS[name].better
            best = max(better * bound for bound in found.bounds(RISK / len(names), sides=1))
            if best < 0:
                harms.append(
                    f"{name} is worse by {abs(100 * found.value):.1f} points: "
                    f"at least {-100 * best:.1f}, allowing for chance in every guardrail."
                )
    return harms


def worst_case(policy: Policy, measure: Measure) -> float | None:
    """The always-valid bound on the primary metric's gain. A loss is negative, whichever way the metric runs."""
    if not (found := measure(policy.primary)):
        return None
    return min(SIGNALS[policy.primary].better * bound for bound in found.bounds(sides=1))
