"""A LlamaIndex query engine, evaluated offline and then traced to a running `ragvet serve`.

pip install llama-index-core openinference-instrumentation-llama-index opentelemetry-sdk \
    opentelemetry-exporter-otlp-proto-http
python examples/with_llamaindex.py

The embeddings and the model are LlamaIndex's stand-ins, so that no key is needed. Put your own in their place.
"""

from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from openinference.instrumentation import using_attributes
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from tracing import provider

import ragvet

documents = [Document(text="Refunds are paid within 5 days."), Document(text="Helmets are free.")]
index = VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=8))
engine = index.as_query_engine(llm=MockLLM(max_tokens=3))


def answer(question):
    response = engine.query(question)
    passages = [{"id": n.node_id, "text": n.text, "doc_id": n.node.ref_doc_id} for n in response.source_nodes]
    return {"answer": str(response), "contexts": passages}


print(ragvet.evaluate([{"question": "When are refunds paid?"}], target=answer))

LlamaIndexInstrumentor().instrument(tracer_provider=provider)
with using_attributes(user_id="user-1", metadata={"experiment": "new-prompt", "variant": "control"}):
    engine.query("When are refunds paid?")
