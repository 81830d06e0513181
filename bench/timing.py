"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

RAGVET = str(Path(sys.executable).with_name("ragvet"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    output: str


def run_once(command, allowed=(0,), **options):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        for stream in (output, errors):
            stream.seek(0)
        if process.returncode not in allowed:
            raise SystemExit(f"{command[:3]} failed:\n{errors.read().decode()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read().decode())


def side_by_side(commands, repeats=3, **options):
    """Each command's median cost. They take turns, so that a busy spell falls on all of them."""
    rounds = [[run_once(command, **options) for command in commands] for _ in range(repeats)]
    return [
        Cost(*(median(c[n] for c in costs) for n in range(3)), costs[0].output) for costs in zip(*rounds, strict=True)
    ]
