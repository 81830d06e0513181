"""A run as one file: its cases, findings, scores, labels, draws and calibrator. See docs/architecture.md."""

import base64
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json
from sqlalchemy import LargeBinary, Table, select

from ragvet.cases.files import read_bytes, write_bytes
from ragvet.errors import InputError, StoreError
from ragvet.hashing import digest
from ragvet.store import schema
from ragvet.store.database import Database
from ragvet.store.findings import load_findings
from ragvet.store.run_cases import trails_from_json
from ragvet.store.runs import RunRecord

FORMAT, VERSION = "ragvet run", 1
_TABLES = (
    schema.runs,
    schema.run_cases,
    schema.findings,
    schema.labels,
    schema.draws,
    schema.votes,
    schema.calibrators,
)


def export_run(database: Database, record: RunRecord, contents: set[str], path: Path) -> None:
    """`contents` are the hashes of the run's cases. Labels and votes on other cases stay behind."""
    fingerprint = record.about.fingerprint
    with database.transaction() as connection:

        def rows(table: Table, *where: Any) -> list[dict[str, Any]]:
            return [dict(row) for row in connection.execute(select(table).where(*where)).mappings()]

        tables = {
            "runs": rows(schema.runs, schema.runs.c.id == record.id),
            **{t.name: rows(t, t.c.run_id == record.id) for t in (schema.run_cases, schema.draws, schema.votes)},
            "labels": [row for row in rows(schema.labels) if row["content"] in contents],
            "calibrators": rows(schema.calibrators, schema.calibrators.c.fingerprint == fingerprint),
        }
    trails = (trail for row in tables["run_cases"] for trail in trails_from_json(row["trails"]).values())
    bodies = load_findings(database, {key for trail in trails for key in trail.keys.values()})
    tables["findings"] = [{"key": key, "body": body} for key, body in bodies.items()]
    write_bytes(path, to_json({"format": FORMAT, "version": VERSION, "tables": tables}, bytes_mode="base64"))


def import_run(database: Database, path: Path) -> str:
    """Adds the file's run to the store, without taking over any name, and returns its id."""
    data = read_bytes(path)
    try:
        document = from_json(data)
        if document["format"] != FORMAT:
            raise ValueError("another format")
        if document["version"] > VERSION:
            raise StoreError(f"{path} was exported by a newer ragvet. Upgrade ragvet to open it.")
        tables = {table: [_decoded(table, row) for row in document["tables"][table.name]] for table in _TABLES}
        [run] = tables[schema.runs]
        run["name"] = None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a whole run from `ragvet export`. To score cases, use `ragvet eval`."
        ) from error
    with database.transaction(exclusive=True) as connection:
        stored = connection.scalar(select(schema.runs.c.scores).where(schema.runs.c.id == run["id"]))
        if stored not in (None, run["scores"]):  # Exported before or after it was resumed: both states are kept.
            run["id"] = digest(run["id"], run["scores"].hex())[:12]
            for row in (row for rows in tables.values() for row in rows if "run_id" in row):
                row["run_id"] = run["id"]
        for table, rows in tables.items():
            if rows:
                connection.execute(database.insert_new(table), rows)
    return str(run["id"])


def _decoded(table: Table, row: dict[str, Any]) -> dict[str, Any]:
    return {
        c.name: base64.urlsafe_b64decode(row[c.name]) if isinstance(c.type, LargeBinary) else row[c.name]
        for c in table.columns
    }
