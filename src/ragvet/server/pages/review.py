"""Labelling, one case at a time: for a run's rates, for new cases from traffic, and for a degraded release."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from pydantic import BaseModel, Field

from ragvet.cases import cells
from ragvet.cases.labels import VERDICTS, Label
from ragvet.errors import InputError
from ragvet.evaluation.labelling import choose_round, label_case
from ragvet.evaluation.recalibration import recalibrate, save_round
from ragvet.evaluation.recent import recent_run
from ragvet.evaluation.results import FEWEST_TO_CORRECT
from ragvet.evaluation.rows import ERASED
from ragvet.evaluation.run import Run
from ragvet.evaluation.summarize import rate_of
from ragvet.hashing import digest
from ragvet.online.judged import NEW_CASES, TRAFFIC
from ragvet.release import review
from ragvet.release.records import Release, find_release, list_releases
from ragvet.release.watch import Watcher
from ragvet.server.context import FORM, REVIEW, Configured, Reviewer, RunId, Store
from ragvet.server.rendering import go_to, render, set_cookie
from ragvet.settings import NAME
from ragvet.store.database import Database
from ragvet.store.labels import load_draws, load_labels, withdraw_label
from ragvet.store.marks import claim, write_mark
from ragvet.store.runs import list_runs

router = APIRouter(prefix="/review", dependencies=[REVIEW, FORM])
Answer = Literal["yes", "no", ""]
_NAME = "ragvet_reviewer"
_ROUND = 10
_HOLD_SECONDS = 600


class Verdicts(BaseModel):
    id: str
    retrieved: Answer = ""
    faithful: Answer = ""
    relevant: Answer = ""
    complete: Answer = ""
    reference: Annotated[str, Field(max_length=100_000)] = ""


@dataclass(frozen=True)
class Desk:
    """One reviewer at one queue. `holder` tells browsers apart, even where people share a name or a token."""

    database: Database
    run: Run
    release: Release | None
    labeller: str
    holder: str

    def back(self, **query: object) -> Response:
        return go_to(f"/review/{self.run.id}", **query, **({"release": self.release.name} if self.release else {}))

    def waiting(self) -> list[str]:
        if self.release:
            return [case for case, passed in review.outcomes_of(self.database, self.release).items() if passed is None]
        results = recent_run(self.database, self.run.id).results
        queued = [at for one in results.rounds for at in one.drawn]
        if results.record.about.source == NEW_CASES:
            queued = list(range(results.record.cases))
        done = {label.content for label in load_labels(self.database)} | {ERASED}
        return [case for case, content in results.stored.select("id", "content")[queued].rows() if content not in done]

    def take(self) -> str | None:
        """The first waiting case that no other reviewer has open."""
        return next(
            (case for case in self.waiting() if claim(self.database, self.key(case), self.holder, _HOLD_SECONDS)), None
        )

    def draw(self) -> None:
        """Draw more, unless some are to be had."""
        if self.release or self.run.results.record.about.source == NEW_CASES or self.take():
            return
        run = recent_run(self.database, self.run.id)
        with suppress(InputError):  # None is left.
            drawn = choose_round(run, _ROUND)
            with self.database.transaction(exclusive=True):
                if len(load_draws(self.database, run.id)) == len(
                    run.results.rounds
                ):  # Else another reviewer just drew.
                    save_round(self.database, run.results, drawn)

    def key(self, case_id: str) -> str:
        return f"reviewing:{digest(self.run.id, case_id)}"


def _desk(
    request: Request,
    run_id: RunId,
    database: Store,
    caller: Reviewer,
    release: Annotated[str | None, Query(pattern=NAME)] = None,
) -> Desk:
    found = find_release(database, release) if release else None
    name = caller.name if caller.has_token else unquote(request.cookies.get(_NAME, "")) or caller.name
    return Desk(
        database, recent_run(database, found.candidate if found else run_id), found, name, digest(request.state.csrf)
    )


AtDesk = Annotated[Desk, Depends(_desk)]


@router.get("")
def queues(request: Request, database: Store) -> Response:
    records = [record for record in list_runs(database) if record.name and record.status != "unfinished"]
    kinds = {source: [r for r in records if r.about.source == source][:5] for source in (NEW_CASES, TRAFFIC)}
    return render(
        request,
        "queues.html",
        releases=[release for release in list_releases(database) if release.standing.state == "degraded"],
        new_cases=kinds[NEW_CASES],
        traffic=kinds[TRAFFIC],
        runs=[record for record in records if record.about.source not in kinds][:20],
    )


@router.get("/{run_id}")
def label_page(request: Request, desk: AtDesk, last: str | None = None, case: str | None = None) -> Response:
    """`last` is the case just labelled. Only of a case that this reviewer has labelled is the judge's verdict shown."""
    run, release, results = desk.run, desk.release, desk.run.results
    if release and release.standing.state != "degraded":
        return go_to(f"/releases/{release.name}")
    previous = run.case(last) if last else None
    content = previous.case.content_hash if previous else None
    said = next(
        (
            one
            for one in reversed(load_labels(desk.database))
            if (one.content, one.labeller) == (content, desk.labeller)
        ),
        None,
    )
    rates = {} if release else {name: (rate_of(results, name), results.certified(name)[2]) for name in VERDICTS}
    return render(
        request,
        "review.html",
        desk=desk,
        case=run.case(case_id).case if (case_id := case or desk.take()) else None,
        previous=said and previous,
        said=said,
        rates={name: pair for name, pair in rates.items() if pair[0].scored},
        fewest=FEWEST_TO_CORRECT,
        waiting=len(desk.waiting()),
        can_draw=not release
        and results.record.about.source != NEW_CASES
        and not (results.drawn | results.labelled).all(),
        rule=release and review.rule_of(release),
    )


@router.post("/{run_id}/draw")
def draw(desk: AtDesk) -> Response:
    desk.draw()
    return desk.back()


@router.post("/{run_id}/label")
def label(desk: AtDesk, form: Annotated[Verdicts, Form()], settings: Configured) -> Response:
    verdicts = {name: answer == "yes" for name in VERDICTS if (answer := getattr(form, name))}
    supplied = {"reference": reference} if (reference := cells.text(form.reference)) else {}
    case = desk.run.case(form.id).case
    if verdicts or supplied:
        label_case(desk.run, case, Label(case.content_hash, desk.labeller, verdicts, supplied))
    # A case that was skipped is held for nobody, so it comes round again later.
    write_mark(desk.database, desk.key(case.id), None)
    if desk.release:
        Watcher(desk.database, settings).advance(desk.release.name)
    desk.draw()
    return desk.back(last=case.id)


@router.post("/{run_id}/undo")
def undo(desk: AtDesk, id: Annotated[str, Form()]) -> Response:
    withdraw_label(desk.database, desk.run.case(id).case.content_hash, desk.labeller)
    recalibrate(desk.database, desk.run.id, desk.run.results)
    write_mark(desk.database, desk.key(id), desk.holder)
    return desk.back(case=id)


@router.post("/{run_id}/name")
def rename(request: Request, desk: AtDesk, name: Annotated[str, Form(max_length=100)]) -> Response:
    """Where there are no tokens, reviewers say who they are."""
    set_cookie(request, response := desk.back(), _NAME, quote(name.strip()))
    return response
