"""A model that stays loaded: its answers, what it keeps, and when it lets go."""

import copy
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import packtrain
import pytest
from python_samples import BERT, QUICK, REVIEWS, T5, TEXTS, is_running, rounded, wait_until
from safetensors.numpy import load_file, save


def workers(parent=None):
    threads = Path(f"/proc/{parent or os.getpid()}/task").iterdir()
    children = [pid for thread in threads for pid in (thread / "children").read_text().split()]
    return [int(p) for p in children if b"_worker.py" in Path(f"/proc/{p}/cmdline").read_bytes()]


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def programs(cache):
    found = set(cache.rglob("*.program"))
    assert found
    return found


@pytest.fixture
def model(plain_run):
    with packtrain.load(plain_run.output_dir, device="cpu") as model:
        yield model


@pytest.mark.parametrize("task", ["classify", "ner", "mlm", "seq2seq"])
def test_the_answers_are_those_of_a_whole_run(task, plain_run, tmp_path):
    folder = {"classify": plain_run.output_dir, "ner": BERT, "seq2seq": T5}.get(task)
    keywords = {"generation_max_length": 6} if task == "seq2seq" else {}
    if task == "mlm":
        training = QUICK | {"max_steps": 1, "line_by_line": True, "mlm_probability": 0.5}
        folder = packtrain.train(task, BERT, TEXTS, output_dir=tmp_path, **training).output_dir
    draw = random.Random(1)
    words = " ".join(TEXTS).split()
    start = "[MASK] " if task == "mlm" else ""
    texts = [start + " ".join(draw.choices(words, k=draw.randint(1, 9))) for _ in range(60)]
    with packtrain.load(folder, device="cpu", cache_dir=tmp_path / "cache", **keywords) as model:
        whole = model.predict(texts, output_dir=tmp_path / "whole")
        assert (tmp_path / "whole/predictions.jsonl").exists() and not workers()
        assert model.predict(texts) == rounded(whole)
        assert model.predict(texts[0]) == rounded(whole[0])
        compiled = programs(tmp_path / "cache")
        assert [model.predict(text) for text in texts[1:20]] == rounded(whole[1:20])
        assert programs(tmp_path / "cache") == compiled
        assert model.predict(texts) == rounded(whole)


def test_a_decoder_keeps_its_programs_when_the_numbers_of_its_sampling_change(tmp_path):
    keywords = {"device": "cpu", "cache_dir": tmp_path, "do_sample": True, "top_p": 0.9}
    with packtrain.load(BERT.parent / "llama", **keywords) as model:
        first = model.predict(TEXTS[0], max_new_tokens=20)
        compiled = programs(tmp_path)
        assert model.predict(TEXTS[0], max_new_tokens=20, seed=1) != first
        assert model.predict(TEXTS[0], max_new_tokens=20, temperature=5.0) != first
        model.predict(TEXTS[1], max_new_tokens=30, top_p=0.5)
        assert model.predict(TEXTS[0], max_new_tokens=20) == first
        assert programs(tmp_path) == compiled


def test_the_weights_and_tokenizer_are_read_again_only_after_a_change(tmp_path):
    def count_read():
        before = bytes_read(worker)
        model.predict(TEXTS[5])
        return bytes_read(worker) - before

    folder = shutil.copytree(BERT, tmp_path / "model")
    values = sum(tensor.nbytes for tensor in load_file(folder / "model.safetensors").values())
    with packtrain.load(folder, device="cpu") as model:
        model.predict(TEXTS[0])
        (worker,) = workers()
        kept = count_read()
        (folder / "config.json").touch()
        assert count_read() - kept >= values + (folder / "tokenizer.json").stat().st_size


def test_keywords_hold_for_one_call(model, tmp_path):
    usual = model.predict(TEXTS[0])
    assert model.predict(TEXTS[0], max_seq_length=4) != rounded(usual)
    head, tail = (model.predict(text) for text in ("the the", "a a"))
    assert head != rounded(tail)
    for side, kept in [("left", tail), (None, head)]:
        assert model.predict("the the a a", max_seq_length=4, truncation_side=side) == rounded(kept)
    assert model.predict(TEXTS[0], bf16=True) != usual
    assert model.predict(TEXTS[0]) == usual
    shutil.copytree(BERT, tmp_path / "other")
    description = json.loads((BERT / "tokenizer.json").read_text())
    ids = description["model"]["vocab"]
    ids["."], ids[","] = ids[","], ids["."]
    (tmp_path / "other/tokenizer.json").write_text(json.dumps(description))
    swapped = model.predict(TEXTS[0].replace(".", ","))
    assert model.predict(TEXTS[0], tokenizer=tmp_path / "other") == swapped != usual
    with pytest.raises(packtrain.RunError, match="TPU"):
        model.predict(TEXTS[0], device="tpu")
    assert not workers()
    assert model.predict(TEXTS[0]) == usual


