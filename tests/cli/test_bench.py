"""The benchmark's table and journal, on made-up measurements. Its runs need PyTorch."""

import json
import subprocess
import sys
from pathlib import Path

from harness import BERT, TRAIN

BENCH = Path(__file__).resolve().parents[2] / "bench"
KEY = {"job": "ner", "model": "distilbert-base-uncased", "steps": 30, "device": "cpu"}
COMMON = {
    **dict.fromkeys(("hardware", "versions", "compute", "threads", "optimizer", "attention"), "x"),
    "programs_compiled": 0,
    "useful_flops_per_token": 2e8,
    "fma_peak": {"flops": 160e9, "cores": 2, "vector_bits": 256},
}


def line(what, speed, peak=1000, start=10, **key):
    result = COMMON | {"tokens_per_second": speed, "peak_mib": peak, "start_seconds": start}
    entry = {"format_version": 1, "key": KEY | {"what": what} | key, "result": result}
    return json.dumps(entry) + "\n"


def show(file, *flags):
    command = [sys.executable, BENCH / "run.py", "--show", "--results", file, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_table_holds_medians_of_matching_runs_against_the_targets(tmp_path):
    file = tmp_path / "results.jsonl"
    file.write_text(
        "".join(line("packtrain", speed, peak=900, start=3) for speed in (390, 700, 400))
        + line("packtrain", 9000, steps=2)
        + line("Trainer", 200)
        + line("Trainer, tuned", 350)
        + line("Trainer", 1)[:50]
    )
    rows = [row.split("|") for row in show(file).stdout.splitlines() if row.startswith("|")]
    ner = {row[1].strip(): row[2].strip() for row in rows}
    assert ner["Runs of each side"] == "3, 1, 1"
    assert ner["Real tokens/s: packtrain"] == "400 (390 to 700)"
    assert ner["Speed against Trainer"] == "2.00x, meets 1.70x"
    assert ner["Speed against the tuned"] == "1.14x, misses 1.25x"
    assert ner["Memory against the tuned"] == "0.90x, misses 0.80x"
    assert ner["Start against Trainer"] == "0.30x, meets 0.35x"
    assert ner["Useful GFLOP/s: packtrain"] == "80, 50% of the peak"


def test_a_journal_goes_on_after_a_torn_line(tmp_path):
    file = tmp_path / "results.jsonl"
    file.write_text(line("packtrain", 400) + line("Trainer", 1)[:50])
    code = "import journal, pathlib, sys; journal.Journal(pathlib.Path(sys.argv[1])).add({}, {})"
    subprocess.run([sys.executable, "-c", code, file], cwd=BENCH, check=True)
    keys = [json.loads(text)["key"] for text in file.read_text().splitlines()]
    assert keys == [KEY | {"what": "packtrain"}, {}]


def test_another_file_is_not_taken_for_a_journal(tmp_path):
    file = tmp_path / "notes.txt"
    for content, number in (("my notes", 1), (line("packtrain", 400) + '{"a": 1}\n', 2)):
        file.write_text(content)
        done = show(file)
        assert done.returncode == 2
        assert f"{file}:{number}: not a measurement" in done.stderr


def test_the_target_mode_reads_what_plan_prints(tmp_path, packtrain):
    """The CPU's plan, with cycles such as only libtpu estimates."""
    run = packtrain.job("plan", "ner", model_name_or_path=BERT, train_file=TRAIN, json=True)
    plan = json.loads(run.stdout)
    assert {"estimated_cycles", "flops"} <= plan.keys()
    plan |= {"estimated_cycles": 4e6, "flops": 3e6 * 4 * 128**2 * 2, "versions": "x"}
    key = {"job": "ner", "model": KEY["model"], "target": "v5e-8", "what": "plan"}
    file = tmp_path / "results.jsonl"
    file.write_text(json.dumps({"format_version": 1, "key": key, "result": plan}) + "\n")
    row = show(file, "--target=v5e-8").stdout.splitlines()[2]
    assert [cell.strip() for cell in row.split("|")[-4:-1]] == ["4.0", "3.0", "75%"]
