"""The judge that runs on this machine: an NLI model, an embedder and a reranker, helped by plain rules."""
