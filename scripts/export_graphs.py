"""Export each local model as an ONNX graph without weights, and record PyTorch's outputs for the tests.

The hub serves these models as safetensors only. ragvet ships their graphs and hands the hub's tensors to
ONNX Runtime at load time, so users need no PyTorch. Run this after changing a model in the catalog, in an
environment of its own:

    pip install torch transformers onnx && PYTHONPATH=src python scripts/export_graphs.py
"""

import io
import json
from pathlib import Path

import onnx
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from ragvet.models.catalog import EMBEDDER, NLI, RERANKER

ROOT = Path(__file__).parent.parent
GRAPHS = ROOT / "src/ragvet/models/graphs"


class Classifier(torch.nn.Module):
    loader = AutoModelForSequenceClassification

    def __init__(self, model):
        super().__init__()
        self.inner = self.loader.from_pretrained(
            model.repository, revision=model.revision, dtype=torch.float32, attn_implementation="eager"
        )

    def forward(self, embeddings, mask):
        return self.inner(inputs_embeds=embeddings, attention_mask=mask).logits


class MeanPooler(Classifier):
    loader = AutoModel

    def forward(self, embeddings, mask):
        states = self.inner(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask.unsqueeze(-1)).sum(1), dim=1)


def inputs(module, model, texts):
    tokenizer = AutoTokenizer.from_pretrained(model.repository, revision=model.revision)
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    return module.inner.get_input_embeddings()(batch["input_ids"]).detach(), batch["attention_mask"]


def export(module, model):
    buffer = io.BytesIO()
    example = inputs(module, model, ["A short text.", "A text that is a little longer."])
    axes = {0: "batch", 1: "tokens"}
    torch.onnx.export(
        module,
        example,
        buffer,
        input_names=["embeddings", "mask"],
        output_names=["output"],
        dynamic_axes={"embeddings": axes, "mask": axes, "output": {0: "batch"}},
        opset_version=17,
        dynamo=False,
        do_constant_folding=False,
    )
    exported = onnx.load_from_string(buffer.getvalue())
    graph = exported.graph
    graph.output[0].type.tensor_type.shape.dim[1].dim_value = module(*example).shape[1]
    for node in graph.node:
        node.name = node.doc_string = ""
        node.input[:] = [name.removeprefix("inner.") for name in node.input]
    for tensor in graph.initializer:
        tensor.name = tensor.name.removeprefix("inner.")
        onnx.external_data_helper.set_external_data(tensor, "weights")
        tensor.ClearField("raw_data")
    (GRAPHS / f"{model.graph}.onnx").write_bytes(exported.SerializeToString())
    (GRAPHS / f"{model.graph}.txt").write_text("".join(f"{t.name}\n" for t in graph.initializer))


def record(module, model):
    texts = [
        "환불은 14일 안에 신청합니다.",
        "Refunds take five days.",
        "It rains. " * 100,
        "Refunds take time.",
    ]
    if model is not EMBEDDER:
        texts = [(text, "환불에는 닷새가 걸린다.") for text in texts]
    outputs = module(*inputs(module, model, texts))[:, :8].tolist()
    return {"inputs": texts, "outputs": [[round(value, 5) for value in row] for row in outputs]}


if __name__ == "__main__":
    recorded = {}
    for model, kind in [(NLI, Classifier), (EMBEDDER, MeanPooler), (RERANKER, Classifier)]:
        module = kind(model).eval()
        export(module, model)
        recorded[model.graph] = record(module, model)
    text = json.dumps(recorded, ensure_ascii=False)
    (ROOT / "tests/pytorch_outputs.json").write_text(text + "\n", encoding="utf-8")
