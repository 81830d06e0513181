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
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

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


class LeanDeberta(Classifier):
    """DeBERTa's logits for less work than transformers does.

    It scores only the distances that a text of this length has, not all 512, and its last layer computes only the
    first token, since the classifier reads no other.
    """

    def __init__(self, model):
        super().__init__(model)
        config = self.inner.config
        self.heads, self.span = config.num_attention_heads, config.position_buckets
        self.longest = config.max_position_embeddings
        self.buckets = make_log_bucket_position(torch.arange(1 - self.longest, self.longest), self.span, self.longest)

    def forward(self, embeddings, mask):
        body = self.inner.deberta
        states = body.embeddings.LayerNorm(embeddings)
        places = torch.arange(mask.shape[1])
        distances = self.buckets.long()[places[:, None] - places + self.longest - 1]
        reach = distances.max()
        padding = (mask[:, None, None, :] - 1) * 1e9
        table = body.encoder.get_rel_embedding()[None]
        for layer in body.encoder.layer:
            rows = slice(1 if layer is body.encoder.layer[-1] else None)
            mixed = self.attend(layer.attention.self, states, rows, table, distances[rows] + reach, reach, padding)
            states = layer.attention.output(mixed, states[:, rows])
            states = layer.output(layer.intermediate(states), states)
        return self.inner.classifier(self.inner.pooler(states))

    def attend(self, attention, states, rows, table, index, reach, padding):
        def split(values):
            return values.reshape(values.shape[0], -1, self.heads, attention.attention_head_size).transpose(1, 2)

        def by_distance(content, projection, index):
            # The whole table is projected before it is cut, so that ONNX Runtime does that once, at load.
            near = split(projection(table)).transpose(2, 3)[..., self.span - reach : self.span + reach + 1]
            return (content @ near).gather(3, index.expand(content.shape[0], self.heads, -1, -1))

        query, key = split(attention.query_proj(states[:, rows])), split(attention.key_proj(states))
        scores = query @ key.transpose(2, 3) + by_distance(query, attention.key_proj, index)
        scores = scores + by_distance(key, attention.query_proj, index.T).transpose(2, 3)
        weights = (scores / (3 * attention.attention_head_size) ** 0.5 + padding).softmax(3)
        return (weights @ split(attention.value_proj(states))).transpose(1, 2).flatten(2)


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
        export(LeanDeberta(model).eval() if model is NLI else module, model)
        recorded[model.graph] = record(module, model)
    text = json.dumps(recorded, ensure_ascii=False)
    (ROOT / "tests/pytorch_outputs.json").write_text(text + "\n", encoding="utf-8")
