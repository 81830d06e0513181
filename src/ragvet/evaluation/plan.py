"""Everything that can be settled, or refused, before a model loads or a call is made."""

import heapq
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

from ragvet.calibration.families import family_of
from ragvet.cases.case import default_id
from ragvet.cases.corpus import Chunk, read_corpus
from ragvet.cases.labels import Label, with_supplied
from ragvet.cases.read import read_cases
from ragvet.cases.spool import Spool
from ragvet.datasets.versions import find_version, names_dataset
from ragvet.errors import InputError
from ragvet.evaluation.imports import load_function
from ragvet.evaluation.provenance import git_commit
from ragvet.evaluation.rows import RESERVED
from ragvet.evaluation.targets import Target
from ragvet.generation.custom import Custom, Metric
from ragvet.hashing import digest
from ragvet.judges.choice import fingerprint_of, make_judge
from ragvet.judges.questions import Judge
from ragvet.models.budget import Budget
from ragvet.retrieval.labels import rank_labels
from ragvet.retrieval.measures import Measure, measures_at, parse_measures
from ragvet.settings import FILE, Settings
from ragvet.store.database import Database
from ragvet.store.datasets import load_version
from ragvet.store.labels import load_labels
from ragvet.store.run_cases import load_cases
from ragvet.store.runs import About, find_run

Function = str | Callable[..., Any]


@dataclass(frozen=True)
class Request:
    """The arguments of `evaluate`, which documents them."""

    data: object
    name: str | None = None
    judge: str | Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    measures: str | Sequence[str] = ()
    sample: int | None = None
    corpus: object = None
    retriever: Function | None = None
    target: Function | None = None
    system: Mapping[str, object] = field(default_factory=dict)
    criteria: Mapping[str, str] = field(default_factory=dict)
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    budget: float | None = None
    engine: str = "process"


@dataclass(frozen=True)
class Plan:
    """`judges` is empty when there are no answers to judge."""

    name: str | None
    about: About
    cases: Spool
    measures: list[Measure]
    judges: list[Judge]
    custom: Custom
    corpus: list[Chunk] | None
    retriever: Callable[..., Any] | None
    target: Target | None

    def with_labels(self, database: Database) -> "Plan":
        """References, evidence and answerability that people supplied fill the gaps in cases with that question."""
        supplied: dict[str, list[Label]] = {}
        for label in reversed([label for label in load_labels(database) if label.supplied]):
            supplied.setdefault(label.question, []).append(label)
        if not supplied:
            return self
        cases = Spool(
            reduce(with_supplied, supplied.get(default_id(case.question, case.history), ()), case)
            for case in self.cases
        )
        return replace(self, cases=cases, measures=self.measures or _default_measures(cases))

    def identify(self) -> tuple[str, str]:
        """The run's name, and a hash that is the same for runs that must have the same results."""
        about = self.about
        inputs = self.cases.hash, [digest(chunk) for chunk in self.corpus or ()]
        system = (about.target, about.commit) if self.target else None
        identity = digest(inputs, about.judges, self.measures, about.criteria, about.functions, about.system, system)
        return self.name or f"{about.source.partition('.')[0]}-{identity[:6]}", identity


def make_plan(request: Request, settings: Settings) -> Plan:
    name, sample = request.name, request.sample
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= 200):
        raise InputError("A run's name is up to 200 printable characters.")
    if sample is not None and sample < 1:
        raise InputError(f"The sample must be at least 1 case, not {sample}.")
    if request.budget is not None and not request.budget >= 0:
        raise InputError(f"The budget is in dollars, and cannot be {request.budget}.")
    if request.retriever and request.corpus is None:
        raise InputError("A retriever is used to trace misses in a corpus. Give the corpus too.")
    if request.engine not in ("process", "ray"):
        raise InputError(f"The engine is process or ray, not '{request.engine}'.")
    measures = parse_measures(_listed(request.measures) or settings.measures)
    budget = Budget(settings.budget if request.budget is None else request.budget)
    judges = [make_judge(name, settings, budget) for name in dict.fromkeys(_listed(request.judge) or settings.judge)]
    custom = _custom(request, settings)
    target = Target(request.target, settings) if request.target else None
    retriever = load_function(request.retriever) if isinstance(request.retriever, str) else request.retriever

    everything, about = _read(request, settings)
    cases = _sample(everything, sample)
    if not target and not everything.has_answers:
        judges = []
        if not (request.corpus is not None and cases.labelled) and all(rank_labels(case) is None for case in cases):
            raise InputError(
                f"{about.source} has nothing to score. Generation needs an answer column, or --target; retrieval "
                "alone needs relevant_ids with context_ids, or evidence with contexts. Map other names with "
                f"--column answer=NAME. Columns not in use: {', '.join(next(iter(everything)).metadata) or 'none'}."
            )
    about = replace(
        _with_judges(about, judges, custom, settings),
        sampled_from=None if cases is everything else len(everything),
        must_pass_left_out=everything.must_pass - cases.must_pass,
        target=target.name if target else None,
        commit=git_commit(),
        system={key: str(value) for key, value in {**settings.system, **request.system}.items()},
    )
    corpus = None if request.corpus is None else read_corpus(request.corpus)
    if request.engine == "ray":
        from ragvet.evaluation.cluster import ClusterJudge

        judges = [ClusterJudge(settings.models) if judge.name == "local" else judge for judge in judges]
    return Plan(name, about, cases, measures or _default_measures(cases), judges, custom, corpus, retriever, target)


