"""The logic of the benchmark and the bundle, on made-up measurements. Real runs need PyTorch."""

import argparse
import itertools
import json
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from harness import BERT, ROOT, TRAIN

BENCH = ROOT / "bench"
sys.path.append(str(BENCH))

import bundle  # noqa: E402
import conll  # noqa: E402
import generated  # noqa: E402
import job_flags  # noqa: E402
import rounds  # noqa: E402
from jobs import JOBS  # noqa: E402
from journal import Journal  # noqa: E402
from machine import BF16, EARLIER, F32, Devices  # noqa: E402
from sides import Failure  # noqa: E402

KEY = {"job": "ner", "model": JOBS["ner"].model, "steps": JOBS["ner"].steps, "device": "cpu"}
COMMON = {
    **dict.fromkeys(("hardware", "versions", "threads", "optimizer", "attention"), "x"),
    "has_bf16_instructions": True,
    "programs_compiled": 0,
    "useful_flops_per_token": 2e8,
    "real_tokens": 1200,
    "updates": 12,
}
PEERS = ["Trainer, f32", "Trainer, bf16", "Trainer, bf16, compiled"]


def line(what, speed, peak=1000, start=10, result=None, **key):
    figures = {"tokens_per_second": speed, "peak_mib": peak, "start_seconds": start}
    result = COMMON | figures | (result or {})
    entry = {"format_version": 1, "key": KEY | {"what": what} | key, "result": result}
    return json.dumps(entry) + "\n"


