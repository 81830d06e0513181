"""The ray engine, on a real cluster of two nodes."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster
from served import GOOD, eventually

import ragvet
from ragvet.store.database import Database
from ragvet.store.schema import findings


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this keeps Ray on loopback.
        node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        yield cluster.address
        cluster.shutdown()


def busy_workers():
    """Ray names a worker's process after the task that it is running."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_bytes().startswith(b"ray::_answer"):
                yield int(path.parent.name)
        except OSError:
            continue


def found(url):
    with Database(url) as database, database.transaction() as connection:
        return dict(connection.execute(findings.select()).all())


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="finds the workers through /proc")
def test_results_equal_those_in_process_though_a_worker_is_killed(address, examples, jsonl):
    cases = jsonl(map(json.loads, (examples / "answers.jsonl").read_text("utf-8").splitlines()[::8]))
    here = ragvet.evaluate(cases, name="here")
    env = os.environ | {"RAY_ADDRESS": address, "RAGVET_DB": "sqlite:///ray.db"}
    command = [sys.executable, "-m", "ragvet", "eval", cases, "--engine", "ray", "--out", "ray.jsonl"]
    driver = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    try:
        workers = eventually(
            lambda: len(found("sqlite:///ray.db")) > 4 and len(busy := list(busy_workers())) == 2 and busy, 120
        )
        os.kill(workers[0], signal.SIGKILL)
        assert driver.wait(240) == 0
    finally:
        driver.kill()
    here.write("here.jsonl")
    assert Path("ray.jsonl").read_text("utf-8") == Path("here.jsonl").read_text("utf-8")
    assert found("sqlite:///ray.db") == found("sqlite:///.ragvet/ragvet.db")


def test_an_llm_judges_limit_holds_for_the_whole_run(llm, cli, jsonl):
    llm.configure(concurrency=3)
    places, overran = threading.BoundedSemaphore(3), []

    def count(request):
        if not places.acquire(blocking=False):
            return overran.append(request)
        time.sleep(0.01)
        return places.release()

    llm.fault = count
    cli("eval", jsonl(GOOD | {"answer": f"It opens at {n}."} for n in range(20)), "--engine", "ray")
    assert (len(llm.requests) > 60, overran) == (True, [])


def test_a_cluster_that_is_not_there_is_named_at_once(cli, jsonl, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{closed.getsockname()[1]}")
        assert "Check RAY_ADDRESS" in cli("eval", jsonl([GOOD]), "--engine", "ray", code=4).err
