"""Convolution, channels last with packed weights, against oneDNN in that layout and in the one it prefers.

Cases are named by their source, then batch, channels in and out, image, window, and stride and groups if any.
"""

import itertools
import json
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import pumice
from bench import ROOT, compiled
from bench.operation import Contest, random_tensor
from bench.options import DType, Options
from bench.sampling import winograd_saving
from bench.tables import Result, Table, print_title

RANDOM_COUNT = 24


@dataclass(frozen=True)
class Problem:
    image: tuple[int, ...]  # [C, spatial...]
    weights: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    pad_before: tuple[int, ...]
    pad_after: tuple[int, ...]

    @property
    def groups(self) -> int:
        return self.image[0] // self.weights[1]

    def __str__(self) -> str:
        image, window = ("x".join(map(str, extents)) for extents in (self.image[1:], self.weights[2:]))
        name = f"c{self.image[0]} k{self.weights[0]} {image} w{window} p{max(self.pad_before)}"
        extras = {"s": max(self.stride), "d": max(self.dilation), "g": self.groups}
        return name + "".join(f" {letter}{value}" for letter, value in extras.items() if value > 1)


def logged_problems(folder: Path) -> dict[Problem, str]:
    """The distinct forward convolutions in the folder's files, as the `pumice` command reads them."""
    problems: dict[Problem, str] = {}
    for path in sorted(folder.glob("*.txt")):
        command = [f"{ROOT}/build/pumice", "run", "--list", "--json", str(path)]
        listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        entries = [
            entry for entry in map(json.loads, listing.splitlines()) if entry.get("direction") == "forward"
        ]
        if not entries:
            raise RuntimeError(f"`pumice run --list` finds no forward convolution in {path}")
        for found in (entry["problem"] for entry in entries):
            rest = (tuple(found[field.name]) for field in fields(Problem)[1:])
            problems.setdefault(
                Problem(tuple(found["input"][1:]), *rest), path.stem.partition("_")[0].lower()
            )
    if not problems:
        print(f"\nSkipped: the fixed list, since {folder} holds no MIOpenDriver lines.")
    return problems


def random_problems(seed: int) -> Iterator[Problem]:
    generator = random.Random(seed)
    for _ in range(RANDOM_COUNT):
        side = 2 ** generator.uniform(3, 7)
        image = [int(side * generator.uniform(0.8, 1.25)) | 1 for _ in range(2)]
        channels, filters = (int(2 ** generator.uniform(8, 12.5) / side) | 1 for _ in range(2))
        window = generator.choice([1, 1, 3, 3, 3, 5, 7])
        depthwise = window > 1 and generator.random() < 0.25
        weights = (channels, 1, window, window) if depthwise else (filters, channels, window, window)
        stride, padding = (generator.choice([1, 1, 2]),) * 2, (window // 2,) * 2
        yield Problem((channels, *image), weights, stride, (1, 1), padding, padding)


def contest(
    options: Options, case: str, groups: list[str], dtype: DType, problem: Problem, batch: int
) -> Result:
    x = random_tensor(dtype, (batch, *problem.image), seed=1, channels_last=True)
    weights = random_tensor(dtype, problem.weights, seed=2, constant=True)
    geometry = {field.name: getattr(problem, field.name) for field in fields(Problem)[2:]}
    field = Contest(
        options, dtype, x, partial(pumice.conv, weights=weights, groups=problem.groups, **geometry)
    )
    field.enter_plan()

    def onednn(own_layout: bool, y: object) -> object:
        return compiled.jobs().onednn_conv_job(x.struct, weights.struct, y, *geometry.values(), own_layout)

    field.enter("oneDNN", partial(onednn, False))
    field.enter("oneDNN in its own layout", partial(onednn, True))
    saving = winograd_saving(problem.weights[2:], problem.stride, problem.dilation, problem.weights[1])
    return field.decide(case, groups, weights, saving)


def run(options: Options) -> bool:
    print_title(
        "Convolution", options.threads, [compiled.ffi.string(compiled.jobs().onednn_start()).decode()]
    )
    problems = {"random": dict.fromkeys(random_problems(options.seed), "random")}
    if "fixed" in options.lists:
        problems["fixed"] = logged_problems(options.lines)
    table = Table(["oneDNN"], "Solver")
    for listing, dtype, batch in itertools.product(options.lists, options.types, options.batches or (1, 8)):
        for problem, source in problems[listing].items():
            case = f"{source} n{batch} {problem} {dtype}"
            groups = [f"{listing} {dtype}", f"{listing} {dtype}, batch {batch}"]
            if options.wants_case(case):
                table.add(contest(options, case, groups, dtype, problem, batch))
    return table.finish()
