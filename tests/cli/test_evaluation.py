"""Each example is scored once and predicted in its place. The model's answers are known."""

import pytest
from samples import lookup_loss, sentence

# Their lengths rise and fall, so that packing reorders them.
ROWS = [" ".join(["a"] * (index * 5 % 7) + ["Lima/B-LOC"]) for index in range(13)]
RIGHT_TAGS = [sentence(row)["ner_tags"] for row in ROWS]
WORDS = sum(map(len, RIGHT_TAGS))


@pytest.mark.parametrize("wrong_row", [0, 12])
@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("devices", [1, 3, 8])
def test_one_mistake_in_thirteen(packtrain, lookup, data, devices, batch, wrong_row):
    rows = list(ROWS)
    rows[wrong_row] = rows[wrong_row].replace("B-LOC", "B-PER")
    path = data(*rows)
    run = packtrain.ner(
        model_name_or_path=lookup,
        validation_file=path,
        test_file=path,
        num_devices=devices,
        per_device_eval_batch_size=batch,
    )
    assert run.stats["devices"] == devices
    assert run.tags == RIGHT_TAGS
    for split in ("eval", "predict"):
        assert run.results[f"{split}_samples"] == 13
        assert run.results[f"{split}_f1"] == pytest.approx(12 / 13)
        assert run.results[f"{split}_accuracy"] == pytest.approx((WORDS - 1) / WORDS)
        assert run.results[f"{split}_loss"] == pytest.approx(lookup_loss(WORDS - 1, 1), rel=1e-4)


@pytest.mark.parametrize("packing", ["true", "false"])
def test_fewer_rows_than_devices(packtrain, lookup, data, packing):
    run = packtrain.ner(
        model_name_or_path=lookup, test_file=data(*ROWS[:3]), num_devices=8, packing=packing
    )
    assert run.tags == RIGHT_TAGS[:3]
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(1, 0), rel=1e-4)


def test_more_rows_than_are_packed_at_once(packtrain, lookup, data):
    copies = 400
    run = packtrain.ner(model_name_or_path=lookup, test_file=data(*ROWS * copies, "Lima"))
    assert run.tags == [*RIGHT_TAGS * copies, ["B-LOC"]]
    assert run.results["predict_accuracy"] == pytest.approx(1 - 1 / (WORDS * copies + 1), abs=1e-9)
    assert run.results["predict_loss"] == pytest.approx(lookup_loss(WORDS * copies, 1), rel=1e-4)


def test_scores_by_entity_type(packtrain, lookup, data):
    run = packtrain.ner(
        model_name_or_path=lookup,
        validation_file=data("Lima/B-LOC a Port/B-LOC", "Pia/B-PER"),
        return_entity_level_metrics=True,
    )
    expected = {
        "LOC_precision": 1,
        "LOC_recall": 1 / 2,
        "LOC_number": 2,
        "PER_precision": 1 / 2,
        "PER_recall": 1,
        "PER_number": 1,
        "overall_f1": 2 / 3,
        "overall_accuracy": 3 / 4,
    }
    assert {key: run.results[f"eval_{key}"] for key in expected} == pytest.approx(expected)
    assert "eval_f1" not in run.results


def test_loss_only(packtrain, lookup, data):
    run = packtrain.ner(
        model_name_or_path=lookup, validation_file=data("Lima/B-LOC a"), prediction_loss_only=True
    )
    assert run.results["eval_loss"] == pytest.approx(lookup_loss(2, 0), rel=1e-4)
    assert not {"eval_f1", "eval_accuracy"} & run.results.keys()
