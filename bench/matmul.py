"""Matmul against MKL and oneDNN. Cases are named MxNxK, then how b lies: nn, nt (transposed) or packed."""

import itertools
import random
from collections.abc import Iterator
from functools import partial

import pumice
from bench import compiled
from bench.operation import Contest, random_tensor
from bench.options import DType, Options
from bench.sampling import OWN
from bench.tables import Result, Table, print_title

Shape = tuple[int, ...]

SQUARE: list[Shape] = [(size, size, size) for size in (16, 32, 64, 128, 256, 512, 1024, 2048, 4096)]
SKINNY: list[Shape] = [
    (1, 4096, 4096),
    (4, 4096, 4096),
    (16, 4096, 4096),
    (64, 4096, 4096),
    (1, 1000, 2048),
    (128, 3072, 768),
    (4096, 16, 4096),
    (4096, 4096, 16),
    (32, 32, 16384),
]
RANDOM_COUNT = 16
LARGEST_COMPILED = 128  # MKL's compiled kernels are for small sizes, and run on one thread


def random_shapes(seed: int) -> Iterator[Shape]:
    generator = random.Random(seed)
    for _ in range(RANDOM_COUNT):
        yield tuple(int(2 ** generator.uniform(2, 11.5)) | 1 for _ in range(3))


def contest(options: Options, case: str, groups: list[str], dtype: DType, shape: Shape, form: str) -> Result:
    m, n, k = shape
    a = random_tensor(dtype, (m, k), seed=1)
    if form == "nt":
        b = random_tensor(dtype, (n, k), seed=2).permute((1, 0))
    else:
        b = random_tensor(dtype, (k, n), seed=2, constant=form == "packed")

    jobs = compiled.jobs()
    field = Contest(options, dtype, a, partial(pumice.matmul, b=b))
    if form == "packed":
        field.enter_plan()
    else:
        field.enter(OWN, partial(jobs.matmul_job, field.stream.handle, a.struct, b.struct))
    field.enter("oneDNN", partial(jobs.onednn_matmul_job, a.struct, b.struct))
    field.enter("MKL", partial(jobs.mkl_matmul_job, a.struct, b.struct), "f32")
    if max(shape) <= LARGEST_COMPILED:
        field.enter("MKL compiled", partial(jobs.mkl_compiled_matmul_job, a.struct, b.struct), "f32")
    return field.decide(case, groups, b)


def run(options: Options) -> bool:
    jobs = compiled.jobs()
    versions = [
        compiled.ffi.string(text).decode() for text in (jobs.mkl_start(options.threads), jobs.onednn_start())
    ]
    print_title("Matmul", options.threads, versions)
    table = Table(["MKL", "oneDNN"], "Solver")
    shapes = {"fixed": SQUARE + SKINNY, "random": list(random_shapes(options.seed))}
    for listing, dtype in itertools.product(options.lists, options.types):
        for shape, form in itertools.product(shapes[listing], ("nn", "nt", "packed")):
            case = f"{'x'.join(map(str, shape))} {form} {dtype}"
            groups = [f"{listing} {dtype}", f"{listing} {dtype}, {form}"]
            if listing == "fixed" and min(shape) >= 512:
                groups.append(f"{listing} {dtype}, from 512 up")
            if options.wants_case(case):
                table.add(contest(options, case, groups, dtype, shape, form))
    return table.finish()
