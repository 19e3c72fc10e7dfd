"""`packtrain mlm` from the command to the saved model, and `predict` with that."""

import json
import math

import numpy as np
import pytest
from harness import BERT, FIXTURES, flags, parse_lines, read_json, read_weights
from mlm_samples import (
    DEV_TEXT,
    PEAK,
    TEXT,
    WORDS,
    constant_model,
    counting_model,
    masked_model,
    vocabulary_of,
)
from samples import EMBEDDINGS, VOCABULARY, copy_model

SPAWN = ["examples/legacy/seq2seq/xla_spawn.py", "--num_cores", "8"]
TORCH_SCRIPT = "examples/pytorch/language-modeling/run_mlm.py"
TENSORFLOW_SCRIPT = "examples/tensorflow/language-modeling/run_mlm.py"
TINY = "hidden_size=16, num_hidden_layers=1,num_attention_heads=2,intermediate_size=8"

# With these flags, runs on one model share their programs.
ONE_SHAPE = {
    "line_by_line": True,
    "max_seq_length": 8,
    "packing": False,
    "per_device_train_batch_size": 8,
    "train_sampling_strategy": "sequential",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return masked_model(tmp_path_factory.mktemp("masked"))


@pytest.fixture
def mlm(packtrain, model):
    defaults = {"model_name_or_path": model, "train_file": TEXT} | ONE_SHAPE
    return lambda *command, **settings: packtrain.job(*command or ["mlm"], **defaults | settings)


@pytest.fixture
def refuses(packtrain, model):
    defaults = {"command": ["mlm"], "model_name_or_path": model, "train_file": TEXT}
    return lambda *fragments, **settings: packtrain.refuses(*fragments, **defaults | settings)


def test_masks_are_fresh_each_epoch_and_fixed_in_evaluation(mlm):
    still = {"learning_rate": 0, "mlm_probability": 0.5, "validation_file": DEV_TEXT}
    run = mlm(**still, num_train_epochs=2, logging_steps=1, eval_strategy="epoch")
    losses = np.array(run.logged("loss"))
    assert len(losses) == 10 and np.all(losses[:5] != losses[5:])
    other = mlm(**still, seed=7, train_file=None)
    assert run.logged("eval_loss") == pytest.approx([other.results["eval_loss"]] * 2, rel=1e-6)


@pytest.mark.parametrize(
    ("rows", "percent", "held"),
    [(10, None, 0), (30, None, 2), (50, None, 2), (70, None, 4), (40, 20, 8), (40, 0, 0)],
)
def test_the_held_out_count_rounds_half_to_even(mlm, text, rows, percent, held):
    path = text(*[" ".join(WORDS)] * rows)
    run = mlm(train_file=path, validation_split_percentage=percent, max_steps=1)
    assert run.results["train_samples"] == rows - held
    assert run.results.get("eval_samples", 0) == held


@pytest.mark.parametrize("by_line", [True, False])
def test_the_first_rows_are_held_out_and_blank_ones_count(mlm, text, by_line):
    lines = TEXT.read_text().splitlines()
    lines.insert(1, "")
    settings = {"max_steps": 3, "line_by_line": by_line, "learning_rate": 1e-2}
    split = mlm(train_file=text(*lines), validation_split_percentage=20, **settings)
    files = {"train_file": text(*lines[8:]), "validation_file": text(*lines[:8], name="dev.txt")}
    apart = mlm(**files, **settings)
    for key in ("train_samples", "eval_samples", "train_loss", "eval_loss"):
        assert split.results[key] == apart.results[key]


def test_loss_perplexity_and_accuracy(packtrain, mlm, text, tmp_path):
    model = constant_model(tmp_path, "bert", VOCABULARY["the"])
    path = text(*["the old the it was the"] * 50)
    shown = packtrain(
        "inspect", "mlm", *flags(model_name_or_path=model, validation_file=path, **ONE_SHAPE)
    )
    labels = [label for row in parse_lines(shown.stdout) for label in row["labels"] if label >= 0]
    accuracy = labels.count(VOCABULARY["the"]) / len(labels)
    loss = math.log(math.exp(PEAK) + len(VOCABULARY) - 1) - PEAK * accuracy
    assert 0 < accuracy < 1
    run = mlm(model_name_or_path=model, train_file=None, validation_file=path)
    expected = {"eval_accuracy": accuracy, "eval_loss": loss, "perplexity": math.exp(loss)}
    saved = read_json(run.folder / "eval_results.json")
    assert {key: saved[key] for key in expected} == pytest.approx(expected, rel=1e-5)


def test_batches_in_which_nothing_is_chosen(mlm, text):
    path = text(*["fog"] * 50)
    run = mlm(train_file=path, per_device_train_batch_size=1, do_train=True, logging_steps=1)
    losses = run.logged("loss")
    assert 0 < len(losses) == run.stats["updates"] - run.stats["updates_without_labels"] < 100
    assert run.results["train_loss"] == pytest.approx(np.mean(losses), rel=1e-5)
    assert all(np.isfinite(value).all() for value in run.weights.values())


def test_an_evaluation_in_which_nothing_is_chosen(mlm):
    run = mlm(train_file=None, validation_file=DEV_TEXT, mlm_probability=1e-9)
    assert "no validation token was chosen" in run.warnings
    assert not {"eval_loss", "eval_accuracy", "perplexity"} & run.results.keys()


def test_the_saved_model_is_tied_scores_the_same_and_can_be_fine_tuned(packtrain, mlm, model):
    run = mlm(validation_file=DEV_TEXT, max_steps=20, learning_rate=1e-2)
    assert run.weights.keys() == read_weights(model).keys()
    config = read_json(run.folder / "config.json")
    assert config["architectures"] == ["BertForMaskedLM"] and "id2label" not in config
    evaluation = {"train_file": None, "validation_file": DEV_TEXT}
    again = mlm(model_name_or_path=run.folder, max_seq_length=None, **evaluation)
    assert again.results["eval_loss"] == pytest.approx(run.results["eval_loss"], rel=1e-6)
    assert again.results["perplexity"] < mlm(**evaluation).results["perplexity"]
    tuned = packtrain.job(
        "classify",
        model_name_or_path=run.folder,
        train_file=FIXTURES / "training/train.jsonl",
        do_train=True,
        max_steps=1,
        learning_rate=0,
    )
    assert "Newly initialised weights: bert.pooler.dense" in tuned.stderr
    np.testing.assert_array_equal(tuned.weights[EMBEDDINGS], run.weights[EMBEDDINGS])
    assert not any(name.startswith("cls.") for name in tuned.weights)


def test_from_scratch_by_type_and_then_by_configuration(mlm):
    roberta = FIXTURES / "roberta"
    settings = {"model_name_or_path": None, "tokenizer_name": roberta, "do_train": True}
    settings |= {"max_steps": 1, "learning_rate": 0}
    run = mlm(model_type="roberta", config_overrides=TINY + ",hidden_dropout_prob=0", **settings)
    config = read_json(run.folder / "config.json")
    assert config["architectures"] == ["RobertaForMaskedLM"]
    assert (config["vocab_size"], config["pad_token_id"], config["hidden_size"]) == (351, 1, 16)
    assert repr(config["hidden_dropout_prob"]) == "0.0"
    table = run.weights["roberta.embeddings.word_embeddings.weight"]
    assert table.std() == pytest.approx(0.02, rel=0.05) and not table[1].any()
    assert run.results["train_loss"] == pytest.approx(math.log(351), rel=0.02)
    same = mlm(config_name=run.folder, **settings)
    other = mlm(config_name=run.folder, seed=1, **settings)
    assert same.results["train_loss"] == run.results["train_loss"] != other.results["train_loss"]


def test_a_larger_tokenizer_grows_the_vocabulary(mlm, refuses, model, text, tmp_path):
    folder = copy_model(tmp_path / "grown", model)
    description = read_json(folder / "tokenizer.json")
    added = {"id": len(VOCABULARY), "content": "kite", "special": False}
    description["added_tokens"].append(description["added_tokens"][0] | added)
    (folder / "tokenizer.json").write_text(json.dumps(description))
    refuses("186 tokens", model_name_or_path=folder, train_file=None, validation_file=TEXT)
    settings = {"train_file": text(*["kite " * 6] * 8), "max_steps": 1, "do_train": True}
    run = mlm(model_name_or_path=folder, learning_rate=0, **settings)
    assert read_json(run.folder / "config.json")["vocab_size"] == 186
    for name in (EMBEDDINGS, "cls.predictions.bias"):
        old = read_weights(model)[name]
        np.testing.assert_allclose(run.weights[name], [*old, old.mean(axis=0)], atol=1e-6)


FORUM_FLAGS = {"validation_split_percentage": 20, "learning_rate": 2e-5, "num_train_epochs": 4}


@pytest.mark.parametrize(
    ("command", "name", "settings"),
    [
        (
            [*SPAWN, TORCH_SCRIPT, "--do_train", "--do_eval", "--overwrite_output_dir"],
            "text.txt",
            {"tpu_num_cores": 8, "per_device_train_batch_size": 1},
        ),
        ([TENSORFLOW_SCRIPT], "text.csv", {"tpu": "ADDRESS"}),
    ],
    ids=["xla_spawn", "tensorflow"],
)
def test_commands_for_a_tpu(mlm, refuses, text, command, name, settings):
    header = ["text"] if name.endswith(".csv") else []
    settings = (
        settings
        | FORUM_FLAGS
        | {"train_file": text(*header, *TEXT.read_text().splitlines(), name=name)}
    )
    run = mlm(*command, **settings)
    assert (run.stats["global_batch"], run.stats["updates"]) == (8, 16)
    expected = mlm(**FORUM_FLAGS).results[
        "perplexity"
    ]  # without micro-steps, which round otherwise
    assert run.results["perplexity"] == pytest.approx(expected, rel=1e-6)
    error = refuses(command=command, status=1, device=None, **settings).error
    if "not-libtpu.so" in error:
        pytest.skip("this machine has a TPU")
    assert "has no TPU" in error and "--device cpu" in error


@pytest.mark.parametrize(
    ("family", "piece", "mask"),
    [("bert", "The", "[MASK]"), ("roberta", "ĠThe", "<mask>"), ("xlm-roberta", "▁The", "<mask>")],
)
def test_predict_fills_in_masks(packtrain, data, tmp_path, family, piece, mask):
    model = constant_model(tmp_path, family, vocabulary_of(family)[piece])
    path = data({"id": "07", "text": f"{mask} ferry  left {mask} é"}, {"text": "no mask"})
    run = packtrain.job("predict", model_name_or_path=model, test_file=path)
    size = read_json(model / "config.json")["vocab_size"]
    scores = pytest.approx([1 / (1 + (size - 1) * math.exp(-PEAK))] * 2, rel=1e-5)
    assert run.predictions == [
        {"id": "07", "text": "The ferry  left The é", "tokens": ["The", "The"], "scores": scores},
        {"text": "no mask", "tokens": [], "scores": []},
    ]
    assert not {"predict_loss", "perplexity"} & run.results.keys()


def test_each_mask_gets_its_own_answer_up_to_the_cut(packtrain, text, tmp_path):
    answers = ["and", "to", "##ry", "is", "was"]
    model = counting_model(tmp_path, [VOCABULARY[piece] for piece in answers])
    path = text("[MASK] it [MASK]", "", "fer[MASK] it [MASK] [MASK]")
    run = packtrain.job("predict", model_name_or_path=model, test_file=path, max_seq_length=6)
    assert [row["text"] for row in run.predictions] == ["to it is", "", "ferry it was [MASK]"]
    assert f"{path}:3: the first of the texts with a mask past the cut at 6" in run.warnings


def test_predict_without_a_mask_names_the_token(refuses, text):
    settings = {"command": ["predict"], "train_file": None, "max_seq_length": 4}
    refuses("no text holds [MASK], so", test_file=text("the <mask>"), **settings)
    refuses("[MASK] before the cut", test_file=text("it is the [MASK]"), **settings)


@pytest.mark.parametrize("by_line", [True, False])
@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (b"", {}, "has no rows"),
        (b"\n \n\n", {}, "no text to train on"),
        (b"it\ntea\xe3\x81", {}, "text.txt:2: "),
        (b"it\n", {"do_train": True, "do_eval": True}, "held out has no examples"),
        (b"\n" * 40, {"do_eval": True}, "held out has no examples"),
        (b"\n" * 39 + b"it\n", {"do_eval": True}, "held out has no examples"),
        (b"it\n", {"validation_split_percentage": 60}, "lower --validation_split_percentage"),
        (b"it\n" + b"\n" * 39, {}, "lower --validation_split_percentage"),
        (b"it\n", {"text_column_name": "body"}, '"body"'),
    ],
)
def test_bad_text(refuses, tmp_path, content, settings, cause, by_line):
    path = tmp_path / "text.txt"
    path.write_bytes(content)
    refuses(path, cause, train_file=path, line_by_line=by_line, **settings)


