"""Running programs on simulated GPUs."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PUMICE = BUILD / "pumice"
SIMULATOR = BUILD / "gpusim"
CHOOSERS = ("PUMICE_DEVICE", "LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")


def run(*command, user=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in CHOOSERS}
    return subprocess.run(
        [str(word) for word in command],
        env=environment | {name: str(value) for name, value in variables.items()},
        user=user,
        group=user,
        extra_groups=None if user is None else [],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def on(chips, *command, **variables):
    return run(ROOT / "tests/gpusim/run", chips, *command, **variables)


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def compiles(result):
    """How many kernels a run under PUMICE_LOG=1 compiled."""
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr.count("pumice: compiled ")
