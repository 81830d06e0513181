import json
import os
import secrets
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from mock_llm import MockLlm
from served import Server

from ragvet.cli import main

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with none of the developer's settings or keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("RAGVET_", "OPENAI_", "AZURE_OPENAI_")) and name != "RAGVET_MODELS":
            monkeypatch.delenv(name)


@pytest.fixture
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture
def no_models(tmp_path, monkeypatch):
    """Loading a model fails, which proves that none was loaded."""
    monkeypatch.setenv("RAGVET_MODELS", str(tmp_path / "no-models"))


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path}/store.db"
    elif server := os.getenv("TEST_POSTGRES_URL"):
        name = f"ragvet_test_{secrets.token_hex(4)}"
        admin = psycopg.connect(server, autocommit=True)
        request.addfinalizer(admin.close)
        admin.execute(f"CREATE DATABASE {name}")
        request.addfinalizer(lambda: admin.execute(f"DROP DATABASE {name} WITH (FORCE)"))
        url = f"{server.rpartition('/')[0]}/{name}"
    else:
        (pytest.fail if os.getenv("CI") else pytest.skip)("set TEST_POSTGRES_URL to a PostgreSQL server")
    monkeypatch.setenv("RAGVET_DB", url)
    return url


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ragvet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        outcome = Outcome(stop.value.code, *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run


@pytest.fixture
def jsonl():
    def write(rows, name="cases.jsonl"):
        Path(name).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
        return name

    return write


@pytest.fixture
def llm():
    """A mock LLM server, which ragvet.toml makes the default judge. `llm.configure` adds to that file."""
    server = MockLlm()

    def configure(more="", names=("mock",), **options):
        written = "".join(f"{key} = {value}\n" for key, value in options.items())
        judges = (
            f'[judges."{n}"]\nmodel = "{n}"\nbase_url = "{server.url}"\nembeddings = "e"\n{written}' for n in names
        )
        Path("ragvet.toml").write_text(f"judge = {list(names)}\n{''.join(judges)}{more}", "utf-8")

    server.configure = configure
    configure()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def system_module(monkeypatch):
    """Writes a module of the user's into the working folder, and forgets it afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "system", raising=False)
    yield lambda source: Path("system.py").write_text(source)
    sys.modules.pop("system", None)


@pytest.fixture
def serve():
    """Starts `ragvet serve` as a process of its own, with the working folder's settings."""
    with ExitStack() as stack:
        yield lambda *options, **env: stack.enter_context(Server(*options, **env))
