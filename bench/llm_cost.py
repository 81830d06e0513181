"""Calls, prompt size, time and CPU with an LLM judge, beside Ragas and DeepEval, against one loopback mock.

    python bench/llm_cost.py [--ragas PYTHON] [--deepeval PYTHON] [--cases 200]

A case has five passages of 120 words, an answer of five sentences and a reference of three. The mock takes 200 ms
a call, and also serves the embeddings.
"""

import argparse
import json
import os
import random
import tempfile
import time
from pathlib import Path

from data import HERE
from servers import MockLlm, completion
from timing import RAGVET, run_once

LATENCY = 0.2
WORDS = "the a of to and in is for with on service account payment refund station member request policy order support"
FIVE = [f"Statement number {n} of the text." for n in range(5)]
VERDICTS = [{"statement": text, "reason": "It is stated.", "verdict": 1, "attributed": 1} for text in FIVE]
RAGAS_REPLIES = {
    "StatementFaithfulnessAnswer": {"statements": VERDICTS},
    "StatementGeneratorOutput": {"statements": FIVE},
    "ClaimDecompositionOutput": {"claims": FIVE},
    "AnswerRelevanceOutput": {"question": "What is the policy?", "noncommittal": 0},
    "ContextPrecisionOutput": {"reason": "It is useful.", "verdict": 1},
    "ContextRecallOutput": {"classifications": VERDICTS},
}


def make_cases(count, answer_seed=0):
    def text(chance, sentences):
        return " ".join(" ".join(chance.choices(WORDS.split(), k=15)).capitalize() + "." for _ in range(sentences))

    chance, answers = random.Random("cases"), random.Random(answer_seed)
    return [
        {
            "question": text(chance, 1),
            "contexts": [text(chance, 8) for _ in range(5)],
            "reference": text(chance, 3),
            "answer": text(answers, 5),
        }
        for _ in range(count)
    ]


def instance(node, root):
    """A value that fits a JSON schema."""
    if "$ref" in node or "anyOf" in node:
        return instance(root["$defs"][node["$ref"].split("/")[-1]] if "$ref" in node else node["anyOf"][0], root)
    if node["type"] == "object":
        return {name: instance(field, root) for name, field in node["properties"].items()}
    return [instance(node["items"], root)] * 5 if node["type"] == "array" else node.get("enum", FIVE)[0]


def reply(request):
    request.arrived = time.monotonic()
    time.sleep(LATENCY)
    if request.data or "input" in request.body:
        return None
    if request.kind:
        schema = request.body["response_format"]["json_schema"]["schema"]
        content = instance(schema, schema)
    else:
        content = next(found for title, found in RAGAS_REPLIES.items() if title in str(request.body["messages"]))
    status, body = completion(content, total_tokens=1100)
    return status, body | {"id": "x", "object": "chat.completion", "created": 0, "model": "gpt-4o-mini"}


def measure(server, command, cases, folder):
    Path(folder, "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    server.requests.clear()
    settings = {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "sk-mock",
        "RAGAS_DO_NOT_TRACK": "true",
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    }
    return run_once([*command, "cases.jsonl"], cwd=folder, env=os.environ | settings)


def prompt_size(request):
    schema = request.body.get("response_format", {}).get("json_schema")
    contents = (message["content"] for message in request.body["messages"])
    return sum(len(c if isinstance(c, str) else c[0]["text"]) for c in contents) + (
        len(json.dumps(schema)) if schema else 0
    )


def round_trips(arrivals):
    """The longest chain of calls in which each began after the one before had ended."""
    count, free = 0, 0
    for arrived in sorted(arrivals):
        if arrived >= free:
            count, free = count + 1, arrived + LATENCY
    return count


def main(options):
    server = MockLlm()
    server.fault = reply
    commands = {"ragvet": [RAGVET, "eval", "--judge", "openai:gpt-4o-mini", "--json"]}
    commands |= {
        name: [python, HERE / "llm_peers.py", name] for name in ("ragas", "deepeval") if (python := vars(options)[name])
    }
    costs = {}
    for name, command in commands.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "ragvet.toml").write_text('[judges."openai:gpt-4o-mini"]\nembeddings = "mock"')
            cost = costs[name] = measure(server, command, make_cases(options.cases), folder)
            chats = [request for request in server.requests if "messages" in request.body]
            size = sum(map(prompt_size, chats)) / options.cases
            print(
                f"{name}: {len(chats) / options.cases:.1f} chat calls and {size:,.0f} characters a case;",
                f"{cost.seconds:.1f} s, {cost.cpu:.1f} s of CPU",
                flush=True,
            )
            if name == "ragvet":
                measure(server, command, make_cases(options.cases), folder)
                print(f"  a repeat: {len(server.requests)} calls")
                measure(server, command, make_cases(options.cases, answer_seed=1), folder)
                print(f"  new answers: {server.kinds().count('sources')} sources calls")
                measure(server, command, [make_cases(options.cases + 1, 2)[-1] | {"reference": None}], folder)
                waves = round_trips([request.arrived for request in server.requests])
                print(f"  one case with no reference: {waves} sequential round trips")
    ours = costs.pop("ragvet")
    if costs:
        peer = min(costs.values())
        print(
            f"{peer.seconds / ours.seconds:.1f}x the faster peer (target 8),",
            f"with {ours.cpu / peer.cpu:.0%} of its CPU (target 20%)",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ragas")
    parser.add_argument("--deepeval")
    parser.add_argument("--cases", type=int, default=200)
    main(parser.parse_args())
