"""Taking traffic in. When one of these returns, what it took is stored; taking it again changes nothing."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from ragvet.cases.columns import Columns
from ragvet.cases.tables import read_table
from ragvet.errors import InputError
from ragvet.hashing import digest, short_hash
from ragvet.online import otlp
from ragvet.online.events import EventReader, field_of
from ragvet.online.masking import Masker
from ragvet.online.openinference import Step, assemble, read_span
from ragvet.settings import Settings
from ragvet.store import traffic
from ragvet.store.database import Database
from ragvet.store.experiments import load_experiments

MAX_EVENTS = 50_000
_STEP = TypeAdapter(Step)
Read = tuple[traffic.Interaction, list[traffic.Feedback]]


class Ingest:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._renames, self._mask = database, settings.columns, Masker(settings.live)

    def interactions(self, events: object) -> int:
        """Returns how many were new. If one cannot be read, none is stored."""
        reader = self._reader(Columns(self._renames))
        return self._store([reader.interaction(row, place) for place, row in _rows(events)])

    def feedback(self, events: object) -> int:
        reader = EventReader(Columns({}), self._mask, {}, time.time())
        read = [one for place, row in _rows(events) for one in reader.feedback(row, place)]
        return traffic.add_feedback(self._database, read)

    def traces(self, body: bytes, *, is_json: bool) -> int:
        """Returns how many spans were rejected for want of ids. A trace is rebuilt whenever it gains a span."""
        now, spans, steps, rejected = time.time(), [], {}, 0
        for span in otlp.decode(body, is_json=is_json):
            if len(span.trace_id) != 16 or len(span.span_id) != 8:
                rejected += 1
                continue
            key = span.trace_id.hex(), span.span_id.hex()
            step = steps[key] = read_span(span, self._mask, key[0])
            if step.kind or step.is_root or step.user or step.experiment:
                spans.append(traffic.Span(*key, step.user, now, to_json(step).decode()))
        reader = EventReader(Columns({}), self._mask, {}, now)
        with self._database.transaction(exclusive=True):
            traces = defaultdict(list)
            for stored in traffic.add_spans(self._database, spans):
                traces[stored.trace].append(steps.get(stored[:2]) or _STEP.validate_json(stored.body))
            built = filter(None, (assemble(trace, found) for trace, found in traces.items()))
            records = [
                reader.record(c, None, own["user"] or own["session"] or short_hash(c.id), own) for c, own in built
            ]
            traffic.add_interactions(self._database, records, replace=True)
        return rejected

    def log(self, source: object, renames: Mapping[str, str]) -> tuple[int, int, list[str]]:
        """Import a file of interactions. Returns how many it holds, how many were new, and notes."""
        columns = Columns(self._renames | dict(renames))
        reader, total, new = self._reader(columns), 0, 0
        table = read_table(source, lambda name: columns.knows(name) or bool(field_of(name)))

        def read_all() -> Iterator[Read]:
            repeats: Counter[str] = Counter()
            for number, row in table.filled_rows():
                # Rows without ids are known by their content, so that importing a file again adds nothing.
                content = digest([str(value).strip() for value in row.values() if value is not None])[:20]
                repeats[content] += 1
                yield reader.interaction(row, f"{table.name}, row {number}", f"r{content}-{repeats[content]}")

        rows = read_all()
        try:
            while batch := list(islice(rows, 5000)):
                total, new = total + len(batch), new + self._store(batch, strict=True)
        except InputError as error:
            kept = f" The first {total:,} rows are stored, and importing the mended file adds the rest."
            raise InputError(f"{error}{kept * bool(total)}") from error
        if not total:
            raise InputError(f"{table.name} holds no interactions. Each row needs at least a question.")
        return total, new, table.notes + columns.notes(table.name)

    def _reader(self, columns: Columns) -> EventReader:
        return EventReader(columns, self._mask, load_experiments(self._database), time.time())

    def _store(self, read: list[Read], *, strict: bool = False) -> int:
        """An id that belongs to another interaction is passed over with its feedback, or if `strict` refused."""
        arrived = [interaction for interaction, _ in read]
        with self._database.transaction(exclusive=True):
            new = traffic.add_interactions(self._database, arrived)
            clashes = set(traffic.find_clashes(self._database, arrived) if new < len(arrived) else ())
            if strict and clashes:
                raise InputError(
                    f"The id '{min(clashes).id}' belongs to another user's or question's interaction. Make the ids "
                    "unique across all logs, or rename their column."
                )
            if said := [
                one for interaction, feedback in read if feedback and interaction not in clashes for one in feedback
            ]:
                traffic.add_feedback(self._database, said)
            return new


def _rows(events: object) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(events, list) or len(events) > MAX_EVENTS:
        raise InputError(f"The body must be a JSON list of up to {MAX_EVENTS:,} objects.")
    for number, event in enumerate(events, 1):
        if not isinstance(event, dict):
            raise InputError(f"Event {number} is not a JSON object.")
        yield f"Event {number}", event
