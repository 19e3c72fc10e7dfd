"""`packtrain plan` on the CPU. tests/targets has the accelerators' compilers."""

import functools
import json

import pytest
from harness import BERT, DEV, TRAINING
from samples import LABELS, copy_model


@pytest.fixture(scope="module")
def plan(packtrain, tmp_path_factory):
    model = copy_model(tmp_path_factory.mktemp("weightless") / "model")
    (model / "model.safetensors").unlink()

    @functools.cache
    def run(**changes):
        return packtrain.job("plan", "ner", **{"model_name_or_path": model} | TRAINING | changes)

    return run


def test_it_needs_no_weights_and_writes_nothing(plan):
    run = plan(json=True)
    assert run.results["fits"] is True
    assert not run.folder.exists()
    assert "Training  " not in run.stderr and "Training 100%" not in run.stderr


def test_a_huge_batch_is_fitted_into_little_memory(plan, text):
    sentences = ("to\tO\n" * (1 + index % 12) for index in range(65_536))
    settings = {"per_device_train_batch_size": 65_536, "memory_limit": "200MiB"}
    answer = plan(json=True, train_file=text(*sentences, name="huge.conll"), **settings).results
    assert answer["fits"] and answer["global_batch"] == 65_536
    assert answer["choices"]["micro_steps"] > 1


def test_it_foretells_the_run(plan, packtrain):
    answer = plan(json=True, validation_file=DEV).results
    stats = packtrain.train(validation_file=DEV).stats
    for key in ("programs", "global_batch", "updates", "devices", "platform"):
        assert answer[key] == stats[key]
    assert answer["peak_bytes"] == stats["planned_peak_bytes"] < answer["limit_bytes"]
    assert answer["occupancy"] == pytest.approx(stats["occupancy"])
    assert answer["choices"] == {
        "shard_weights": False,
        "micro_steps": stats["micro_steps"] / stats["updates"],
        **{key: stats[key] for key in ("rows", "row_length", "shard_optimizer", "recompute")},
        "compute": "f32",
    }
    assert (answer["optimizer"], answer["labels"]) == ("adamw", LABELS)
    assert answer["estimated_cycles"] is None


def test_flops_are_six_for_each_weight_and_slot_with_attention_on_top(plan):
    answer = plan(json=True).results
    config = json.loads((BERT / "config.json").read_bytes())
    width, layers = config["hidden_size"], config["num_hidden_layers"]
    weights = layers * (4 * width * width + 2 * width * config["intermediate_size"])
    slots = answer["choices"]["rows"] * answer["choices"]["row_length"]
    assert 1 < answer["flops"] / (6 * weights * slots) < 2.5
    assert answer["estimated_run_seconds"] == pytest.approx(10 * answer["estimated_step_seconds"])


def test_flops_leave_out_the_gradients_that_are_not_computed(plan):
    whole = plan(json=True).results
    config = json.loads((BERT / "config.json").read_bytes())
    width, layers = config["hidden_size"], config["num_hidden_layers"]
    weights = layers * (4 * width * width + 2 * width * config["intermediate_size"])
    factors = layers * 2 * 2 * width  # A and B of rank 1, for queries and values
    slots = whole["choices"]["rows"] * whole["choices"]["row_length"]
    lora = plan(json=True, use_peft=True, lora_r=1).results
    assert whole["flops"] - lora["flops"] == pytest.approx(slots * (2 * weights - 6 * factors))
    head = plan(json=True, freeze="body").results
    assert head["flops"] == pytest.approx(whole["flops"] / 3, rel=0.02)


def test_the_text_has_every_part(plan):
    lines = dict(line.split(":", 1) for line in plan().stdout.splitlines() if ":" in line)
    assert lines["Memory"].strip().startswith("fits, with ")
    assert lines["Programs"].strip() == "step"
    assert lines["Labels"].strip() == ", ".join(LABELS)
    assert lines["Cut examples"].strip() == "0 of 38 in train"
    assert 0.5 < float(lines["Occupancy"]) <= 1
    assert "an estimate" in lines["Time"]


def test_cut_examples_are_counted_and_labels_stay_text(packtrain, data):
    rows = [{"text": "a " * 30, "label": "red\x1b[2J"}, {"text": "a", "label": "blue"}]
    settings = {"train_file": data(*rows), "do_train": True, "max_seq_length": 8}
    run = packtrain.job("plan", "classify", memory_limit="1KiB", **settings)
    assert "Cut examples:  1 of 2 in train" in run.stdout
    assert "blue, red\\x1" in run.stdout and "\x1b" not in run.stdout


def test_a_plan_that_does_not_fit_is_an_answer(plan):
    answer = plan(json=True, memory_limit="64KiB").results
    assert answer["fits"] is False
    assert answer["peak_bytes"] > answer["limit_bytes"] == 64 * 1024
    assert "optimizer state" in answer["reason"] and "--optim adafactor" in answer["reason"]
    assert answer["reason"] in plan(memory_limit="64KiB").stdout


@pytest.mark.parametrize(
    ("size", "count"),
    [("2000", 2000), ("2kb", 2000), ("2K", 2048), ("1.5 KiB", 1536), ("0.01MB", 10_000)],
)
def test_sizes_have_units(plan, size, count):
    assert plan(json=True, memory_limit=size).results["limit_bytes"] == count


@pytest.mark.parametrize(
    "size", ["8", "GiB", "8 GiBs", "-1GB", "0x10GB", "nan", "1e30TB", "9000ib"]
)
def test_other_sizes_are_refused(packtrain, size):
    packtrain.refuses("--memory_limit must be a size", memory_limit=size, **TRAINING)


def test_an_unknown_target_lists_the_known(packtrain):
    packtrain.refuses("v9-8", "v2-8", "h100", command=("plan", "ner"), target="v9-8", **TRAINING)


@pytest.mark.parametrize("flag", [{"target": "v2-8"}, {"json": True}])
def test_a_run_refuses_the_flags_of_plan(packtrain, flag):
    packtrain.refuses("is for `packtrain plan ner`", **flag | TRAINING)


def test_it_needs_a_task(packtrain):
    assert "plan needs a task" in packtrain("plan", "--target", "v2-8", status=2).error
