"""Ragas and DeepEval on a file of cases, with the metrics nearest to ragvet's. llm_cost.py runs this.

python llm_peers.py ragas|deepeval FILE
"""

import asyncio
import json
import sys
from pathlib import Path

IN_FLIGHT = 64


def ragas_jobs(cases):
    from openai import AsyncOpenAI
    from ragas.embeddings import OpenAIEmbeddings
    from ragas.llms import llm_factory
    from ragas.metrics import collections as metrics

    client = AsyncOpenAI()
    llm = llm_factory("gpt-4o-mini", client=client)
    needs = [
        (metrics.Faithfulness(llm=llm), "user_input response retrieved_contexts"),
        (metrics.AnswerRelevancy(llm=llm, embeddings=OpenAIEmbeddings(client=client)), "user_input response"),
        (metrics.FactualCorrectness(llm=llm, mode="recall"), "response reference"),
        (metrics.NoiseSensitivity(llm=llm), "user_input response reference retrieved_contexts"),
        (metrics.ContextPrecision(llm=llm), "user_input reference retrieved_contexts"),
        (metrics.ContextRecall(llm=llm), "user_input reference retrieved_contexts"),
    ]
    columns = {
        "user_input": "question",
        "response": "answer",
        "reference": "reference",
        "retrieved_contexts": "contexts",
    }
    for case in cases:
        for metric, names in needs:
            yield metric.ascore(**{name: case[columns[name]] for name in names.split()})


def deepeval_jobs(cases):
    from deepeval import metrics
    from deepeval.test_case import LLMTestCase

    for case in cases:
        test = LLMTestCase(
            input=case["question"],
            actual_output=case["answer"],
            expected_output=case["reference"],
            retrieval_context=case["contexts"],
        )
        for name in (
            "Faithfulness",
            "AnswerRelevancy",
            "ContextualPrecision",
            "ContextualRecall",
            "ContextualRelevancy",
        ):
            yield getattr(metrics, f"{name}Metric")(model="gpt-4o-mini").a_measure(test, _show_indicator=False)


async def main(jobs):
    async def work():
        return [await job for job in jobs]

    print(sum(map(len, await asyncio.gather(*(work() for _ in range(IN_FLIGHT))))), "scores")


if __name__ == "__main__":
    cases = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()]
    asyncio.run(main({"ragas": ragas_jobs, "deepeval": deepeval_jobs}[sys.argv[1]](cases)))
