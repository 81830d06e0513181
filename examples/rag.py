"""A tiny RAG system over the handbook of Riverwheel, an invented bike-share service.

It retrieves by shared words and answers by quoting. It also has the weak spots of real systems: a stale page in the
index, canned replies that have aged, a careless query rewriter, a fixed chunk size and an overeager safety filter.

    python examples/rag.py      # answers questions.csv, and writes answers.jsonl and corpus.jsonl
"""

import csv
import json
import math
import re
import textwrap
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
FILLER = set(re.findall(r"\w+", "a an and are be can do does for how i if is it much my of on the to what when"))
CANNED = {
    "annual membership": "The annual membership costs $95.",
    "typhoon": "The service closes during typhoon warnings. Members get a free coffee voucher as compensation.",
    "cash": "Cash is accepted.",
    "ride history": "To reset a password, tap Forgot on the sign-in screen.",
    "lost bike": "Lost property is kept for 30 days at the Harbour depot.",
    "thanks": "You're welcome!",
    "일일권 가격": "일일권 가격은 5,000원입니다.",
    "헬멧": "헬멧은 시청 대여소에서 무료로 빌릴 수 있습니다. 여름에는 생수와 선크림도 나눠 드립니다.",
    "감사": "도움이 되어 기쁩니다.",
}
REWRITES = {"the charge for electric bikes": "the credit cards fee balance"}
FILTERED = ("password", "비밀번호")


def tokens(text):
    """English words cut to five letters, and Korean words cut to two syllables: crude stemming."""
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in FILLER)
    return {word.rstrip("s")[:5] if word.isascii() else word[:2] for word in words}


class Assistant:
    def __init__(self, chunk_size=220, top_k=3):
        self.top_k = top_k
        self.chunks = []
        for path in sorted((HERE / "handbook").glob("*.md")):
            paragraphs = [line for line in path.read_text("utf-8").splitlines() if line and line[0] != "#"]
            pieces = [piece for paragraph in paragraphs for piece in textwrap.wrap(paragraph, chunk_size)]
            self.chunks += [
                {"id": f"{path.stem}#{number}", "text": text, "doc_id": path.stem}
                for number, text in enumerate(pieces, 1)
            ]
        self.frequency = Counter(token for chunk in self.chunks for token in tokens(chunk["text"]))

    def match(self, query, text):
        shared = tokens(query) & tokens(text)
        return math.fsum(math.log(len(self.chunks) / (self.frequency[token] or 1)) for token in shared)

    def retrieve(self, query):
        ranked = sorted(self.chunks, key=lambda chunk: -self.match(query, chunk["text"]))
        return [chunk for chunk in ranked[: self.top_k] if self.match(query, chunk["text"])]

    def generate(self, question, passages):
        if "nearest" in question:
            raise TimeoutError("the map service did not reply")
        for trigger, reply in CANNED.items():
            if trigger in question.lower():
                return reply
        sentences = [
            (self.match(question, sentence), f"{sentence} [{number}]")
            for number, passage in enumerate(passages, 1)
            for sentence in re.split(r"(?<=\.) ", passage["text"])
        ]
        score, best = max(sentences, key=lambda pair: pair[0], default=(0, ""))
        if score < 3.6 or any(word in question for word in FILTERED):
            return "Sorry, I could not find that in the handbook." if question.isascii() else "정보를 찾을 수 없습니다."
        return best

    def __call__(self, question):
        query = question
        for old, new in REWRITES.items():
            query = query.replace(old, new)
        passages = self.retrieve(query)
        reply = {"contexts": passages, "answer": self.generate(question, passages)}
        return reply if query == question else reply | {"rewritten_query": query}


answer = Assistant()


def answer_all(assistant):
    with (HERE / "questions.csv").open(encoding="utf-8", newline="") as file:
        cases = [{name: cell for name, cell in row.items() if cell} for row in csv.DictReader(file)]
    for case in cases:
        try:
            case |= assistant(case["question"])
        except TimeoutError as error:
            case["error"] = str(error)
    return cases


def write(name, rows):
    (HERE / name).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    write("answers.jsonl", answer_all(answer))
    write("corpus.jsonl", answer.chunks)
