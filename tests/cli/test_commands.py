"""The ways to start a run, and the other commands."""

import json
import re

import pytest
from harness import BERT, DEV, TRAIN, TRAINING, flags, parse_lines
from samples import VOCABULARY, read_conll

SPAWN = "examples/pytorch/xla_spawn.py"
SCRIPT = "examples/pytorch/token-classification/run_ner.py"


@pytest.fixture(scope="module")
def loss(packtrain):
    return packtrain.train(do_train=True).results["train_loss"]


@pytest.mark.parametrize(
    "command", [[SCRIPT], ["run_ner.py"], ["-u", SCRIPT], [SPAWN, SCRIPT]], ids=" ".join
)
def test_script_forms(packtrain, loss, command):
    assert packtrain.job(*command, **TRAINING).results["train_loss"] == loss


@pytest.mark.parametrize("cores", [["--num_cores", "4"], ["--num_cores=4"]], ids=" ".join)
def test_the_launchers_cores_multiply_the_batch(packtrain, cores):
    run = packtrain.job(SPAWN, *cores, SCRIPT, **TRAINING | {"per_device_train_batch_size": 1})
    assert (run.stats["global_batch"], run.stats["devices"]) == (4, 1)
    assert run.results["train_loss"] == pytest.approx(packtrain.train().results["train_loss"])
    assert "The batch is that of the 4 cores asked for" in run.stderr


def test_flags_from_a_file(packtrain, loss, tmp_path):
    settings = {"model_name_or_path": BERT, "device": "cpu", "output_dir": tmp_path / "out"}
    path = tmp_path / "args.json"
    path.write_text(json.dumps(settings | TRAINING | {"do_train": True}, default=str))
    assert packtrain("ner", path).results["train_loss"] == loss
    assert packtrain(SCRIPT, path, "--max_steps", 20, "--restart").results["epoch"] == 2


def test_a_transformers_4_command(packtrain, loss):
    run = packtrain.job(
        SCRIPT,
        **TRAINING,
        do_train=True,
        overwrite_output_dir=True,
        pad_to_max_length=True,
        evaluation_strategy="no",
        optim="adamw_hf",
        device=None,
        no_cuda=True,
    )
    assert run.results["train_loss"] == loss
    assert "--pad_to_max_length has no effect" in run.stderr


def test_without_an_action_the_files_decide(packtrain):
    run = packtrain.train(validation_file=DEV, test_file=DEV)
    assert "running with --do_train --do_eval --do_predict\n" in run.stderr
    assert {"train_loss", "eval_loss", "predict_loss"} <= run.results.keys()
    run = packtrain.train(validation_file=DEV, do_train=False)
    assert "running with --do_eval\n" in run.stderr
    assert "train_loss" not in run.results


@pytest.fixture
def predict(packtrain, lookup):
    return lambda path, **settings: packtrain.job(
        "predict", model_name_or_path=lookup, test_file=path, **settings
    )


def test_predict_needs_no_tags(predict, tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("a\nLima\n\nPia\n")
    run = predict(path)
    assert run.predictions == [{"tags": ["O", "B-LOC"]}, {"tags": ["B-PER"]}]
    assert not {"predict_loss", "predict_f1"} & run.results.keys()


@pytest.mark.parametrize("first", [{}, {"id": None, "ner_tags": None}])
def test_predict_takes_tags_and_ids_from_the_rows_that_have_them(predict, data, first):
    run = predict(data(first | {"tokens": ["a"]}, {"id": 2, "tokens": ["L"], "ner_tags": ["O"]}))
    assert run.predictions == [{"tags": ["O"]}, {"id": 2, "tags": ["B-LOC"]}]
    assert run.results["predict_accuracy"] == 0


@pytest.mark.parametrize(
    ("column", "flag"), [("id", None), ("idx", None), ("Index", None), ("key", "key")]
)
def test_predict_copies_ids(predict, data, column, flag):
    ids = ["007", 2**60 + 1, 'é "x"\n', "007"]
    run = predict(data(*({column: id_, "tokens": ["a"]} for id_ in ids)), id_column=flag)
    assert run.predictions == [{column: id_, "tags": ["O"]} for id_ in ids]


def test_inspect_shows_the_examples_as_read(packtrain):
    rows = parse_lines(packtrain.inspect(TRAIN).stdout)
    expected, line = [], 1
    for record in read_conll(TRAIN):
        expected.append({"line": line, "words": record["tokens"], "tags": record["ner_tags"]})
        line += len(record["tokens"]) + 1
    assert rows == expected
    assert parse_lines(packtrain.inspect(TRAIN, max_train_samples=2).stdout) == expected[:2]


def test_inspect_with_a_model_needs_no_device_and_writes_nothing(packtrain, data, tmp_path):
    out = tmp_path / "out"
    run = packtrain.inspect(data("Lq ☃"), model_name_or_path=BERT, device="tpu", output_dir=out)
    pieces = ["[CLS]", "L", "##q", "[UNK]", "[SEP]"]
    assert parse_lines(run.stdout)[0]["input_ids"] == [VOCABULARY[piece] for piece in pieces]
    assert not out.exists()


def test_inspect_takes_the_first_file(packtrain):
    run = packtrain("inspect", "ner", *flags(validation_file=DEV, test_file=TRAIN))
    assert len(parse_lines(run.stdout)) == 13
    assert "--test_file is not shown" in run.stderr


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["-h"], ["help"], ["ner", "--help"], ["predict", "-h"], [SCRIPT, "--x", "--help"]],
    ids=" ".join,
)
def test_help(packtrain, arguments):
    run = packtrain(*arguments)
    assert "Usage:" in run.stdout and "--learning_rate" in run.stdout
    assert run.stderr == ""


def test_version(packtrain):
    assert re.fullmatch(r"packtrain \d+\.\d+\.\d+\n", packtrain("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a command"),
        (["nre"], '"nre" is not a task; the tasks are: classify'),
        (["--do_train", "ner"], "the command comes before the flags"),
        (["ner"], "nothing to do"),
        (["inspect"], "inspect needs a task"),
        (["inspect", "ner"], "nothing to inspect"),
        (["predict"], "--model_name_or_path is needed"),
        (["predict", "--model_name_or_path", BERT], "needs --test_file"),
        ([SPAWN, "--num_cores", "8"], "needs a script"),
        (["ner", "missing.json"], "missing.json"),
    ],
)
def test_incomplete_commands(packtrain, arguments, cause):
    run = packtrain(*arguments, status=2)
    assert cause in run.error
    assert run.stdout == ""
