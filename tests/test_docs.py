"""The manual's examples, run in order in one folder beside a server, with a mock as every judge."""

import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
import yaml

from ragvet.cli import main
from ragvet.settings import Settings

ROOT = Path(__file__).parent.parent
# Tokens come last, as they shut the server.
ORDER = (
    "quickstart input metrics causes judges calibration gate traffic experiments releases app integrations operations"
)
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


def blocks(path):
    return re.findall(r"^```(\w+)\n(.*?)^```", path.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_line(line, monkeypatch):
    if line == "# A colleague fills in the sheet.":
        pl.read_excel("round1.xlsx").with_columns(faithful=pl.lit("yes")).write_excel("round1.xlsx")
    elif line.startswith("ragvet ") and not line.startswith("ragvet serve"):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stop:
            main()
        expected = {"release wait v2": [1], "release wait v3": [3]}.get(" ".join(sys.argv[1:4]), [0])
        assert stop.value.code in ([0, 3] if sys.argv[1] == "gate" else expected), line


def test_the_examples_run(llm, serve, examples, monkeypatch, system_module):
    shutil.copytree(examples, "examples")
    for name in ("answers.jsonl", "questions.csv"):
        shutil.copy(examples / name, name)
    Path("evals").mkdir()
    Path("my_app.py").write_text("from examples.rag import answer")
    Path("qrels.txt").write_text("q 0 d 1\n")
    Path("run.txt").write_text("q Q0 d 1 1.0 tag\n")
    Path("ab-test.csv").write_text("variant,thumbs\nold,up\nnew,down\n")
    llm.configure('[judges."openai:gpt-4.1-mini"]\nembeddings = "e"')
    monkeypatch.setenv("OPENAI_BASE_URL", llm.url)
    monkeypatch.setenv("RAGVET_URL", serve().url)
    pages = [ROOT / f"docs/{name}.md" for name in ORDER.split()]
    assert {page for page in ROOT.glob("docs/*.md") if blocks(page)} <= set(pages)
    for page in (*pages, *ROOT.glob("README*.md")):
        for language, code in blocks(page):
            if language == "toml":
                Settings.model_validate(tomllib.loads(code))
            elif language == "python":
                exec(code, {})
            elif language == "sh":
                for line in code.splitlines():
                    run_line(line, monkeypatch)


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
                    page.name,
                    anchor,
                )


@pytest.mark.parametrize(
    ("state", "share", "outcome"),
    [
        ("canary", 0.05, "wait"),
        ("degraded", 0, "wait"),
        ("canary", 0.25, "go"),
        ("released", 1, "go"),
        ("halted", 0, "abort"),
    ],
)
def test_the_argo_analysis_waits_goes_or_aborts(examples, state, share, outcome):
    [metric] = next(yaml.safe_load_all((examples / "argo-rollouts.yml").read_text()))["spec"]["metrics"]
    result = SimpleNamespace(state=state, share=share)
    fails, succeeds = (
        eval(metric[name].replace("{{args.share}}", "0.25"), {"result": result})
        for name in ("failureCondition", "successCondition")
    )
    assert ("abort" if fails else "go" if succeeds else "wait") == outcome
    assert "count" not in metric
