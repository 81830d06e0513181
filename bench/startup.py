"""`import ragvet` and `ragvet --help` beside `import ragas`.

python bench/startup.py PYTHON_WITH_RAGAS
"""

import os
import sys

from timing import RAGVET, side_by_side

if __name__ == "__main__":
    commands = [sys.executable, "-c", "import ragvet"], [RAGVET, "--help"], [sys.argv[1], "-c", "import ragas"]
    *ours, ragas = side_by_side(commands, 5, env=os.environ | {"RAGAS_DO_NOT_TRACK": "true"})
    for name, cost in zip(("import ragvet", "ragvet --help"), ours, strict=True):
        print(f"{name}: {cost.seconds:.3f} s, {cost.seconds / ragas.seconds:.1%} of {ragas.seconds:.2f} s (target 20%)")
