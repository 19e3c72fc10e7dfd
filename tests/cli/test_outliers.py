"""A second shape for the longest examples changes a run only by rounding."""

import functools
import json

import numpy as np
import pytest
from checkpoint_samples import cut_off, model_bytes
from fake_tpu import on_fake, on_hosts
from harness import BERT, DEV, FIXTURES, TRAIN, assert_same_change, read_weights
from mlm_samples import DEV_TEXT, TEXT, WORDS, masked_model
from samples import copy_model, read_conll, write_lines

POSITIONS = "bert.embeddings.position_embeddings.weight"
COMMON = {"max_steps": 10, "learning_rate": 1e-3, "logging_steps": 1}
ONE, TWO = {"outlier_length": 0}, {"outlier_length": 64}
T5 = FIXTURES / "t5"


def with_outliers(path, places):
    """Each outlier is so many sentences in one."""
    records = read_conll(path)
    for place, count in places.items():
        joined = {key: [item for row in records[:count] for item in row[key]] for key in records[0]}
        records.insert(place, joined)
    return records


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The outliers are longer than the 128 tokens of a TPU's shortest row."""
    folder = tmp_path_factory.mktemp("outliers")
    weights = read_weights(BERT)
    weights[POSITIONS] = np.concatenate([weights[POSITIONS] * scale for scale in (1, -1, 2, -2)])
    rates = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), 0.1)
    model = copy_model(folder / "model", BERT, weights, max_position_embeddings=256, **rates)
    dev = write_lines(folder / "dev.json", with_outliers(DEV, {5: 13}))
    return COMMON | {
        "model_name_or_path": model,
        "train_file": write_lines(folder / "train.json", with_outliers(TRAIN, {20: 10, 22: 9})),
        "test_file": dev,
        "max_seq_length": 256,
        "per_device_train_batch_size": 8,
        "train_sampling_strategy": "sequential",
        "save_steps": 4,
    }


@pytest.fixture(scope="module")
def train(packtrain, recipe):
    return functools.cache(lambda **changes: packtrain.ner(**recipe | changes))


def assert_same(run, expected, model, loss_key="predict_loss"):
    assert "long_shape" in run.stats and "long_shape" not in expected.stats
    assert "Evaluation shape for longer examples" in run.stderr
    assert_same_change(read_weights(model), run.weights, expected.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), expected.logged(key), rtol=1e-4)
    assert run.stats["real_tokens"] == expected.stats["real_tokens"]
    assert run.results[loss_key] == pytest.approx(expected.results[loss_key], rel=1e-5)


@pytest.mark.parametrize(
    "variant",
    [{}, {"packing": False, "num_devices": 8, "per_device_train_batch_size": 1}],
    ids=["packed", "unpacked on 8 devices"],
)
def test_the_same_weights_and_predictions_as_in_one_shape(train, recipe, variant):
    run = train(**TWO, **variant)
    assert_same(run, train(**ONE), recipe["model_name_or_path"])
    assert run.tags == train(**ONE).tags


def test_two_hosts_compile_both_shapes_before_the_first_update(packtrain, train, recipe):
    run, _ = on_hosts(packtrain, recipe | TWO | {"per_device_train_batch_size": 1})
    assert_same(run, train(**ONE), recipe["model_name_or_path"])
    assert run.tags == train(**ONE).tags
    assert run.stats["row_length"] == 128 < run.stats["long_shape"]["row_length"]
    before, after = run.stderr.split("Memory on each device")
    assert before.count(" program") == run.stats["programs"] == 6 and " program" not in after


def test_a_run_resumes_in_the_same_shapes_or_in_others(packtrain, train, recipe, tmp_path):
    whole = train(**TWO)
    same = packtrain.ner(**recipe, **TWO, output_dir=cut_off(whole, tmp_path / "same", 4))
    assert "Resuming" in same.stderr and model_bytes(same) == model_bytes(whole)
    other = packtrain.ner(**recipe, **TWO, output_dir=cut_off(train(**ONE), tmp_path / "other", 4))
    assert "Resuming" in other.stderr
    assert_same(other, train(**ONE), recipe["model_name_or_path"])


