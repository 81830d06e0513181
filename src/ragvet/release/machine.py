"""The rules of a release: pure functions from where it stands, and what is known, to its next step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ragvet.cases.times import HOUR
from ragvet.errors import ConflictError
from ragvet.report.gate import Verdict
from ragvet.report.release import State
from ragvet.settings import CAP, Policy

Action = Literal["halt", "promote", "resume", "trial"]


@dataclass(frozen=True)
class Offline:
    """The gate's verdict."""

    verdict: Verdict
    must_pass_failed: bool = False
    reasons: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Standing:
    """`since` is when the stage or the review began. `warned` has the alerts already raised in it."""

    state: State
    offline: Offline
    since: float
    stage: int = 0
    reviewed: bool = False
    warned: tuple[str, ...] = ()

    @property
    def is_trial(self) -> bool:
        return self.offline.verdict == "fail"

    @property
    def awaits_gate(self) -> bool:
        return self.offline.verdict == "evaluator_down" and self.state in ("degraded", "canary", "released")

    def share(self, policy: Policy) -> float:
        return policy.stages[self.stage].share if self.state == "canary" else float(self.state == "released")


@dataclass(frozen=True)
class Review:
    cases: int
    done: int
    failed: int
    must_pass_failed: bool

    def allowed(self, policy: Policy) -> int:
        return int(policy.review_failures * self.cases + 1e-9)


@dataclass(frozen=True)
class Evidence:
    """`users` have the primary metric in this stage. `bound` is the worst that the candidate can be on it."""

    now: float
    judge_up: bool = True
    backfill: Offline | None = None
    review: Review | None = None
    harms: Sequence[str] = ()
    broken_split: str | None = None
    has_traffic: bool = False
    users: int = 0
    bound: float | None = None


@dataclass(frozen=True)
class Step:
    event: str
    standing: Standing
    reasons: list[str]


def begin(policy: Policy, offline: Offline, now: float) -> Step:
    if offline.verdict == "fail":
        return Step("blocked", Standing("blocked", offline, now), ["The offline gate failed.", *offline.reasons])
    if offline.verdict == "evaluator_down":
        reason = "The evaluator is down, so people review a sample of core cases."
        return Step("degraded", Standing("degraded", offline, now), [reason, *offline.reasons])
    reasons = ["The offline gate was inconclusive.", *offline.reasons]
    return Step(
        "started",
        Standing("canary", offline, now),
        ["The offline gate passed."] if offline.verdict == "pass" else reasons,
    )


def decide(policy: Policy, standing: Standing, evidence: Evidence) -> Step | None:
    """The next step that needs no person, if there is one. Harm outranks all else."""
    if standing.state == "canary" and (evidence.broken_split or evidence.harms):
        return _halt_for_harm(policy, standing, evidence)
    if standing.awaits_gate and (offline := evidence.backfill) and offline.verdict != "evaluator_down":
        return _after_backfill(replace(standing, offline=offline), evidence.now)
    if standing.state == "degraded":
        return _after_review(policy, standing, evidence)
    if standing.state != "canary":
        return None
    if waiting := waiting_for(policy, standing, evidence):
        return _while_waiting(policy, standing, evidence, waiting)
    if standing.stage + 1 < len(policy.stages):
        reason = f"No harm was seen in {evidence.users:,} users whose {policy.primary} is known."
        return Step("advanced", replace(standing, stage=standing.stage + 1, since=evidence.now, warned=()), [reason])
    proof = f"{policy.primary} is proven no worse by {_points(policy.margin)} points or more."
    if standing.is_trial:
        proof = f"{policy.primary} is proven better. Online wins, though the offline gate failed."
    return Step("released", replace(standing, state="released"), [proof])


def waiting_for(policy: Policy, standing: Standing, evidence: Evidence) -> list[str]:
    """What keeps a canary from its next stage, or a degraded release from its first."""
    if standing.state == "degraded" and (review := evidence.review):
        return [f"People have reviewed {review.done} of {review.cases} cases."]
    if standing.state != "canary":
        return []
    stage, later = policy.stages[standing.stage], policy.stages[standing.stage + 1 :]
    waiting = []
    if evidence.now - standing.since < stage.hours * HOUR:
        waiting.append(f"The stage lasts at least {stage.hours:g} h.")
    if evidence.users < stage.users:
        waiting.append(
            f"The stage needs {stage.users:,} users whose {policy.primary} is known, and has {evidence.users:,}."
        )
    if not later or later[0].share > CAP:
        if standing.awaits_gate:
            waiting.append("The share rises no further until the offline gate has a verdict.")
        elif not evidence.judge_up:
            waiting.append("The share rises no further until the judge is back.")
    if not later and (evidence.bound is None or evidence.bound <= (0 if standing.is_trial else -policy.margin)):
        goal = "better" if standing.is_trial else f"no worse by {_points(policy.margin)} points"
        waiting.append(f"{policy.primary} is not yet proven {goal}.")
    return waiting


