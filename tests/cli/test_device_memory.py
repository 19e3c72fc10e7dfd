"""Memory on the host and on the devices, as a fake TPU that holds no data counts it."""

import numpy as np
import pytest
from fake_tpu import assert_nothing_saved, on_fake
from harness import BERT, read_json, read_weights
from mlm_samples import WORDS, masked_model
from samples import copy_model


def exhaust(packtrain, fault, number=1):
    """Returns the message, which must be short."""
    run = packtrain.train(status=1, **on_fake(packtrain, hollow=1, fault=fault, fault_at=number))
    assert len(run.error) < 700 and "Largest program allocations" not in run.stderr
    assert_nothing_saved(run)
    return run.error


def test_a_compiler_that_refuses_every_plan(packtrain):
    message = exhaust(packtrain, "compile-full")
    assert "does not fit" in message and "--max_seq_length" in message


@pytest.mark.parametrize(
    ("fault", "number"),
    [
        ("upload-full", 1),
        ("upload-full-late", 1),
        ("launch-full", 1),
        ("launch-full", 4),
        ("launch-full-late", 1),
        ("launch-full-late", 4),
    ],
)
def test_a_device_that_is_fuller_than_planned(packtrain, fault, number):
    message = exhaust(packtrain, fault, number)
    assert "Error allocating device buffer" in message
    assert "--per_device_train_batch_size" in message and "--memory_limit" in message


def test_a_model_that_cannot_fit_is_refused_before_any_launch(packtrain, tmp_path):
    report = tmp_path / "report.json"
    weights = sum(value.nbytes for value in read_weights(BERT).values())
    fake = on_fake(packtrain, hollow=1, devices=1, memory=2 * weights, report=report)
    run = packtrain.train(status=1, **fake)  # AdamW needs three times the weights
    assert read_json(report)["launches"] == 0
    assert_nothing_saved(run)


def test_the_host_holds_at_most_one_copy_of_the_model(packtrain, tmp_path):
    larger = {16: 512, 24: 2048, 185: 86000}
    weights = {
        name: np.zeros([larger.get(size, size) for size in value.shape], np.float32)
        for name, value in read_weights(BERT).items()
    }
    size = sum(value.nbytes for value in weights.values())
    assert size > 200e6
    model = copy_model(
        tmp_path / "model", BERT, weights, hidden_size=512, intermediate_size=2048, vocab_size=86000
    )

    def peak(model, devices):
        fake = on_fake(packtrain, hollow=1, devices=devices)
        run = packtrain.train(model_name_or_path=model, max_steps=2, **fake)
        (run.folder / "model.safetensors").unlink()
        return run.stats["peak_rss_bytes"]

    tiny, one, eight = peak(BERT, 1), peak(model, 1), peak(model, 8)
    (model / "model.safetensors").unlink()
    assert one - tiny < 1.1 * size
    assert eight - one < 0.1 * size


def test_device_memory_does_not_grow_with_the_evaluation(packtrain, tmp_path, text):
    model = masked_model(tmp_path)

    def evaluate(rows):
        report = tmp_path / "report.json"
        run = packtrain.job(
            "mlm",
            model_name_or_path=model,
            validation_file=text(*[" ".join(WORDS)] * rows, name=f"{rows}.txt"),
            line_by_line=True,
            packing=False,
            per_device_eval_batch_size=4,
            **on_fake(packtrain, hollow=1, report=report),
        )
        assert run.results["eval_samples"] == rows
        return read_json(report)

    few, many = evaluate(100), evaluate(20_000)
    assert many["launches"] > 100 * few["launches"]
    assert many["peak_buffers"] == few["peak_buffers"]
    assert many["peak_bytes"] < 1.1 * few["peak_bytes"]
    assert many["live_objects"] == 0
