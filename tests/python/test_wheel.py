"""The wheel, installed in a clean environment outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]

WITHOUT_PYTORCH = """
import array, importlib.util, pumice
assert importlib.util.find_spec("torch") is None
values = array.array("f", [1, 2, 3])
x = pumice.Tensor.at(values.buffer_info()[0], "f32", [3])
pumice.pointwise(pumice.Stream("cpu"), "a * a", x, out=x)
print(values.tolist())
"""

BY_NAME = """
import sys
sys.path.append(sys.argv[1])
import torch
y = torch.compile(lambda x: x * x, backend="pumice", options={"strict": True})(torch.tensor([1.0, 2.0, 3.0]))
import pumice
assert pumice.__file__.startswith(sys.prefix) and pumice.torch.report().plans == 1
print(y.tolist())
"""


def test_wheel(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "venv")
    run(programs / "pip", "install", ROOT)
    assert run(programs / "python", "-c", WITHOUT_PYTORCH) == "[1.0, 4.0, 9.0]\n"
    assert json.loads(run(programs / "pumice", "run", "--json", "gemm", "-m", "8", "-n", "8", "-k", "8"))[
        "ok"
    ]
    # It borrows this environment's PyTorch, which is too large to install again.
    assert run(programs / "python", "-c", BY_NAME, sysconfig.get_path("purelib")) == "[1.0, 4.0, 9.0]\n"
