"""A real server for tests and benchmarks, and traffic to send it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

PASSAGE = "The shop opens at 9. It closes at 5."
GOOD = {"question": "When does the shop open?", "contexts": [PASSAGE], "answer": "The shop opens at 9."}
BAD = GOOD | {"answer": "The shop opens at 11."}


class Server(httpx.Client):
    def __init__(self, *options, **env):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", "ragvet", "serve", "--port", "0", *map(str, options)]
        self.process = subprocess.Popen(command, stderr=self._log, env=os.environ | env)
        eventually(lambda: "http://" in self.log or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"http://\S+:(\d+)", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(base_url=self.url, timeout=120, trust_env=False)

    @property
    def log(self):
        return Path(self._log.name).read_text("utf-8")

    def call(self, path, body=None, status=200):
        """POST if there is a body, and else GET."""
        response = self.get(path) if body is None else self.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(20)
        super().__exit__(*error)
        with self._log:
            assert "Traceback" not in self.log, self.log


def eventually(check, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def rate(server, experiment, users, satisfaction):
    """Each user is assigned, asks and rates. `satisfaction` has each variant's share of thumbs up, spread evenly."""
    from ragvet.assignment import Allocation

    allocation, seen = Allocation(**server.call("/v1/allocations")[experiment]), dict.fromkeys(satisfaction, 0)
    asked, said = [], []
    for user in map(str, users):
        variant = allocation.variant(user)
        seen[variant] += 1
        liked = int(seen[variant] * satisfaction[variant]) > int((seen[variant] - 1) * satisfaction[variant])
        name = f"{experiment}-{user}"
        asked.append(
            {"id": name, "user_id": user, "experiment": experiment, "variant": variant, "question": f"Why {user}?"}
        )
        said.append({"interaction_id": name, "thumbs": "up" if liked else "down"})
    server.call("/v1/interactions", asked)
    server.call("/v1/feedback", said)
    return seen
