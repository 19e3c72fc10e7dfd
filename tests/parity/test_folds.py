"""Three folds on EmoBank's three targets, against what Transformers computes from their models."""

import csv
import json
import subprocess
import time

import numpy as np
import pytest
import torch
import transformers

MODEL = "google/bert_uncased_L-2_H-128_A-2"
TARGETS = ["V", "A", "D"]


def rmse(found, wanted):
    return np.sqrt(np.mean((found - wanted) ** 2))


@pytest.fixture(scope="module")
def run(packtrain, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    finished = packtrain(
        *("classify", "--model_name_or_path", MODEL, "--train_file", data / "emobank/emobank.csv"),
        *("--label_column_names", ",".join(TARGETS), "--do_regression", "--num_folds", 3),
        *("--learning_rate", 5e-4, "--per_device_train_batch_size", 32, "--num_train_epochs", 2),
        *("--save_steps", 100, "--device", "cpu", "--output_dir", folder),
    )
    return folder, finished.args[:-1]


def transformers_values(folder, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    batches = (texts[start : start + 64] for start in range(0, len(texts), 64))
    with torch.no_grad():
        inputs = (tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
        return torch.cat([model(**each).logits for each in inputs]).numpy()


def test_the_score_beats_the_mean_and_is_that_of_transformers(run, data):
    folder, _ = run
    with (data / "emobank/emobank.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    wanted = np.array([[float(row[name]) for name in TARGETS] for row in rows])
    lines = [json.loads(line) for line in (folder / "oof_predictions.jsonl").open("rb")]
    assert [line["id"] for line in lines] == [row["id"] for row in rows]
    found = np.zeros_like(wanted)
    for fold in range(3):
        own = [index for index, line in enumerate(lines) if line["fold"] == fold]
        found[own] = transformers_values(folder / f"fold-{fold}", [rows[i]["text"] for i in own])
    ours = json.loads((folder / "all_results.json").read_text())["eval_rmse"]
    print(
        "RMSE:", ours, "Transformers:", rmse(found, wanted), "mean:", rmse(wanted.mean(0), wanted)
    )
    assert ours == pytest.approx(rmse(found, wanted), rel=1e-5)
    assert ours < rmse(wanted.mean(axis=0), wanted)
    assert np.abs([[*line["label"].values()] for line in lines] - found).max() < 1e-4


def test_killed_in_the_second_fold_it_ends_with_the_same_bits(run, packtrain, tmp_path):
    whole, command = run
    with subprocess.Popen([*command, tmp_path], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "fold-1/checkpoint-200").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert "Resuming from" in packtrain(*command[1:], tmp_path).stderr
    for name in ("oof_predictions.jsonl", *(f"fold-{i}/model.safetensors" for i in range(3))):
        assert (tmp_path / name).read_bytes() == (whole / name).read_bytes()
