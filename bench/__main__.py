"""Runs one suite of benchmarks, or each of them in a process of its own, and prints Markdown tables."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

from bench import ROOT
from bench.options import Options

SUITES = ["answer", "networks", "matmul", "conv", "startup", "loops", "algorithms", "blas", "random"]
CAPS = ["PUMICE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "ATEN_CPU_CAPABILITY"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", choices=SUITES, help="default: all, then the networks capped at AVX2")
    add("--cases", default="", metavar="REGEX", help="only the cases whose names match")
    add(
        "--lists", nargs="+", default=["fixed", "random"], choices=["fixed", "random"], help="lists of shapes"
    )
    add("--types", nargs="+", default=["f32", "bf16"], choices=["f32", "bf16"])
    add("--batches", nargs="+", type=int, help="default: 1 and 8 for conv, 1 and 16 for networks")
    add("--peers", default="", metavar="REGEX", help="only the peers whose names match; 'none' for no peer")
    add("--seconds", type=float, default=0, help="time for each case; default: 0.3, and 5 for networks")
    add("--threads", type=int, default=0, help="default: as many as Pumice uses")
    add("--seed", type=int, default=1, help="draws the random lists")
    add("--isa", choices=["avx2"], help="cap Pumice and the peers at this instruction set")
    add("--solver", help="force one of Pumice's solvers in matmul and conv")
    add("--profile", action="store_true", help="show the time of each step of a network")
    lines = ROOT.parent / "shared/data/miopen-lines"
    add("--lines", type=Path, default=lines, help="a folder of .txt files of MIOpenDriver lines")
    return parser.parse_args()


def run_all() -> int:
    runs = [[suite] for suite in SUITES] + [["networks", "--isa", "avx2", "--types", "f32"]]
    return max(subprocess.call([sys.executable, "-m", "bench", *run, *sys.argv[1:]]) for run in runs)


def main() -> int:
    arguments = vars(parse())
    suite = arguments.pop("suite")
    if suite is None:
        return run_all()

    # Libraries read their environment when they load, so nothing is imported before this.
    options = Options(**arguments)
    if options.isa:
        for name in CAPS:
            os.environ[name] = options.isa.upper() if name.startswith(("ONEDNN", "MKL")) else options.isa
    options.threads = options.threads or importlib.import_module("pumice").Device("cpu").threads
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    os.environ["KMP_BLOCKTIME"] = "2"  # milliseconds of spinning; the default of 200 only lengthens the gaps
    right: bool = importlib.import_module(f"bench.{suite}").run(options)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