def test_weights_that_were_replaced_never_answer(plain_run, tmp_path):
    folder = shutil.copytree(plain_run.output_dir, tmp_path / "model")
    path = folder / "model.safetensors"
    tensors = load_file(path)
    path.write_bytes(save(tensors))
    with packtrain.load(folder, device="cpu") as model:
        before, was = model.predict(TEXTS[0])["scores"], path.stat()
        for name in ("classifier.weight", "classifier.bias"):
            tensors[name] = tensors[name][::-1].copy()
        path.write_bytes(save(tensors))
        os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
        assert (path.stat().st_ino, path.stat().st_size) == (was.st_ino, was.st_size)
        after = model.predict(TEXTS[0])["scores"]
        assert after == rounded({"bad": before["good"], "good": before["bad"]}) != before
        shutil.rmtree(folder)
        with pytest.raises(packtrain.InputError):
            model.predict(TEXTS[0])


def test_two_models_take_turns(model):
    tagger = packtrain.load(BERT, device="cpu")
    label, tags = model.predict(TEXTS[0]), tagger.predict(TEXTS[0])
    assert "label" in label and "tags" in tags
    model.close()
    assert len(workers()) == 1
    assert model.predict(TEXTS[0]) == label
    del tagger
    assert len(workers()) == 1


def test_it_lets_go_and_loads_again(model, train):
    answer = model.predict(TEXTS[0])
    model.close()
    assert not workers()
    twin = copy.deepcopy(model)
    assert twin.predict(TEXTS[0]) == answer and workers()
    del twin
    assert not workers()

    def predict_meanwhile(row):
        assert len(workers()) == 1 and loaded not in workers()
        assert model.predict(TEXTS[0]) == answer and len(workers()) == 1
        return True

    model.predict(TEXTS[0])
    (loaded,) = workers()
    train(callbacks=[predict_meanwhile])
    assert model.predict(TEXTS[0]) == answer and workers()
    packtrain.evaluate(model, REVIEWS)
    assert not workers()


def test_errors_and_deaths_leave_it_usable(model, monkeypatch):
    answer = model.predict(TEXTS[0])
    (worker,) = workers()
    for inputs, keywords in (([{"a": 1}], {}), (TEXTS, {"seed": "x"}), (TEXTS, {"json": True})):
        with pytest.raises(packtrain.InputError):
            model.predict(inputs, **keywords)
    assert model.predict(TEXTS[0]) == answer and workers() == [worker]
    os.kill(worker, signal.SIGKILL)
    assert model.predict(TEXTS[0]) == answer

    def interrupt(console, kind, values):
        if kind == "progress":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(packtrain._console.Console, "show", interrupt)
        model.predict(TEXTS[1])
    assert not workers()
    assert model.predict(TEXTS[0]) == answer


def test_a_file_is_found_from_the_present_folder(model, plain_run, tmp_path, monkeypatch):
    model.predict(TEXTS[0])
    monkeypatch.chdir(tmp_path)
    Path("rows.json").write_text(json.dumps([{"text": TEXTS[1]}]))
    assert model.predict(Path("rows.json")) == rounded(plain_run.predictions[1:2])


def test_threads_get_their_own_answers(model, plain_run):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, TEXTS * 3)) == rounded(plain_run.predictions * 3)


FORKING = """
import os, sys, packtrain
model = packtrain.load(sys.argv[1], device="cpu")
answer = model.predict("Oslo")
print(flush=True)
input()
if os.fork() == 0:
    sys.exit(model.predict("Oslo") != answer)
assert os.wait()[1] == 0 and model.predict("Oslo") == answer
print("same", flush=True)
input()
"""


@pytest.mark.parametrize("is_killed", [False, True])
def test_it_outlives_a_fork_but_not_its_parent(is_killed):
    pipe = subprocess.PIPE
    command = [sys.executable, "-W", "error", "-c", FORKING, BERT]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as parent:
        parent.stdout.readline()
        (worker,) = workers(parent.pid)
        parent.stdin.write(b"\n")
        assert parent.stdout.readline() == b"same\n" and workers(parent.pid) == [worker]
        if is_killed:
            parent.kill()
            wait_until(lambda: not is_running(worker))
        else:
            assert parent.communicate(b"\n") == (b"", b"") and not is_running(worker)
