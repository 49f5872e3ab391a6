"""Builds and loads the benchmarks' C parts, and installs the peers that they link."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cffi

import pumice
from bench import CACHE, ROOT

SOURCES = ROOT / "bench/native"
# PyPI's oneDNN runs on SYCL, which is slower on a CPU than conda-forge's build on OpenMP.
PEERS = CACHE / "peers"
PEER_PACKAGES = ["onednn>=3.13=omp*", "mkl-devel>=2025"]

ffi: Any = cffi.FFI()


@cache
def declare(name: str) -> None:
    declarations = (SOURCES / f"{name}.h").read_text().partition("from here on. */")[2].replace("#endif", "")
    ffi.cdef(
        re.sub(r"\b(job|pumice_stream|pumice_plan|pumice_tensor) \*", "void *", declarations), override=True
    )


def load(name: str, others: Sequence[str] = (), flags: Sequence[str] = (), variant: str = "") -> Any:
    """Compiles native/<name>.c and the files `others`, and declares what <name>.h marks for Python."""
    library = ROOT / f"build/bench/lib{name}{variant}.so"
    inputs = [*SOURCES.iterdir(), *(ROOT / "include").rglob("*.h"), *(ROOT / "examples").iterdir()]
    if not library.exists() or library.stat().st_mtime < max(path.stat().st_mtime for path in inputs):
        library.parent.mkdir(parents=True, exist_ok=True)
        sources = [SOURCES / source for source in (f"{name}.c", *others)]
        compiler = [
            os.environ.get("CC", "cc"),
            "-O2",
            "-Wall",
            "-Wextra",
            "-D_GNU_SOURCE",
            "-shared",
            "-fPIC",
        ]
        subprocess.check_call([*compiler, f"-I{ROOT}/include", *sources, *flags, "-o", library])
    declare(name)
    return ffi.dlopen(str(library))


def own_library() -> str:
    (path,) = Path(pumice.__file__).parent.glob("libpumice.so.*")
    return str(path)


def with_peers() -> list[str]:
    """The flags that link Pumice and MKL, and find oneDNN."""
    if not (PEERS / "include/dnnl.h").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Install micromamba, or put conda-forge's {' and '.join(PEER_PACKAGES)} in {PEERS}")
        subprocess.check_call(
            ["micromamba", "create", "-qy", "-p", PEERS, "-c", "conda-forge", *PEER_PACKAGES]
        )
    return [
        own_library(),
        f"-isystem{PEERS}/include",
        f"-L{PEERS}/lib",
        f"-Wl,-rpath,{PEERS}/lib",
        "-lmkl_rt",
    ]


@cache
def jobs() -> Any:
    return load("jobs", ["mkl.c", "mkl_start.c", "onednn.c"], [*with_peers(), "-ldnnl"])


@cache
def work_with_openmp() -> Any:
    """Apart from MKL, whose folder holds another OpenMP under the name of the compiler's own."""
    target = "x86-64-v3" if os.environ.get("PUMICE_CPU_ISA") == "avx2" else "native"
    flags = ["-O3", f"-march={target}", "-fopenmp", "-fno-semantic-interposition", own_library(), "-lstdc++"]
    return load("work", ["loops.c", "algorithms.c", "stable_sort.cpp"], flags, f"_openmp_{target}")


@cache
def work_with_mkl() -> Any:
    return load("work", ["blas.c", "mkl_start.c"], with_peers(), "_mkl")


@cache
def random_fills() -> Any:
    return load("random", flags=[*with_peers(), "-pthread"])


@cache
def ceilings() -> Any:
    return load("ceilings", flags=["-pthread"])


@cache
def hide() -> Any:
    return load("hide")
