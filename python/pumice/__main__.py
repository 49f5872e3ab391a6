"""Starts the `pumice` command that ships inside the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execv(Path(__file__).with_name("pumice"), ["pumice", *sys.argv[1:]])


if __name__ == "__main__":
    main()
