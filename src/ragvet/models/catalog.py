"""The local judge's models, and where their files come from."""

from dataclasses import dataclass
from pathlib import Path

from ragvet.errors import JudgeDownError

FILES = ("model.safetensors", "tokenizer.json")


@dataclass(frozen=True)
class Model:
    """A model on the Hugging Face hub. `graph` names its weightless ONNX graph in `graphs/`."""

    graph: str
    repository: str
    revision: str


NLI = Model(
    "nli",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
)
EMBEDDER = Model(
    "embedder",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
RERANKER = Model(
    "reranker",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "1427fd652930e4ba29e8149678df786c240d8825",
)


def locate(model: Model, filename: str, folder: Path | None) -> Path:
    """The path of a model's file: in `folder` if one is set, else in the hub's cache, downloaded once."""
    if folder is not None:
        path = folder / model.repository.partition("/")[2] / filename
        if not path.is_file():
            raise JudgeDownError(
                f"{path} is missing. Fill the models folder with: hf download {model.repository} "
                f"{' '.join(FILES)} --revision {model.revision} --local-dir {path.parent}"
            )
        return path

    from huggingface_hub import hf_hub_download

    try:
        # With a commit as the revision, a cached file is returned without any request.
        return Path(hf_hub_download(model.repository, filename, revision=model.revision))
    except Exception as error:  # The hub raises its HTTP library's errors as well as its own.
        raise JudgeDownError(
            f"Could not download {model.repository}: {error}\n"
            "Check the network and the free disk space, or set RAGVET_MODELS to a folder with the models."
        ) from error