def may_try(policy: Policy, standing: Standing) -> bool:
    """Whether users may overrule a failed gate."""
    return standing.is_trial and policy.online_wins and not standing.offline.must_pass_failed


def intervene(policy: Policy, standing: Standing, action: Action, reason: str, now: float) -> Step:
    """A person's step. Raises ConflictError if the release's state does not allow it."""
    state, anew = standing.state, replace(standing, state="canary", stage=0, since=now, warned=())
    if action == "halt" and state in ("canary", "degraded", "released"):
        return Step("rolled back" if state == "released" else "halted", replace(standing, state="halted"), [reason])
    if action == "promote" and state in ("canary", "degraded"):
        return Step("promoted", replace(standing, state="released"), [reason])
    if (action, state) == ("resume", "halted") or ((action, state) == ("trial", "blocked") and standing.is_trial):
        if standing.offline.must_pass_failed:
            raise ConflictError("A must-pass case failed, so this candidate gets no traffic.")
        if standing.is_trial and not policy.online_wins:
            raise ConflictError("The offline gate failed, and this release's policy lets nothing online overrule it.")
        if anew.awaits_gate and not standing.reviewed:
            anew = replace(anew, state="degraded")
        return Step("trial" if standing.is_trial else "resumed", anew, [reason])
    hint = " A trial can give it traffic." * (state == "blocked" and standing.is_trial and action != "halt")
    raise ConflictError(f"The release is {state}, so '{action}' does not apply.{hint}")


def _halt_for_harm(policy: Policy, standing: Standing, evidence: Evidence) -> Step:
    halted = replace(standing, state="halted")
    if evidence.broken_split:  # Then the harm may be the split's, and says nothing of the eval set.
        return Step("halted", halted, [*evidence.harms, evidence.broken_split])
    if policy.online_wins and standing.offline.verdict == "pass":
        return Step("overruled", halted, [*evidence.harms, "It passed offline, so its eval set is marked stale."])
    return Step("halted", halted, list(evidence.harms))


def _after_backfill(standing: Standing, now: float) -> Step:
    offline = standing.offline
    if offline.verdict == "fail":
        return Step("halted", replace(standing, state="halted"), ["The backfill failed the gate.", *offline.reasons])
    if standing.state == "degraded":
        standing = replace(standing, state="canary", since=now)
    said = "passed the gate" if offline.verdict == "pass" else "was inconclusive"
    return Step("backfilled", standing, [f"The backfill {said}, so the cap is lifted."])


def _after_review(policy: Policy, standing: Standing, evidence: Evidence) -> Step | None:
    review, blocked = evidence.review, replace(standing, state="blocked")
    if review and review.done == review.cases:
        counts = f"{review.failed} of {review.cases} reviewed cases failed, and {review.allowed(policy)} may."
        if review.must_pass_failed:
            return Step("blocked", blocked, ["A must-pass case failed its review.", counts])
        if review.failed > review.allowed(policy):
            return Step("blocked", blocked, ["The review rejected it.", counts])
        accepted = replace(standing, state="canary", since=evidence.now, reviewed=True)
        return Step(
            "accepted", accepted, [counts, f"The share is capped at {CAP:.0%} until the backfill has a verdict."]
        )
    if evidence.now - standing.since > policy.review_hours * HOUR:
        return Step("blocked", blocked, [f"The review was not done within {policy.review_hours:g} h."])
    return None


def _while_waiting(policy: Policy, standing: Standing, evidence: Evidence, waiting: list[str]) -> Step | None:
    stage, hours = policy.stages[standing.stage], (evidence.now - standing.since) / HOUR
    deadline = stage.deadline_hours or float("inf")
    if hours >= 2 * deadline:
        return Step("halted", replace(standing, state="halted"), ["The stage has taken twice its deadline.", *waiting])
    warnings = {
        "overdue": hours >= deadline and f"The stage is past its deadline of {deadline:g} h, and halts at twice that.",
        "silent": hours >= max(stage.hours, 1)
        and not evidence.has_traffic
        and "A variant has had no traffic in this stage.",
    }
    for event, warning in warnings.items():
        if warning and event not in standing.warned:
            return Step(event, replace(standing, warned=(*standing.warned, event)), [warning, *waiting])
    return None


def _points(share: float) -> str:
    return f"{100 * share:g}"
