"""Three changes to the example system, each held against it by the gate.

python examples/gate.py
"""

from rag import HERE, Assistant

import ragvet


class Chatty(Assistant):
    """A worse generator: it pads some answers with a promise that the handbook never makes."""

    def generate(self, question, passages):
        answer = super().generate(question, passages)
        promise = "Your first month is free." if question.isascii() else "첫 달에는 사은품으로 우산을 보내 드립니다."
        return f"{answer} {promise}" if len(question) % 3 == 0 else answer


class Polite(Assistant):
    """A harmless change."""

    def generate(self, question, passages):
        return f"{super().generate(question, passages)}\n\n{'Happy to help!' if question.isascii() else '감사합니다.'}"


def try_changes():
    questions = HERE / "questions.csv"
    baseline = ragvet.evaluate(questions, name="baseline", target=Assistant(), system={"chunk_size": 220})
    changes = {"small_chunks": (Assistant, 25), "chatty": (Chatty, 220), "polite": (Polite, 220)}
    return {
        name: ragvet.gate(
            baseline, ragvet.evaluate(questions, name=name, target=kind(size), system={"chunk_size": size})
        )
        for name, (kind, size) in changes.items()
    }


if __name__ == "__main__":
    for result in try_changes().values():
        print(result, end="\n\n")
