"""No order of evidence, crashes, races and people's steps takes a release where it may not go."""

import itertools
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import ragvet
from ragvet.errors import ConflictError
from ragvet.online.experiments import new_experiment
from ragvet.release import machine, records
from ragvet.release.machine import Evidence, Offline, Review
from ragvet.report.release import Forecast
from ragvet.settings import GateSettings, Policy
from ragvet.store.experiments import find_experiment, save_experiment

POLICY = Policy(stages=[stage.model_copy(update={"deadline_hours": 100}) for stage in Policy().stages])
HEALTHY = Evidence(
    0, backfill=Offline("pass"), review=Review(30, 30, 0, False), has_traffic=True, users=500, bound=0.01
)
# Evidence is healthy but for a flaw or two, since wholly random evidence would never get a release far.
FLAWS = st.lists(
    st.sampled_from(
        [
            *({"judge_up": False}, {"harms": ["harm"]}, {"broken_split": "split"}, {"has_traffic": False, "users": 0}),
            *({"users": count} for count in (29, 99, 199)),
            *({"bound": bound} for bound in (None, -0.05, -0.01)),
            *({"backfill": offline} for offline in (None, Offline("fail"), Offline("evaluator_down"))),
            *({"backfill": None, "review": Review(30, *r)} for r in ((29, 0, False), (30, 4, False), (30, 1, True))),
        ]
    ),
    max_size=2,
)


@pytest.mark.parametrize(
    ("offline", "reached"),
    [
        (Offline("pass"), {"released", "halted"}),
        (Offline("inconclusive"), {"released", "halted"}),
        (Offline("fail"), {"released", "halted", "blocked"}),
        (Offline("fail", True), {"blocked"}),
        (Offline("evaluator_down"), {"released", "halted", "degraded"}),
    ],
)
def test_releases_go_only_where_evidence_or_a_person_takes_them(offline, reached):
    run = ragvet.evaluate([{"question": "Why?", "context_ids": ["a"], "relevant_ids": ["a"]}])
    database, names, endings = run.database, itertools.count(), set()

    class Releases(RuleBasedStateMachine):
        @initialize()
        def start(self):
            self.name, self.now, self.read, self.taken = f"r{next(names)}", 0.0, [], []
            save_experiment(database, new_experiment(self.name, {"control": {}, "candidate": {}}, None))
            step = machine.begin(POLICY, offline, self.now)
            frozen = POLICY, GateSettings(), {}, 120, Forecast("satisfaction", 0, None), {}
            self.take(records.Release(self.name, run.id, run.id, 0, *frozen, step.standing, []), step, None)

        def take(self, release, step, evidence):
            if step and records.take_step(database, release, step, "ragvet" if evidence else "ann", evidence):
                self.taken.append((release.standing, step.standing, evidence))
                endings.add(step.standing.state)

        def decide(self, flaws, hours):
            self.now += 3600 * hours
            release, evidence = records.find_release(database, self.name), replace(HEALTHY, now=self.now)
            for flaw in flaws:
                evidence = replace(evidence, **flaw)
            return release, machine.decide(POLICY, release.standing, evidence), evidence

        @rule(flaws=FLAWS, hours=st.sampled_from([2, 2, 2, 0.5, 120]))
        def watch(self, flaws, hours):
            self.take(*self.decide(flaws, hours))

        @rule()
        def all_is_well(self):
            self.take(*self.decide([], 2))

        @precondition(lambda self: len(self.taken) > 1)
        @rule()
        def late_feedback_shows_harm(self):
            self.take(*self.decide([{"harms": ["harm"]}], 0))

        @rule(flaws=FLAWS)
        def another_server_reads(self, flaws):
            self.read.append(self.decide(flaws, 2))

        @precondition(lambda self: self.read)
        @rule()
        def it_acts_late(self):
            self.take(*self.read.pop(0))

        @rule(flaws=FLAWS, where=st.sampled_from(["save_experiment", "raise_alert"]))
        def crash(self, flaws, where):
            with patch.object(records, where, side_effect=MemoryError), suppress(MemoryError):
                self.take(*self.decide(flaws, 2))

        @rule(action=st.sampled_from(["halt", "promote", "resume", "trial"]))
        def a_person_steps_in(self, action):
            release = records.find_release(database, self.name)
            with suppress(ConflictError):
                self.take(release, machine.intervene(POLICY, release.standing, action, "Because.", self.now), None)

        @invariant()
        def the_store_agrees_with_itself(self):
            standing, history = (
                records.find_release(database, self.name).standing,
                records.history_of(database, self.name),
            )
            assert standing == self.taken[-1][1]
            assert [entry.state for entry in history] == [new.state for _, new, _ in self.taken]
            assert all(before[1] == after[0] for before, after in itertools.pairwise(self.taken))
            assert find_experiment(database, self.name).allocation().shares["candidate"] == standing.share(POLICY)

        @invariant()
        def the_last_step_was_allowed(self):
            old, new, evidence = self.taken[-1]
            share, gate = new.share(POLICY), new.offline.verdict
            assert not (new.offline.must_pass_failed and share)
            if new.state == "canary" and gate == "evaluator_down":
                assert new.reviewed
                assert share <= 0.25
            if evidence is None:
                return
            assert old.state not in ("halted", "blocked")
            if old.state == "canary" and (evidence.harms or evidence.broken_split):
                assert new.state == "halted"
            if new.reviewed and not old.reviewed:
                assert (evidence.review.done, evidence.review.failed <= 3, evidence.review.must_pass_failed) == (
                    30,
                    True,
                    False,
                )
            if old.state == "canary" and share > old.share(POLICY):
                assert share == [0.25, 0.5, 1][old.stage]
                assert evidence.users >= [30, 200, 100][old.stage]
                assert evidence.now - old.since >= 3600
                assert share == 0.25 or (evidence.judge_up and gate != "evaluator_down")
            if new.state == "released" and old.state != "released":
                assert (old.state, old.stage) == ("canary", 2)
                assert evidence.bound > (0 if gate == "fail" else -0.05)

    chosen = settings(
        max_examples=50,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with database:
        run_state_machine_as_test(Releases, settings=chosen)
    assert reached <= endings