SCRATCH = {"model_name_or_path": None, "tokenizer_name": BERT, "model_type": "bert"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mlm_probability": 0}, "--mlm_probability"),
        ({"mask_replace_prob": 0.95}, "add up to more"),
        ({"validation_split_percentage": 100}, "--validation_split_percentage"),
        ({"max_seq_length": 2}, "raise --max_seq_length"),
        ({"config_overrides": TINY}, "check --config_overrides"),
        ({"model_name_or_path": BERT, "do_eval": True}, "add --do_train"),
        ({"model_name_or_path": None, "config_name": BERT}, "needs --tokenizer_name"),
        (SCRATCH | {"tokenizer_name": None}, "needs --tokenizer_name"),
        (SCRATCH | {"model_type": "mamba"}, "use one of: bert"),
        (SCRATCH | {"model_type": "gpt2"}, "gpt2 has no masked language model; use bert"),
        (SCRATCH | {"config_overrides": "n_embd=8"}, "it has: model_type"),
        (SCRATCH | {"config_overrides": "hidden_size"}, "name=value"),
        (SCRATCH | {"config_overrides": "hidden_size=big"}, "hidden_size must be a whole number"),
        (SCRATCH | {"config_overrides": "hidden_size=16"}, "multiple of num_attention_heads"),
        (SCRATCH | {"config_overrides": "tie_word_embeddings=2"}, 'cannot be "2"'),
        (SCRATCH | {"config_overrides": TINY, "do_eval": True}, "all weights are random"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value,
)
def test_bad_flags(refuses, settings, cause):
    refuses(cause, **settings)
