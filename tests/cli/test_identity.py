"""What makes a run the same as an earlier one, also if the first release saved that."""

import os
import shutil

import pytest
from checkpoint_samples import STATE, cut_off, model_bytes
from harness import BERT, FIXTURES, TRAINING, assert_same_change, read_json, read_weights
from old_run import OLD, OLD_COMMAND
from safetensors.numpy import save_file
from samples import copy_model

OTHER_MODEL = "differs in the weights, config or labels of --model_name_or_path"
MATRICES = [name for name, value in read_weights(BERT).items() if value.ndim == 2]
T5 = {
    "model_name_or_path": FIXTURES / "t5",
    "train_file": FIXTURES / "training/train.seq2seq.jsonl",
    "max_steps": 1,
}


def nudged(folder, source, name):
    """With one value of one tensor changed."""
    weights = read_weights(source)
    weights[name] = weights[name].copy()
    weights[name].flat[-1] += 0.01
    return copy_model(folder, source, weights)


@pytest.fixture(scope="module")
def whole(packtrain):
    return packtrain.train(save_steps=5)


@pytest.fixture(scope="module")
def whole_t5(packtrain):
    return packtrain.job("seq2seq", **T5)


@pytest.fixture
def old_checkpoint(tmp_path):
    return shutil.copytree(OLD / "unfinished", tmp_path / "out")


@pytest.fixture(scope="module")
def todays(packtrain):
    return packtrain.job("classify", **OLD_COMMAND)


def length_of(run):
    return read_json(run.folder / "config.json")["packtrain_max_seq_length"]


def test_every_matrix_counts(packtrain, whole, tmp_path):
    for name in MATRICES:
        model = nudged(tmp_path / name, BERT, name)
        packtrain.refuses(
            OTHER_MODEL, model_name_or_path=model, output_dir=whole.folder, **TRAINING
        )


@pytest.mark.parametrize("change", [{"hidden_act": "relu"}, {"pad_token_id": 1}])
def test_the_config_counts(packtrain, whole, tmp_path, change):
    model = copy_model(tmp_path / "model", **change)
    packtrain.refuses(OTHER_MODEL, model_name_or_path=model, output_dir=whole.folder, **TRAINING)


@pytest.mark.parametrize(
    "change",
    [
        {"relative_attention_max_distance": 99},
        {"scale_decoder_outputs": False},
        {"dense_act_fn": "silu"},
    ],
)
def test_the_config_of_t5_counts(packtrain, whole_t5, tmp_path, change):
    settings = T5 | {"model_name_or_path": copy_model(tmp_path / "m", FIXTURES / "t5", **change)}
    packtrain.refuses(OTHER_MODEL, command=["seq2seq"], output_dir=whole_t5.folder, **settings)


def test_the_spread_of_new_weights_counts(packtrain, todays, tmp_path):
    model = copy_model(tmp_path / "model", OLD / "model", initializer_range=0.5)
    settings = OLD_COMMAND | {"model_name_or_path": model, "output_dir": todays.folder}
    packtrain.refuses(OTHER_MODEL, command=["classify"], **settings)


def test_how_the_model_is_stored_does_not(packtrain, whole, tmp_path):
    model = copy_model(tmp_path / "model", hidden_act="gelu_python", transformers_version="4.0")
    renamed = {name.removeprefix("bert."): value for name, value in read_weights(BERT).items()}
    save_file(renamed, model / "model.safetensors")
    run = packtrain.train(model_name_or_path=model, output_dir=cut_off(whole, tmp_path / "out", 5))
    assert "after update 5 of 10" in run.stderr and model_bytes(run) == model_bytes(whole)
    assert "older packtrain" not in run.stderr


@pytest.mark.parametrize("how", ["plain", "overwrite", "named"])
def test_an_old_checkpoint_resumes_with_its_length(packtrain, old_checkpoint, how):
    settings = {
        "plain": {"output_dir": old_checkpoint},
        "overwrite": {"output_dir": old_checkpoint, "overwrite_output_dir": True},
        "named": {"resume_from_checkpoint": old_checkpoint / "checkpoint-3"},
    }[how]
    run = packtrain.job("classify", **OLD_COMMAND | settings)
    assert "after update 3 of 6" in run.stderr and length_of(run) == 128
    start = read_weights(OLD / "unfinished/checkpoint-3")
    assert_same_change(start, run.weights, read_weights(OLD / "finished"))


def test_once_resumed_it_is_known_by_all_its_weights(packtrain, old_checkpoint, tmp_path):
    assert "weights" not in read_json(old_checkpoint / "checkpoint-3" / STATE)["run"]
    settings = OLD_COMMAND | {"output_dir": old_checkpoint}
    first = packtrain.job("classify", max_time="0.001s", **settings)
    assert "An older packtrain saved" in first.stderr
    model = nudged(tmp_path / "model", OLD / "model", "bert.encoder.layer.0.output.dense.weight")
    packtrain.refuses(OTHER_MODEL, command=["classify"], **settings | {"model_name_or_path": model})
    run = packtrain.job("classify", **settings)
    assert "after update 4 of 6" in run.stderr and length_of(run) == 128


def test_an_old_checkpoint_still_tells_another_model(packtrain, old_checkpoint, tmp_path):
    model = nudged(tmp_path / "model", OLD / "model", "bert.encoder.layer.0.output.dense.bias")
    settings = OLD_COMMAND | {"model_name_or_path": model, "output_dir": old_checkpoint}
    run = packtrain.refuses(OTHER_MODEL, command=["classify"], **settings)
    assert "examples" not in run.error


@pytest.mark.parametrize("how", ["restart", "finished", "flags", "model"])
def test_a_run_that_replaces_it_gets_todays_defaults(packtrain, todays, tmp_path, how):
    folder = shutil.copytree(
        OLD / ("finished" if how == "finished" else "unfinished"), tmp_path / "o"
    )
    other = nudged(tmp_path / "model", OLD / "model", "bert.encoder.layer.0.output.dense.bias")
    changes = {"flags": {"seed": 1}, "model": {"model_name_or_path": other}}.get(how, {})
    replaces = {"restart" if how == "restart" else "overwrite_output_dir": True}
    run = packtrain.job("classify", output_dir=folder, **OLD_COMMAND | changes | replaces)
    assert "Resuming" not in run.stderr and length_of(run) == 192
    assert (model_bytes(run) == model_bytes(todays)) == (not changes)
    assert ("Reading the data again" in run.stderr) == (how == "model")


def test_a_pipe_is_not_read_twice(packtrain, whole, tmp_path):
    folder = cut_off(whole, tmp_path / "out", 5)
    reading, writing = os.pipe()
    os.write(writing, TRAINING["train_file"].read_bytes().replace(b"B-PER", b"B-LOC", 1))
    os.close(writing)
    settings = TRAINING | {"train_file": "/dev/stdin", "process": {"stdin": reading}}
    packtrain.refuses("add --restart", output_dir=folder, overwrite_output_dir=True, **settings)
    os.close(reading)
