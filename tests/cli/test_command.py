"""The pumice command, run as users run it."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = os.environ.get("PUMICE_COMMAND", str(ROOT / "build" / "pumice"))
LOGS = ROOT.parent / "shared" / "data" / "miopen-lines"
LINE = "conv -n 2 -c 4 -H 9 -W 8 -k 6 -y 3 -x 2 -p 1 -F 1 -i 1"


def pumice(*arguments, text="", **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run(
        [COMMAND, *arguments], input=text, encoding="utf-8", timeout=120, check=False, **streams
    )


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def run_line(line, *options):
    result = pumice("run", *line.split(), "--json", *options)
    assert result.returncode == 0, result.stderr
    (report,) = objects(result)
    assert report["ok"] is True
    return report


def test_help_and_version():
    assert "pumice run" in pumice("--help").stdout
    assert pumice("run", "--help").returncode == 0
    assert re.fullmatch(r"pumice \d+\.\d+\.\d+\n", pumice("--version").stdout)


def test_devices():
    cpu = {device["name"]: device for device in objects(pumice("devices", "--json"))}["cpu"]
    assert cpu["threads"] >= 1
    assert cpu["isa"] in pumice("devices").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Usage"),
        ("walk", '"walk"'),
        ("devices all", '"all"'),
        ("devices --device tpu", "tpu"),
        (f"run --device tpu {LINE}", "tpu"),
        (f"run --batch 0 {LINE}", "--batch"),
        (f"run {LINE} --threads", "--threads needs a value"),
        ("run --jsno", '"--jsno"'),
        ("run convv -n 1", '"convv"'),
        ("run no-such.log", "no-such.log: No such file"),
        ("run .", "Is a directory"),
        ("run", "no MIOpenDriver line"),
        ("run ./MIOpenDriver cnov -n 1", 'no operation "cnov"'),
        ("run conv -n", "-n needs a value"),
        ("run conv -n 1 -Q 2", '"-Q"'),
        ("run conv -n -1", '"-1"'),
        ("run conv -n 1.5", '"1.5"'),
        ("run conv -n 1,000", '"000"'),
        ("run conv -n 99999999999999999999", "whole number"),
        ("run conv -u 0", "--conv_stride_h"),
        ("run conv -j 0", "--dilation_w"),
        ("run conv -c 5 -g 2", "2 groups"),
        ("run conv -F 8", "--forw"),
        ("run conv -m deconv", '"deconv"'),
        ("run conv -z full", '"full"'),
        ("run conv -I NHHC", '"NHHC"'),
        ("run conv -_ 3 -I NHWC", "NCDHW"),
        ("run conv -_ 4", "--spatial_dim"),
        ("run conv -F 1 -H 2 -y 9", "conv"),
        ("run conv -F 1 -n 1000000 -c 1000 -H 1000 -W 1000", "GB"),
        ("run conv -F 1 -p 1000000 -q 1000000", "GB"),
        ("run conv -F 1 -n 1000000000000 -c 1000000000000", "2^56"),
        ("run conv -F 1 -n 1 -c 1 -k 1 -H 8000 -W 8000 -y 4000 -x 4000", "the limit is"),
        ("run gemm -A inf", "finite"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    result = pumice(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_report():
    report = run_line(LINE)
    assert (report["op"], report["direction"], report["dtype"]) == ("conv", "forward", "f32")
    assert report["device"]
    assert report["solver"]
    assert report["workspace_bytes"] >= 0
    assert 0 < report["error"] <= 2e-6
    assert report["gflops"] * report["ms"] * 1e6 == pytest.approx(2 * (2 * 6 * 9 * 7) * (4 * 3 * 2))
    assert re.search(rf"1 +conv +forward +{report['solver']} .* ok ", pumice("run", LINE).stdout)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {"input": [2, 4, 9, 8], "weights": [6, 4, 3, 2], "pad_after": [1, 0], "bias": False}),
        ("-u 2 -v 3 -l 1 -j 2 -q 4", {"stride": [2, 3], "dilation": [1, 2], "pad_before": [1, 4]}),
        ("-g 2 -b 1", {"weights": [6, 2, 3, 2], "groups": 2, "bias": True}),
        ("-I NHWC -O NHWC", {"input_strides": [288, 1, 32, 4], "weight_strides": [24, 6, 2, 1]}),
        ("--fil_layout CHWN", {"weight_strides": [1, 36, 12, 6]}),
        ("-z same -y 5 -x 5 -u 2 -v 2", {"pad_before": [2, 1], "pad_after": [2, 1]}),
        ("-z valid", {"pad_before": [0, 0]}),
        ("-z valid -l 2", {"pad_before": [1, 0]}),
        ("-_ 1 -I NWC", {"input": [2, 4, 8], "input_strides": [32, 1, 4]}),
        ("-_ 3 -! 5 -@ 2 -$ 1 -# 2 -^ 2 -O NDHWC", {"input": [2, 4, 5, 9, 8], "stride": [2, 1, 1]}),
        ("--conv_stride_d 0 --dilation_d 0 -S 98 -t 1 -V 0", {"stride": [1, 1]}),
        ("--batch 3", {"input": [3, 4, 9, 8]}),
        ("-n 0", {"input": [0, 4, 9, 8]}),
    ],
)
def test_conv_flags(flags, expected):
    problem = run_line(f"{LINE} {flags}")["problem"]
    assert {key: problem[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", {"a": [1, 9, 7], "b": [1, 7, 8], "a_strides": [63, 7, 1], "b_strides": [56, 8, 1]}),
        ("-u 1", {"a_strides": [63, 1, 9], "b_strides": [56, 8, 1]}),
        ("-v 1", {"a_strides": [63, 7, 1], "b_strides": [56, 1, 7]}),
        ("-C 1 --transB 1 -B 1", {"a_strides": [63, 1, 9], "b_strides": [56, 8, 1]}),
        ("-b 3 -A -0.5 -B 2e-1", {"a": [3, 9, 7], "alpha": -0.5, "beta": 0.2}),
        ("--batch=2", {"b": [2, 7, 8]}),
    ],
)
def test_gemm_flags(flags, expected):
    problem = run_line(f"gemm -m 9 -k 7 -n 8 -i 1 {flags}")["problem"]
    assert {key: problem[key] for key in expected} == expected


@pytest.mark.parametrize("op", ["conv -F 1 -n 2", "gemm"])
@pytest.mark.parametrize(("suffix", "low", "high"), [("fp16", 1e-4, 1e-3), ("bfp16", 1e-3, 5e-3)])
def test_types(op, suffix, low, high):
    assert low < run_line(re.sub(r"^\w+", rf"\g<0>{suffix}", op), "--threads", "1")["error"] < high


def test_a_depthwise_problem_gets_the_depthwise_solver():
    report = run_line("convfp16 -n 32 -c 192 -H 14 -W 14 -k 192 -p 1 -q 1 -g 192 -F 1 -i 1")
    assert "depthwise" in report["solver"]


@pytest.mark.parametrize("layer", ["-c 64 -k 64 -H 56 -W 56", "-c 256 -k 256 -H 14 -W 14 -u 2 -v 2"])
@pytest.mark.parametrize("op", ["conv", "convbfp16"])
def test_the_workspace_does_not_grow_with_the_batch(op, layer):
    sizes = [
        run_line(f"{op} {layer} -p 1 -q 1 -F 1 -i 1", "--batch", n)["workspace_bytes"] for n in ("1", "24")
    ]
    assert sizes[1] <= sizes[0]


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_more_than_two_billion_elements(layout):
    line = "convfp16 -n 4097 -c 2 -H 512 -W 512 -k 2 -y 8 -x 8 -u 8 -v 8 -F 1 -i 1"
    assert run_line(f"{line} -I {layout}")["error"] <= 1e-3


def test_a_result_outside_the_bound_fails():
    result = pumice("run", "--json", "gemmfp16", "-A", "1e-8")  # the results underflow
    assert (result.returncode, objects(result)[0]["status"]) == (1, "wrong")
    assert "above the bound" in result.stderr


def test_solver():
    assert run_line(LINE, "--solver", "reference")["solver"] == "reference"
    result = pumice("run", "--solver", "magic", LINE)
    assert result.returncode != 0
    assert "magic" in result.stdout + result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver @\n",
        '\ufeff"C:\\Program Files\\AMD\\MIOpenDriver.exe" @\r\n',
        "\ufeff@",
        "Run MIOpenDriver with these:\r$ @ 2>&1 | tee log\r",
        '{"message": "MIOpenDriver @",\n',
        "- `@`\n# conv -n 1\n",
        "\x1b[32m@\x1b[0m  # slow\n",
        "MIOpenDriver \\\r\n  @ \\\n -\\$ 0 '-#' 1 --bias=0\n",
        "\u201c@\u201d\u00a0\n\0\0\n",
    ],
)
def test_text_as_pasted(text):
    (clean,) = objects(pumice("run", "--list", "--json", LINE))
    result = pumice("run", "--list", "--json", text=text.replace("@", LINE))
    assert result.returncode == 0, result.stderr
    assert [report["problem"] for report in objects(result)] == [clean["problem"]]


def test_a_bad_line_does_not_stop_the_others(tmp_path):
    log = tmp_path / "conv -n.log"
    log.write_bytes(f"title \xff\r\n{LINE}\r\n\r\nconv -n two\r\ngemm -i 1\r\n".encode("latin-1"))
    result = pumice("run", str(log), "--json")
    assert result.returncode == 2
    assert [(report["line"], report["ok"]) for report in objects(result)] == [(2, True), (5, True)]
    assert result.stderr == f'pumice: {log}, line 4: -n takes a whole number from 0 to 2^48, not "two"\n'


def test_an_endless_line_is_refused():
    result = pumice("run", text="x" * (2 << 20))
    assert result.returncode == 2
    assert "1 MiB" in result.stderr


@pytest.mark.parametrize(
    "line",
    ["conv -F 2", "conv -F 4", "conv -F 1 -m trans", "convint8 -F 1", "conv -F 1 -Z 1", "poolfp16 -n 1"],
)
def test_what_is_lacking_is_skipped(line):
    result = pumice("run", "--json", line)
    (report,) = objects(result)
    assert (result.returncode, report["ok"], report["status"], report["ms"]) == (1, False, "skipped", None)
    assert "supported" in report["reason"]


def test_forward_runs_among_skipped_directions():
    result = pumice("run", "--json", LINE, "-F", "0")
    assert result.returncode == 0
    statuses = {report["direction"]: report["status"] for report in objects(result)}
    assert statuses == {"forward": "ok", "backward_data": "skipped", "backward_weights": "skipped"}


def test_progress_shows_only_on_a_terminal():
    assert pumice("run", LINE).stderr == ""
    screen, terminal = pty.openpty()
    pumice("run", text=f"{LINE}\n{LINE}\n", stderr=terminal)
    os.close(terminal)
    assert b"[1/2] line 1: conv" in os.read(screen, 4096)
    os.close(screen)


@pytest.mark.skipif(not LOGS.is_dir(), reason="the MIOpen logs are not beside the checkout")
def test_real_logs():
    logs = sorted(LOGS.glob("*.txt"))
    listed = pumice("run", "--list", *logs)
    assert listed.returncode == 0, listed.stderr
    assert len(listed.stdout.splitlines()) == sum(log.read_text().count("--forw 1") for log in logs)
    result = pumice("run", "--json", "--batch", "1", LOGS / "Shufflenet_v2_FP16_BS128.txt")
    assert result.returncode == 0, result.stderr
    assert all(report["ok"] == (report["direction"] == "forward") for report in objects(result))