def plan_again(database: Database, settings: Settings, run_id: str) -> Plan:
    """The plan of a stored run. Its answers are kept, and its misses are not traced again."""
    record = find_run(database, run_id)[0]
    about, budget = record.about, Budget(settings.budget)
    judges = [make_judge(name, settings, budget) for name in about.judges]
    functions = {name: load_function(settings.metrics[name]) for name in about.functions if name in settings.metrics}
    if {j.name: fingerprint_of(j) for j in judges} != about.judges or list(functions) != about.functions:
        raise InputError(f"The judges or metrics of {record.name or run_id} are not those in {FILE}. Evaluate it anew.")
    cases, custom = Spool(load_cases(database, run_id)), Custom(about.criteria, functions)
    measures = parse_measures(about.measures)
    return Plan(record.name, replace(about, notes=[]), cases, measures, judges, custom, None, None, None)


def standing_plan(source: str, settings: Settings, budget: Budget | None) -> Plan:
    """For cases that are yet to come, with the judges and metrics in the settings. With no budget, none is judged."""
    judges = [make_judge(name, settings, budget) for name in dict.fromkeys(settings.judge)] if budget else []
    custom = _custom(Request(None), settings) if budget else Custom({}, {})
    return Plan(
        None, _with_judges(About(source), judges, custom, settings), Spool(), [], judges, custom, None, None, None
    )


def _with_judges(about: About, judges: Sequence[Judge], custom: Custom, settings: Settings) -> About:
    return replace(
        about,
        judges={judge.name: fingerprint_of(judge) for judge in judges},
        families={judge.name: family for judge in judges if (family := family_of_judge(judge.name, settings))},
        criteria=dict(custom.criteria),
        functions=list(custom.functions),
    )


def _read(request: Request, settings: Settings) -> tuple[Spool, About]:
    data = request.data
    if isinstance(data, str | PathLike) and names_dataset(str(data)):
        with Database(settings.db) as database:
            version = find_version(database, str(data))
            about = About(version.name, dataset=str(version), dataset_hash=version.hash)
            if not version.cases:
                raise InputError(f"{version} has no cases left, as its users' data was deleted.")
            return Spool(load_version(database, version)), about
    cases, notes = read_cases(data, settings.columns | dict(request.columns))
    return cases, About(Path(data).name if isinstance(data, str | PathLike) else "python", notes=notes)


def _custom(request: Request, settings: Settings) -> Custom:
    functions = {name: load_function(function) for name, function in settings.metrics.items()} | dict(request.metrics)
    custom = Custom(settings.criteria | dict(request.criteria), functions)
    for name in custom.names:
        if not re.fullmatch(r"\w[\w-]*", name) or RESERVED.fullmatch(name) or custom.names.count(name) > 1:
            raise InputError(f"'{name}' cannot name a metric: it is taken, or is not one word. Choose another name.")
    return custom


def family_of_judge(judge: str, settings: Settings) -> str | None:
    written = settings.judges.get(judge)
    return None if judge == "local" else family_of((written and (written.family or written.model)) or judge)


def _default_measures(cases: Spool) -> list[Measure]:
    return measures_at(1, 3, 5, 10) if cases.labelled else []


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _sample(cases: Spool, size: int | None) -> Spool:
    """Drawn by a hash of the id: a larger sample holds a smaller one, and two systems' logs give the same cases."""
    if size is None or size >= len(cases):
        return cases
    last = heapq.nsmallest(size, (digest("sample", case.id) for case in cases))[-1]
    return Spool(case for case in cases if digest("sample", case.id) <= last)
