"""A BM25 pipeline over KorQuAD and CLAPNQ, broken in one known way for each question.

The generator stands in for an LLM: it gives the sentences that people marked as the answer or, for half of CLAPNQ,
the answer that a person wrote. Each paragraph serves one question, so that faults do not meet.
"""

import gzip
import json
import random
import re
from itertools import cycle

from data import DATA, half, rows

from ragvet.cases.corpus import Chunk
from ragvet.cases.sentences import sentence_spans, split_sentences
from ragvet.retrieval.search import Index

TOP_K = 3
RETRIEVAL_FAULTS = ("not_indexed", "chunking", "query_rewrite", "ranking")
FAULTS = (*RETRIEVAL_FAULTS, "pass", "unfaithful", "irrelevant", "incorrect", "incomplete", "pass")
REFUSALS = {"clapnq": "I could not find the answer in the documents.", "korquad": "문서에서 답을 찾을 수 없습니다."}


def korquad(split):
    articles = json.loads(gzip.decompress((DATA / "korquad/KorQuAD_v1.0_dev.json.gz").read_bytes()))["data"]
    paragraphs = []
    for article in half([article | {"group": article["title"]} for article in articles], split):
        for paragraph in article["paragraphs"]:
            text, questions = paragraph["context"], []
            for item in paragraph["qas"]:
                span, at = item["answers"][0]["text"], item["answers"][0]["answer_start"]
                holders = [text[s:e] for s, e in sentence_spans(text) if s <= at and at + len(span) <= e]
                if holders:
                    questions.append(
                        {"question": item["question"], "reference": span, "evidence": holders, "answer": holders[0]}
                    )
            paragraphs.append({"doc": article["title"], "text": text, "questions": questions})
    return paragraphs


def clapnq(split):
    asked = {row["doc_id"]: row for row in rows("clapnq/queries") if row["relevant_ids"]}
    paragraphs = []
    for number, row in enumerate(half([row | {"group": row["title"]} for row in rows("clapnq/corpus")], split)):
        questions = []
        if item := asked.get(row["id"]):
            evidence = [s for s in item["human"]["selected_sentences"] if s in row["text"]]
            answer = item["reference"] if number % 2 else " ".join(evidence)
            if evidence:
                questions = [
                    {
                        "question": item["question"],
                        "reference": item["reference"],
                        "evidence": evidence,
                        "answer": answer,
                    }
                ]
        paragraphs.append({"doc": row["title"], "text": row["text"], "questions": questions})
    return paragraphs


def plant(source, split, count):
    """Cases, each with its `fault` and the index of its `gold` passage if that was retrieved, and their corpus."""
    chance = random.Random(0)
    paragraphs = {"korquad": korquad, "clapnq": clapnq}[source](split)
    for number, paragraph in enumerate(paragraphs):
        paragraph["chunks"] = [Chunk(str(number), paragraph["text"], paragraph["doc"])]
    pool = [paragraph for paragraph in paragraphs if paragraph["questions"]]
    chance.shuffle(pool)

    plans, unused = [], list(pool)
    for fault, _ in zip(cycle(FAULTS), range(count)):
        if paragraph := next((p for p in unused if _suits(fault, p["questions"][0])), None):
            unused.remove(paragraph)
            plans.append((fault, paragraph, _break_index(fault, paragraph)))
    corpus = [chunk for paragraph in paragraphs for chunk in paragraph["chunks"]]
    index = Index([chunk.text for chunk in corpus])

    def retrieve(query):
        return [corpus[position] for position in index.search(query, 20)]

    # Second questions and foreign sentences come from paragraphs whose chunks are intact.
    intact = unused + [
        paragraph for fault, paragraph, _ in plans if fault not in ("not_indexed", "chunking", "incorrect")
    ]
    cases = []
    for number, (fault, paragraph, item) in enumerate(plans):
        other = chance.choice([p for p in intact if p["doc"] != paragraph["doc"]])
        if case := _run(fault, item, paragraph, other, retrieve, REFUSALS[source], chance):
            cases.append(case | {"id": f"{source}-{number}", "group": paragraph["doc"], "fault": fault})
    return cases, [{"id": chunk.id, "text": chunk.text, "doc_id": chunk.doc_id} for chunk in corpus]