def show(file, *flags):
    command = [sys.executable, BENCH / "run.py", "--show", "--results", file, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def column(file, name):
    lines = [row for row in show(file).stdout.splitlines() if row.startswith("|")]
    rows = [[cell.strip() for cell in row.split("|")] for row in lines]
    return {row[1]: row[rows[0].index(name)] for row in rows}


def test_the_table_holds_medians_of_matching_runs_against_the_targets(tmp_path):
    file = tmp_path / "results.jsonl"
    file.write_text(
        line(F32, 390, peak=950, start=9, result={"programs_compiled": 1})
        + "".join(line(F32, speed, peak=900, start=3) for speed in (700, 400))
        + line(F32, 9000, steps=2)
        + line(BF16, 900, peak=500)
        + line(EARLIER, 320)
        + line(PEERS[0], 200, peak=3000, repeat=1)
        + "".join(line(PEERS[1], speed, repeat=i + 1) for i, speed in enumerate((650, 500, 400)))
        + line(PEERS[2], 600, start=50, repeat=1)
        + line(PEERS[1], 1)[:50]
    )
    ner = column(file, "ner")
    assert ner["Runs of each side"] == "3, 1, 1, 1, 3, 1"
    assert ner["Real tokens/s: packtrain, f32"] == "400 (390 to 700)"
    assert ner["Real tokens/s: Trainer, bf16, compiled"] == "600"
    assert ner["Best peer"] == "Trainer, bf16"
    assert ner["Speed in bf16 against it"] == "1.80x, meets 1.50x"
    assert ner["Speed in f32 against the earlier build"] == "1.25x, misses 1.30x"
    assert ner["Memory in bf16 against the best peer"] == "0.50x, meets 0.60x"
    assert ner["Memory in f32 against the best peer"] == "0.90x, misses 0.60x"
    assert ner["Start against Trainer"] == "0.30x, meets 0.35x"
    assert ner["Seconds of our cold start"] == "9.0"
    assert ner["Useful GFLOP/s: packtrain, f32"] == "80"


def test_the_long_rows_are_held_against_their_targets(tmp_path):
    def case(what, speed=1, peak=1, planned=1):
        result = {"planned_peak_bytes": planned * 2**20}
        return line(
            what, speed, peak, result=result, job="long_rows", model="long-bert", steps=None
        )

    file = tmp_path / "results.jsonl"
    file.write_text(
        case("a row of 1,024 tokens", peak=300, planned=50)
        + case("a row of 8,192 tokens", peak=600, planned=400)
        + case("2,000 short rows", speed=400)
        + case("a row of 4,000 tokens", speed=1200)
        + case("the two together", speed=300)
    )
    rows = column(file, "long_rows")
    assert rows["Peak memory for 8,192 tokens against 1,024"] == "2.00x, meets 8.00x"
    assert rows["Planned memory for 8,192 tokens against 1,024"] == "8.00x, misses 8.00x"
    assert rows["Time together against apart"] == "1.00x, meets 1.20x"


class ScriptedRunner(rounds.Runner):
    """Looks up each side's result, where None is a failure, and notes the order."""

    def __init__(self, folder, results):
        comparison = rounds.Comparison({"ner": JOBS["ner"]}, False, Devices("cuda"), False, None)
        journal = Journal(folder / "results.jsonl")
        super().__init__(comparison, journal, {BF16: folder}, PEERS, 3, folder, folder)
        self.flags["ner"], self.results, self.order = [], results, []

    def measure(self, side, task, flags):
        self.order.append(side.name)
        if self.results[side.name] is None:
            raise Failure(["peer"], 1, "Traceback\nRuntimeError: no compiler\n")
        return COMMON | self.results[side.name]

    def measure_feed(self, name):
        pass


def speeds(*values):
    results = (
        value and {"tokens_per_second": value, "start_seconds": 1, "peak_mib": 1}
        for value in values
    )
    return dict(zip([*PEERS, BF16], results, strict=True))


def test_only_the_fastest_peer_is_repeated_and_nothing_is_measured_twice(tmp_path):
    runner = ScriptedRunner(tmp_path, speeds(1, 3, 2, 5))
    runner.run()
    assert runner.order == [*PEERS, BF16, PEERS[1], BF16, PEERS[1], BF16]
    file = tmp_path / "results.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:5]))
    resumed = ScriptedRunner(tmp_path, speeds(1, 3, 2, 5))
    resumed.run()
    assert resumed.order == runner.order[5:]


def test_only_the_compiled_peer_may_fail_and_the_table_says_so(tmp_path):
    with pytest.raises(Failure):
        ScriptedRunner(tmp_path, speeds(1, None, 2, 5)).run()
    ScriptedRunner(tmp_path, speeds(1, 3, None, 5)).run()
    steps = f"--max_steps={KEY['steps']}"
    table = show(tmp_path / "results.jsonl", "--device=cuda", steps).stdout
    assert "Failed: Trainer, bf16, compiled (RuntimeError: no compiler)." in table


def test_unequal_work_ends_the_benchmark(tmp_path):
    results = speeds(1, 3, 2, 5)
    results[BF16]["real_tokens"] = 1199
    with pytest.raises(SystemExit, match="Unequal work in ner: real_tokens is 1199"):
        ScriptedRunner(tmp_path, results).run()


@pytest.mark.parametrize("task", ["ner", "mlm", "classify", "seq2seq"])
def test_a_few_batches_have_the_padding_and_lengths_of_the_whole_file(task):
    job, generator = JOBS[task], random.Random(0)
    lengths = [2 + generated.draw_length(task, generator) for _ in range(400 * job.batch)]
    whole = job_flags.grouped_batches(lengths, job.batch, 50)
    assert sorted(itertools.chain(*whole)) == list(range(len(lengths)))

    def tokens_and_slots(batches):
        rows = [[lengths[index] for index in batch] for batch in batches]
        return sum(map(sum, rows)) / len(rows), sum(map(max, rows)) * job.batch / len(rows)

    tokens, slots = tokens_and_slots(job_flags.spread(whole, job.steps))
    all_tokens, all_slots = tokens_and_slots(whole)
    assert slots / tokens <= all_slots / all_tokens
    assert tokens == pytest.approx(all_tokens, rel=0.1)


def test_a_sample_is_whole_batches_sorted_by_their_tokens(tmp_path, packtrain):
    sentences = conll.read(TRAIN)
    dataset = replace(JOBS["ner"].dataset, files=(), split=lambda _: (sentences, sentences))
    job = replace(JOBS["ner"], model=str(BERT), dataset=dataset, batch=2, steps=3)
    assert "--num_train_epochs=1" in job_flags.sample(job, Path(), 1, tmp_path)
    lengths = job_flags.count_tokens(job, conll.read(tmp_path / "train.conll"), tmp_path)
    batches = sorted(zip(lengths[::2], lengths[1::2], strict=True))
    assert len(batches) == 3 and list(itertools.chain(*batches)) == sorted(lengths)
    assert "--num_train_epochs=3" in job_flags.sample(replace(job, steps=45), Path(), 1, tmp_path)
    assert len(conll.read(tmp_path / "train.conll")) == 30


def test_a_journal_goes_on_after_a_torn_line(tmp_path):
    file = tmp_path / "results.jsonl"
    file.write_text(line(F32, 400) + line(BF16, 1)[:50])
    code = "import journal, pathlib, sys; journal.Journal(pathlib.Path(sys.argv[1])).add({}, {})"
    subprocess.run([sys.executable, "-c", code, file], cwd=BENCH, check=True)
    keys = [json.loads(text)["key"] for text in file.read_text().splitlines()]
    assert keys == [KEY | {"what": F32}, {}]


def test_another_file_is_not_taken_for_a_journal(tmp_path):
    file = tmp_path / "notes.txt"
    for content, number in (("my notes", 1), (line(F32, 400) + '{"a": 1}\n', 2)):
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


def test_the_bundles_report_names_no_user_and_holds_no_secret(monkeypatch):
    for name, value in {"HOME": "/data/ada", "LOGNAME": "ada", "MY_API_KEY": "0123456789"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(bundle.platform, "node", lambda: "box7")
    text = "/data/ada/w/x /data/ada/.cache /home/bob/y torch_ada ada@box7 adam 0123456789 hf_"
    assert (
        bundle.redact(text + "a" * 34, {Path("/data/ada/w"): "WORK"})
        == "WORK/x ~/.cache ~/y torch_USER USER@HOST adam SECRET SECRET"
    )


SAMPLE_TESTS = """
import pathlib, time

def pytest_addoption(parser):
    parser.addoption("--device")

def test_a():
    pathlib.Path("ran a").touch(exist_ok=False)

def test_b():
    assert 1 + 1 == 3

def test_c():
    if not pathlib.Path("hung").exists():
        pathlib.Path("hung").touch()
        time.sleep(600)
"""


def test_the_bundles_tests_go_on_where_the_time_ran_out(tmp_path, monkeypatch):
    files = tmp_path / "files"
    (files / "tests/cli").mkdir(parents=True)
    (files / "BUILD").write_text("1234")
    for name in ("conftest.py", "tests/cli/test_references.py"):
        (files / name).write_text(SAMPLE_TESTS)
    wait = subprocess.Popen.wait

    def wait_until_hung(process, timeout=None):
        """Stands in for the clock, which runs out once test_c hangs."""
        while timeout != bundle.SECONDS_TO_STOP and process.poll() is None:
            if (files / "hung").exists():
                raise subprocess.TimeoutExpired(process.args, timeout)
            time.sleep(0.02)
        return wait(process, timeout)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # as in the bundle's main
    options = argparse.Namespace(device="cpu", size="tiny", minutes=9, k=None)
    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "wait", wait_until_hung)
        bundle.Checks(options, tmp_path).take("references")
    checks = bundle.Checks(options, tmp_path)
    assert "| references | unfinished | 1 passed, 1 failed |" in checks.report()
    checks.take("references")
    assert "| references | FAILED | 2 passed, 1 failed |" in checks.report()
    assert "assert 1 + 1 == 3" in checks.report()


def test_a_bundle_over_the_size_is_refused(tmp_path):
    program = tmp_path / "wheel/packtrain/bin/packtrain"
    program.parent.mkdir(parents=True)
    program.touch()
    wheel = shutil.make_archive(tmp_path / "packtrain", "zip", tmp_path / "wheel")
    command = [ROOT / "scripts/build-bundle.sh", tmp_path / "bundle", wheel, program, "1000"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "and may hold 1000" in done.stderr
    assert not (tmp_path / "bundle").exists()
