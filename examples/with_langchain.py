"""A LangChain chain, evaluated offline and then traced to a running `ragvet serve`.

pip install langchain-core openinference-instrumentation-langchain opentelemetry-sdk \
    opentelemetry-exporter-otlp-proto-http
python examples/with_langchain.py

The embeddings and the model are LangChain's stand-ins, so that no key is needed. Put your own in their place.
"""

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableParallel, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from openinference.instrumentation import using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor
from tracing import provider

import ragvet

texts = ["Refunds are paid within 5 days.", "Helmets are free."]
retriever = InMemoryVectorStore.from_texts(texts, DeterministicFakeEmbedding(size=8)).as_retriever()
prompt = ChatPromptTemplate.from_template("Answer from these passages.\n{context}\n\n{question}")
model = FakeListChatModel(responses=["Refunds are paid within 7 days."])
chain = RunnableParallel(context=retriever, question=RunnablePassthrough()).assign(
    answer=prompt | model | StrOutputParser()
)

# The chain's reply has `answer`, and its documents under `context`, which ragvet reads as they are.
print(ragvet.evaluate([{"question": "When are refunds paid?"}], target=chain.invoke))

LangChainInstrumentor().instrument(tracer_provider=provider)
with using_attributes(user_id="user-1", metadata={"experiment": "new-prompt", "variant": "control"}):
    chain.invoke("When are refunds paid?")
