"""Benchmarks of Pumice beside its peers. `python -m bench --help` lists the suites and their filters."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "pumice"