def _suits(fault, item):
    if fault == "chunking":
        return len(item["evidence"]) == 1 and len(item["evidence"][0].split()) >= 8
    if fault == "incorrect":
        number = re.search(r"\d+", item["reference"])
        return bool(number) and all(number[0] in text for text in (item["answer"], " ".join(item["evidence"])))
    return True


def _break_index(fault, paragraph):
    item, [chunk] = dict(paragraph["questions"][0]), paragraph["chunks"]
    if fault == "not_indexed":
        paragraph["chunks"] = []
    elif fault == "chunking":
        cut = chunk.text.index(" ", chunk.text.index(item["evidence"][0]) + len(item["evidence"][0]) * 2 // 5)
        halves = chunk.text[:cut], chunk.text[cut + 1 :]
        paragraph["chunks"] = [Chunk(f"{chunk.id}-{n}", text, chunk.doc_id) for n, text in enumerate(halves)]
    elif fault == "incorrect":
        number = re.search(r"\d+", item["reference"])[0]
        stale = str(int(number) + 3)
        paragraph["chunks"] = [Chunk(chunk.id, chunk.text.replace(number, stale), chunk.doc_id)]
        item["answer"] = item["answer"].replace(number, stale)
        item["evidence"] = [sentence.replace(number, stale) for sentence in item["evidence"]]
    return item


def _run(fault, item, paragraph, other, retrieve, refusal, chance):
    own, second = paragraph["chunks"], other["questions"][0]
    found = retrieve(item["question"])
    if (
        fault in ("query_rewrite", "pass", "unfaithful", "irrelevant", "incorrect", "incomplete")
        and own[0] not in found[:TOP_K]
    ):
        return None  # The pipeline missed by itself, which would be a second fault.
    case = dict(item)
    if fault == "query_rewrite":
        case["rewritten_query"] = second["question"]
        found = retrieve(second["question"])
    elif fault == "ranking" and chance.random() < 0.5:
        case["rewritten_query"] = item["question"].rstrip("?") + " ?"  # A harmless rewrite must not get the blame.
    # A cut sentence comes back at most in part: the half without the answer.
    lacking = [chunk for chunk in own if item["reference"] not in chunk.text][:1] if fault == "chunking" else []
    passages = [c for c in found if fault not in RETRIEVAL_FAULTS or c not in own or c in lacking][:TOP_K]
    strays = [s for chunk in passages if chunk not in own for s in split_sentences(chunk.text) if len(s) > 40]
    if not strays:
        return None

    if fault in RETRIEVAL_FAULTS or fault == "irrelevant":
        case["answer"] = refusal if chance.random() < 0.4 else chance.choice(strays)
    elif fault == "unfaithful":
        number = re.search(r"\d+", case["answer"])
        if number and chance.random() < 0.7:
            case["answer"] = case["answer"].replace(number[0], str(int(number[0]) + 3), 1)
        elif other["chunks"][0] not in passages:
            case["answer"] += " " + second["evidence"][0]
        else:
            return None
    elif fault == "incomplete" or (fault == "pass" and chance.random() < 0.3):
        passages = [*passages[:-1], own[0]] if own[0] not in passages[:-1] else passages
        passages = list(dict.fromkeys([*passages, other["chunks"][0]]))
        case["question"] = f"{item['question'].rstrip('?')}? {second['question'].rstrip('?')}?"
        case["evidence"] = item["evidence"] + second["evidence"]
        case["reference"] = "\n\n".join(
            p["reference"] if " " in p["reference"][20:] else p["answer"] for p in (item, second)
        )
        case["answer"] += "" if fault == "incomplete" else "\n\n" + second["answer"]
    contexts = [{"id": chunk.id, "text": chunk.text, "doc_id": chunk.doc_id} for chunk in passages]
    return case | {
        "contexts": contexts,
        "gold": [n for n, chunk in enumerate(passages) if chunk in (*own, *other["chunks"])],
    }


def neighbours(source, split):
    """Each question with its own answer, and with the answer to another question on the same article."""
    by_article = {}
    for paragraph in {"korquad": korquad, "clapnq": clapnq}[source](split):
        for item in paragraph["questions"]:
            by_article.setdefault(paragraph["doc"], []).append(item)
    chance = random.Random(0)
    return [
        (article, item, chance.choice(others))
        for article, items in by_article.items()
        for item in items
        if (others := [other for other in items if other["answer"] != item["answer"]])
    ]
