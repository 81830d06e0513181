import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ragvet.models.catalog import EMBEDDER, FILES, NLI, RERANKER, locate
from ragvet.models.encoder import Encoder

CASE = {"question": "When is it open?", "contexts": ["It opens at 9."], "answer": "It is open from 9."}
FOLDER = Path(folder) if (folder := os.getenv("RAGVET_MODELS")) else None


@pytest.mark.parametrize("model", [NLI, EMBEDDER, RERANKER], ids=lambda model: model.graph)
def test_outputs_equal_pytorchs(model):
    recorded = json.loads(Path(__file__).with_name("pytorch_outputs.json").read_text("utf-8"))[model.graph]
    inputs = [item if isinstance(item, str) else tuple(item) for item in recorded["inputs"]]
    np.testing.assert_allclose(Encoder(model, FOLDER)(inputs)[:, :8], recorded["outputs"], atol=2e-3)


def test_models_are_read_from_a_folder_with_no_hub(jsonl, monkeypatch):
    for model in (NLI, EMBEDDER, RERANKER):
        folder = Path("models", model.repository.split("/")[1])
        folder.mkdir(parents=True)
        for name in FILES:
            (folder / name).symlink_to(locate(model, name, FOLDER))
    offline = {"RAGVET_MODELS": "models", "HF_HOME": "empty", "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "ragvet", "eval", jsonl([CASE]), "--json"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, check=True)
    assert json.loads(done.stdout)["generation"]["faithfulness"]["value"] == 1


def test_a_missing_model_is_exit_4_with_the_cure_and_never_a_pass(cli, jsonl, no_models):
    outcome = cli("eval", jsonl([CASE]), "--json", code=4)
    assert "hf download" in outcome.err
    assert outcome.json["generation"]["faithfulness"]["unscored"] == {"judge_failed": 1}
    assert [cause["cause"] for cause in outcome.json["causes"]] == ["undiagnosed"]
