"""The tests' mock LLM and real server, for benchmarks."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from mock_llm import MockLlm, completion
from served import Server, eventually

__all__ = ["MockLlm", "Server", "completion", "eventually"]
