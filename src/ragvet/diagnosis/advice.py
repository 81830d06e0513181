"""What to do about each cause, in the order of the tree."""

from ragvet.diagnosis.tree import Cause

NEXT_STEPS = {
    Cause("target_error"): "The system crashed, timed out or sent nothing. Read these cases' errors.",
    Cause("unfaithful", "should_decline"): "Tell the generator to say so when the passages do not answer.",
    Cause("retrieval_miss", "not_indexed"): "The corpus lacks it. Add the documents, or repair their parsing.",
    Cause("retrieval_miss", "chunking"): "A boundary cuts the evidence. Use larger chunks, or overlap them.",
    Cause("retrieval_miss", "query_rewrite"): "The rewrite loses it. Search with the original question as well.",
    Cause("retrieval_miss", "ranking"): "It is indexed and not returned. Try hybrid search, a reranker or a larger k.",
    Cause("retrieval_miss", "unknown"): "The passages lack something. To learn why, give --corpus and a reference.",
    Cause("undiagnosed", "review"): "The panel is tied. Label these cases, with `ragvet labels next`.",
    Cause("undiagnosed", "judge_failed"): "Run the same command again; only what is missing is judged.",
    Cause("undiagnosed", "no_retrieval_data"): "Give the retrieved passages' text, as contexts.",
    Cause("irrelevant", "refused"): "No retrieval miss was found. Loosen the prompt's rule for declining.",
    Cause("unfaithful", "contradicted"): "The generator misreads passages. Ask it to quote, or use a stronger one.",
    Cause("unfaithful", "unsupported"): "The generator adds facts. Hold it to the passages, and require citations.",
    Cause("irrelevant", "distracted"): "Irrelevant passages lead it astray. Rerank, or pass fewer.",
    Cause("irrelevant", "off_topic"): "It answers another question. Put the question last in the prompt.",
    Cause("incorrect"): "True to a passage that disagrees with the reference. Update or remove that passage.",
    Cause("incomplete"): "Retrieved points are left out. Ask for every part, and raise any length limit.",
}
UNTRACED = "The passages lack something, and the corpus did not show why. Open a case to see what would."
"""In place of the next step for an unknown miss, where the corpus has been searched."""
