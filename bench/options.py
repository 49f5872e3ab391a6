"""What a run of the benchmarks covers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DType = Literal["f32", "bf16"]
ELEMENT_BYTES = {"f32": 4, "bf16": 2}
BOUNDS = {"f32": 2e-6, "bf16": 5e-3}  # on the relative error, as matmul.h promises
PEER_SLACK = 10  # a peer's check only shows that it did the same work


@dataclass
class Options:
    cases: str
    lists: list[str]
    types: list[DType]
    batches: list[int] | None
    peers: str
    seconds: float
    threads: int
    seed: int
    isa: str | None
    solver: str | None
    profile: bool
    lines: Path

    def wants_case(self, name: str) -> bool:
        return re.search(self.cases, name) is not None

    def wants_peer(self, name: str) -> bool:
        return re.search(self.peers, name, re.IGNORECASE) is not None