def test_the_plan_and_the_stats_tell_of_both_shapes(packtrain, train, recipe):
    run = train(**TWO)
    stats, long = run.stats, run.stats["long_shape"]
    assert f"longer examples on each device: {long['rows']} x {long['row_length']} " in run.stderr
    long_steps = 2 * 2 // long["rows"]  # two outliers in one update of each epoch
    slots = (stats["micro_steps"] - long_steps) * stats["rows"] * stats["row_length"]
    slots += long_steps * long["rows"] * long["row_length"]
    assert stats["occupancy"] == pytest.approx(stats["real_tokens"] / slots)
    answer = packtrain.job("plan", "ner", **recipe, **TWO, json=True).results
    assert answer["choices"]["long_shape"] == long
    assert answer["choices"]["micro_steps"] == stats["micro_steps"] / stats["updates"]
    assert answer["occupancy"] == pytest.approx(stats["occupancy"])
    assert answer["peak_bytes"] == stats["planned_peak_bytes"]


def test_the_long_shape_shrinks_to_fit(train, recipe):
    limit = train(**TWO).stats["planned_peak_bytes"] * 9 // 10
    run = train(**TWO, memory_limit=limit)
    assert run.stats["planned_peak_bytes"] <= limit
    assert run.stats["long_shape"]["rows"] < train(**TWO).stats["long_shape"]["rows"]
    assert_same(run, train(**ONE), recipe["model_name_or_path"])


def test_where_memory_is_short_only_the_outliers_recompute(packtrain, recipe, tmp_path):
    deep = copy_model(tmp_path / "model", recipe["model_name_or_path"], num_hidden_layers=12)
    settings = recipe | TWO | on_fake(packtrain, hollow=1, devices=1) | {"model_name_or_path": deep}
    run = packtrain.job("plan", "ner", **settings, memory_limit="8MiB", json=True)
    choices = run.results["choices"]
    assert choices["long_shape"]["recompute"] and not choices["recompute"]
    assert "computed again for its gradients, in the longer examples only" in run.stderr


def test_only_a_run_that_is_long_enough_compiles_a_second_shape(packtrain, recipe):
    def choices(steps):
        settings = recipe | on_fake(packtrain, hollow=1, devices=1) | {"max_steps": steps}
        return packtrain.job("plan", "ner", **settings, json=True).results["choices"]

    assert "long_shape" not in choices(10)
    assert choices(10**9)["long_shape"]["row_length"] == 256


def test_a_corpus_on_disk(packtrain, tmp_path, text):
    model = masked_model(tmp_path)
    outlier = " ".join(WORDS * 6)
    settings = COMMON | {
        "model_name_or_path": model,
        "train_file": text(outlier, *TEXT.read_text().splitlines()),
        "validation_file": text(*DEV_TEXT.read_text().splitlines(), outlier, name="dev.txt"),
        "line_by_line": True,
    }
    run = packtrain.job("mlm", **settings, outlier_length=32)
    assert_same(run, packtrain.job("mlm", **settings, **ONE), model, "eval_loss")


def test_long_sources_long_targets_and_generation(packtrain, tmp_path):
    lines = (FIXTURES / "training/train.seq2seq.jsonl").read_text().splitlines()
    rows = list(map(json.loads, lines))
    long = " ".join(row["source"] for row in rows[:4])
    rows[2:2] = [{"source": long, "target": "Ravi"}, {"source": "Oslo", "target": long}]
    model = copy_model(tmp_path / "model", T5, dropout_rate=0.1)
    settings = COMMON | {
        "model_name_or_path": model,
        "train_file": write_lines(tmp_path / "train.json", rows),
        "test_file": write_lines(tmp_path / "test.json", rows[:12]),
        "generation_max_length": 8,
    }
    run = packtrain.job("seq2seq", **settings, **TWO)
    plain = packtrain.job("seq2seq", **settings, **ONE)
    assert_same(run, plain, model)
    assert run.stats["target_row_length"] == 64 < run.stats["long_shape"]["target_row_length"]
    assert "long decode program" in run.stderr and "long decode program" not in plain.stderr
    assert run.predictions == plain.predictions
    assert len({row["text"] for row in run.predictions}) > 1
