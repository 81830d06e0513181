"""Faithfulness, beside the same NLI model under transformers reading all passages for each sentence.

    python bench/throughput.py PYTHON_WITH_TRANSFORMERS [ANSWERS]

Both sides use every core, and neither's time includes loading its models.
"""

import json
import subprocess
import sys
import tempfile
import time

import judging
from data import rows, sample
from sklearn.metrics import roc_auc_score

from ragvet.cases.sentences import split_sentences
from ragvet.models.catalog import NLI
from ragvet.models.local import LocalModels

PEER = f"""
import json, sys, time, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
name = {{"pretrained_model_name_or_path": {NLI.repository!r}, "revision": {NLI.revision!r}}}
tokenizer = AutoTokenizer.from_pretrained(**name)
model = AutoModelForSequenceClassification.from_pretrained(**name, dtype=torch.float32).eval()

def support(passages, sentence):
    windows = tokenizer(passages, sentence, truncation="only_first", max_length=512, return_overflowing_tokens=True)
    with torch.inference_mode():
        return max(model(torch.tensor([ids])).logits.softmax(-1)[0, 0].item() for ids in windows["input_ids"])

cases, start = json.load(sys.stdin), time.perf_counter()
supports = [[support(passages, sentence) for sentence in sentences] for passages, sentences in cases]
print(json.dumps([time.perf_counter() - start, supports]))
"""

if __name__ == "__main__":
    # One answer for each source, so that nothing computed for one could serve another.
    data = list({row["group"]: row for row in sample(rows("ragtruth/report"), None)}.values())
    data = data[: int(sys.argv[2]) if sys.argv[2:] else 40]
    passed = [row["human"]["faithful"] for row in data]

    LocalModels(None).infer([("warm", "up")]), LocalModels(None).embed(["warm up"])
    with tempfile.TemporaryDirectory() as folder:
        judging.STORE, start = f"sqlite:///{folder}/empty.db", time.perf_counter()
        ours = [scores["p_faithful"] for _, scores in judging.judge_rows(data, {"grounding"})]
        seconds = time.perf_counter() - start

    cases = json.dumps([(" ".join(row["contexts"]), split_sentences(row["answer"])) for row in data])
    peer_seconds, supports = json.loads(subprocess.check_output([sys.argv[1], "-c", PEER], input=cases, text=True))
    peer = max(roc_auc_score(passed, [pool(s) for s in supports]) for pool in (min, lambda s: sum(s) / len(s)))
    print(
        f"{len(data)} answers: {seconds:.1f} s against {peer_seconds:.1f} s, {peer_seconds / seconds:.1f}x (target 10)"
    )
    print(f"AUROC {roc_auc_score(passed, [1 if p is None else p for p in ours]):.3f} against {peer:.3f}")
