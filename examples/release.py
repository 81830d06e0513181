"""The whole loop on the example system, with SIMULATED users and reviewers, through a real server and client.

A good release ships, a bad one that passed offline is halted, and one goes through an outage of the judge.

    python examples/release.py            # about three minutes
    python examples/release.py --stay     # and leave the web app up afterwards
"""

import csv
import itertools
import json
import logging
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from pathlib import Path

from rag import HERE, Assistant, answer_all

from ragvet.client import Client

# Simulated users come by the thousand in a second, so no stage has to last an hour.
SETTINGS = """
[live]
per_hour = 600
[release]
stages = [
    { share = 0.05, users = 30, hours = 0 },
    { share = 0.25, users = 200, hours = 0 },
    { share = 0.5, users = 100, hours = 0 },
]
[service]
window_seconds = 10
"""
QUESTIONS = [case["question"] for case in answer_all(Assistant())]
NO_JUDGE = {"RAGVET_MODELS": "missing"}
chance, users = random.Random(0), itertools.count()


class Courteous(Assistant):
    """A harmless change: it signs off some answers."""

    def __init__(self, phrase):
        super().__init__()
        self.phrase = phrase

    def generate(self, question, passages):
        answer = super().generate(question, passages)
        return f"{answer}\n\n{self.phrase}" if question.isascii() and len(question) % 2 else answer


class Strict(Assistant):
    """It declines whatever lacks a question mark. The eval set's questions have one; users often leave it out."""

    def generate(self, question, passages):
        if question[-1] not in "?.!":
            return "Sorry, I could not find that in the handbook."
        return super().generate(question, passages)


def ragvet(*arguments, env=None):
    command = [sys.executable, "-m", "ragvet", *map(str, arguments), "--json"]
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, encoding="utf-8")
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def evaluate(name, assistant, env=None):
    Path("answers.jsonl").write_text("".join(json.dumps(case) + "\n" for case in answer_all(assistant)))
    ragvet(
        "eval",
        "answers.jsonl",
        "--name",
        name,
        "--setting",
        f"prompt={name}",
        "--corpus",
        HERE / "corpus.jsonl",
        env=env,
    )


@contextmanager
def server(port, env=None):
    command = [sys.executable, "-m", "ragvet", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | (env or {}), stderr=subprocess.DEVNULL) as process:
        try:
            with Client(f"http://127.0.0.1:{port}") as client:
                if not client.ready(60):
                    raise SystemExit("The server did not start.")
                yield client
        finally:
            process.terminate()


def simulate_user(client, release, systems):
    """One who asks once, and rates the answer: mostly up if it is one, and mostly down if it is a refusal."""
    user, question = f"simulated-{next(users)}", chance.choice(QUESTIONS)
    question = question.rstrip("?") if chance.random() < 0.5 else question
    variant = client.assign(release, user)
    try:
        reply = systems[variant](question)
    except TimeoutError as error:
        reply = {"error": str(error)}
    fields = {"user_id": user, "experiment": release, "variant": variant, "tags": ["simulated"]}
    interaction = client.log(question=question, **fields, **reply)
    helped = "answer" in reply and not reply["answer"].startswith(("Sorry", "정보를"))
    client.feedback(interaction, thumbs="up" if chance.random() < (0.85 if helped else 0.1) else "down")


def play(client, release, candidate, until=lambda status: False):
    """Send simulated users until the release ends, or until it gets to where the story goes on."""
    systems = {"control": Assistant(), "candidate": candidate}
    while (status := ragvet("release", "status", release))["state"] == "canary" and not until(status):
        for _ in range(400):
            simulate_user(client, release, systems)
        client.flush(60)
        time.sleep(1)  # Clients learn of a new share within two seconds.


def review(release):
    """A simulated reviewer, who passes every case. A real one would read them."""
    ragvet("release", "review", release, "--out", "review.csv")
    with Path("review.csv").open(encoding="utf-8-sig", newline="") as sheet:
        labels = [{"id": row["id"], "relevant": True, "labeller": "simulated"} for row in csv.DictReader(sheet)]
    Path("reviewed.json").write_text(json.dumps(labels))
    ragvet("release", "review", release, "--add", "reviewed.json")


def tell(release):
    for step in ragvet("release", "history", release):
        print(f"  {step['event']:<10} {step['share']:>4.0%}  {step['reasons'][0]}", flush=True)


def main(stay):
    Path("ragvet.toml").write_text(SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    print("All users and reviewers here are simulated.\nEvaluating the baseline and the candidates.", flush=True)
    good, bad, late = Courteous("Happy to help!"), Strict(), Courteous("Thank you!")
    for name, assistant in (("baseline", Assistant()), ("courteous", good), ("strict", bad)):
        evaluate(name, assistant)
    evaluate("thankful", late, NO_JUDGE)

    with server(port) as client:
        for story, name, candidate in (("A good change", "courteous", good), ("A bad one", "strict", bad)):
            print(f"\n{story}, with simulated users:", flush=True)
            ragvet("release", "start", name, "baseline", name)
            play(client, name, candidate)
            tell(name)

    print("\nAn outage of the judge, with simulated users and a simulated reviewer:", flush=True)
    ragvet("release", "start", "thankful", "baseline", "thankful")
    review("thankful")
    with server(port, NO_JUDGE) as client:
        play(client, "thankful", late, lambda status: status["share"] == 0.25 and len(status["waiting"]) == 1)
    with server(port) as client:
        while (status := ragvet("release", "status", "thankful"))["state"] == "canary" and status["share"] == 0.25:
            time.sleep(2)
        play(client, "thankful", late)
        tell("thankful")
        if stay:
            input(f"\nThe web app is at http://127.0.0.1:{port}. Press Enter to stop it.")


if __name__ == "__main__":
    os.environ.pop("RAGVET_DB", None)  # Simulated traffic must not reach a real store.
    for variable in ("RAGVET_WEBHOOK_URL", "RAGVET_SLACK_URL", "RAGVET_JUDGE", "RAGVET_TOKEN"):
        os.environ.pop(variable, None)
    logging.getLogger("ragvet").setLevel(logging.ERROR)  # The client would say so each time that the server restarts.
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main("--stay" in sys.argv)
