"""Writes the package's cffi declarations from the public headers: declare.py COMPILER INCLUDE OUTPUT."""

import re
import subprocess
import sys
from pathlib import Path

import cffi

# These, and detail/, hold macros and inline functions for C programs, and nothing that Python can call.
SKIPPED = {"atomic.h", "group.h", "half.h", "kernel.h", "rng.h", "split.h"}


def declarations(compiler: str, include: Path) -> str:
    """The preprocessed text of Pumice's own headers, with their integer macros."""
    headers = {path for path in (include / "pumice").glob("*.h") if path.name not in SKIPPED}
    command = [compiler, "-E", "-dD", "-D__attribute__(x)=", f"-I{include}", f"{include}/pumice/pumice.h"]
    kept = []
    wanted = False
    for line in subprocess.check_output(command, text=True).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            wanted = Path(marker[1]) in headers
        elif wanted and (not line.startswith("#") or re.fullmatch(r"#define \w+ \d+", line)):
            kept.append(line)
    return "\n".join(kept)


def main() -> None:
    compiler, include, output = sys.argv[1:]
    ffi = cffi.FFI()
    ffi.cdef(declarations(compiler, Path(include)))
    ffi.set_source("pumice._declarations", None)
    ffi.emit_python_code(output)
    Path(output).touch()  # cffi leaves an unchanged file alone, which would keep it out of date for the build


if __name__ == "__main__":
    main()
