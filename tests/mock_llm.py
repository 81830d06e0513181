"""An OpenAI-compatible server on loopback. It judges by quotation: a sentence is supported if a passage holds it."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def holders(text, passages):
    return [int(number) for number, passage in passages.items() if text.strip(" .") in passage]


def sources(data):
    passages, given = data["passages"], data["key_points"]
    useful = {n: text for n, text in passages.items() if "Unrelated" not in text}
    written = {"1": next(iter(useful.values())).partition(". ")[0]} if useful else {}
    return {
        "needs_retrieval": data["question"] != "Thanks!",
        "passages": [{"n": int(n), "relevant": n in useful} for n in passages],
        "points": [
            {"n": int(n), "text": "" if given else text, "quote": "", "passages": holders(text, passages)}
            for n, text in (given or written).items()
        ],
        "suffice": bool(useful) and "CEO" not in data["question"],
    }


def grounding(data):
    def claims(sentence):
        if sentence.startswith(("Happy", "Sorry", "정보를")):
            return []
        found = [(part, holders(part, data["passages"])) for part in sentence.split(" and ")]
        return [
            {"claim": p, "quote": "", "passages": h, "verdict": "supported" if h else "unsupported"} for p, h in found
        ]

    entries = [{"n": int(n), "claims": claims(sentence)} for n, sentence in data["sentences"].items()]
    return {"sentences": entries, "declines": data["sentences"]["1"].startswith(("Sorry", "정보를"))}


def coverage(data):
    off_topic = [int(n) for n, sentence in data["sentences"].items() if "Unrelated" in sentence]
    points = [
        {"n": int(n), "quote": "", "verdict": "full" if holders(text, data["sentences"]) else "missing"}
        for n, text in data["key_points"].items()
    ]
    return {
        "points": points,
        "wrong": [],
        "off_topic": off_topic,
        "addresses_question": len(off_topic) < len(data["sentences"]),
    }


def draft(data):
    evidence = [passage.partition(". ")[0] for passage in data["passages"].values()]
    if data["style"] == "unanswerable":
        return {"evidence": [], "question": f"Who is the CEO behind {evidence[0]}?", "reference": ""}
    return {"evidence": evidence, "question": f"Is it so that {evidence[0]}?", "reference": ". ".join(evidence)}


JUDGES = {
    "sources": sources,
    "grounding": grounding,
    "coverage": coverage,
    "draft": draft,
    "reverse": lambda data: {"questions": [f"{word} {data['answer'][:40]}?" for word in ("Why", "How", "When")]},
    "criteria": lambda data: {
        "criteria": [{"n": int(n), "reason": "It is so.", "met": "sue" not in data["answer"]} for n in data["criteria"]]
    },
    "preference": lambda data: {
        "reason": "",
        "winner": "first" if len(data["first"]) < len(data["second"]) else "second",
    },
}
OPENINGS = {
    "Judge what the": "sources",
    "Check the answer": "grounding",
    "Judge how": "coverage",
    "Write three": "reverse",
}


def completion(content, finish_reason="stop", **usage):
    text = content if isinstance(content, str | None) else json.dumps(content)
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100} | usage}


def error(status, message="No.", headers=None, **details):
    return status, {"error": {"message": message, **details}}, headers or {}


class Request:
    def __init__(self, path, headers, body):
        self.path, self.headers, self.body = path, headers, body
        messages = body.get("messages", [])
        named = body.get("response_format", {}).get("json_schema", {}).get("name")
        self.kind = named or next(
            (k for text, k in OPENINGS.items() if messages and text in messages[0]["content"]), None
        )
        self.data = json.loads(messages[1]["content"]) if self.kind in JUDGES else None

    @property
    def verdict(self):
        """What a sound judge would say."""
        return JUDGES[self.kind](self.data)


class MockLlm(ThreadingHTTPServer):
    """`fault` may return a reply to send in place of the sound one."""

    request_queue_size = 256
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.fault = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def kinds(self):
        return sorted(request.kind for request in self.requests if request.kind)

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = Request(self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.requests.append(request)
        reply = self.server.fault(request)
        if reply is None and "input" in request.body:
            vectors = [[1, zlib.crc32(text.encode()) % 100 / 100] for text in request.body["input"]]
            reply = 200, {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}
        status, body, *headers = reply or completion(request.verdict if request.kind else "OK")
        payload = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(payload),
            **dict(*headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
