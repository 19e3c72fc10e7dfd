"""One error that names the cause and the place, before any compile and any output."""

import gzip
import json

import numpy as np
import pytest
from harness import BERT, DEV, FIXTURES, TRAIN, read_weights, snapshot
from samples import EMBEDDINGS, copy_model

DISTILBERT = FIXTURES / "distilbert"
GOOD = b'{"tokens": ["a"], "ner_tags": ["O"]}\n'
CONLL = b"a\tO\nb\tO\n\nc\tO\n"


def second(**fields):
    return GOOD + json.dumps({"tokens": ["a"], "ner_tags": ["O"]} | fields).encode()


# Content, line and cause.
BAD_FILES = {
    "empty": (b"", None, "no examples"),
    "blank": (b"\n \n", None, "no examples"),
    "cut gzip": (gzip.compress(CONLL, mtime=0)[:-6], None, "gzip"),
    "missing tag": (CONLL + b"d\n", 5, "1 column"),
    "spare column": (CONLL + b"d\te\tO\n", 5, "3 columns"),
    "two encodings": (CONLL + "café\tO\n".encode() + b"caf\xe9\tO\n", 6, "UTF-8"),
    "nul": (CONLL + b"d\0\tO\n", 5, "NUL"),
    "cut json": (GOOD + GOOD[:20], 2, "JSON"),
    "surrogate": (second(tokens=["\ud800"]), 2, "Unicode"),
    "null columns": (b'{"tokens": null, "ner_tags": null}', 1, '"tokens" must be a list'),
    "later no words": (GOOD + b'{"ner_tags": ["O"]}', 2, '"tokens" must be a list'),
    "unsplit words": (second(tokens="a b"), 2, "is a single value"),
    "unequal lists": (second(tokens=["a", "b"]), 2, "2 words but 1 tags"),
    "null word": (second(tokens=[None]), 2, 'item 1 of "tokens" is null'),
    "decimal word": (second(tokens=[1.5]), 2, "write it in quotes"),
    "decimal tag": (second(ner_tags=[0.5]), 2, 'item 1 of "ner_tags" is not text'),
    "nested tag": (second(ner_tags=[["O"]]), 2, 'item 1 of "ner_tags" is not text'),
    "blank tag": (second(ner_tags=[" "]), 2, 'item 1 of "ner_tags" is empty'),
}
UNTAGGED_FILES = {
    "csv": (b"text,label\nso good,1\nbad,0\n", 2, "Tagged sentences are CoNLL"),
    "no words": (b'{"text": "a b", "label": 1}', 1, 'among "text", "label"'),
    "words only": (b"a\nb\n", 1, "--label_column_name"),
    "rival columns": (b'{"tokens": ["a"], "x": ["O"], "y": ["O"]}', 1, 'the tags: "x", "y"'),
    "later no tags": (second(ner_tags=None), 2, '"ner_tags" must be a list'),
}


@pytest.mark.parametrize(
    ("flag", "case"),
    [
        *((flag, case) for flag in ("train_file", "test_file") for case in BAD_FILES),
        *((flag, case) for flag in ("train_file", "validation_file") for case in UNTAGGED_FILES),
    ],
)
def test_bad_data(packtrain, tmp_path, flag, case):
    content, line, cause = (BAD_FILES | UNTAGGED_FILES)[case]
    path = tmp_path / "data"
    path.write_bytes(content)
    run = packtrain.refuses(**{"train_file": TRAIN, flag: path})
    place = f"error: {path}:{line}: " if line else f"error: {path}: "
    assert run.error.startswith(place)
    assert cause in run.error.removeprefix(place)


@pytest.mark.parametrize("flag", ["train_file", "validation_file", "test_file"])
def test_missing_data(packtrain, tmp_path, flag):
    packtrain.refuses("absent.conll: ", "No such file", f"--{flag}", **{flag: "absent.conll"})
    packtrain.refuses(f"{tmp_path}: ", "Is a directory", **{flag: tmp_path})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learning_rte": 1}, "--learning_rate"),
        ({"learning_rate": "fast"}, "--learning_rate"),
        ({"per_device_train_batch_size": 0}, "--per_device_train_batch_size"),
        ({"num_train_epochs": 0}, "trains nothing"),
        ({"lr_scheduler_type": "linaer"}, "linear"),
        ({"lr_scheduler_kwargs": '{"powr": 2}'}, "powr"),
        ({"do_eval": True, "validation_split_percentage": 0}, "--do_eval needs --validation_file"),
        (
            {"eval_strategy": "epoch", "validation_split_percentage": 0},
            "--eval_strategy needs --validation_file",
        ),
        ({"dataset_name": "wnut_17"}, "--train_file"),
        ({"fp16_full_eval": True}, "--bf16"),
        ({"max_seq_length": 2}, "raise --max_seq_length"),
        ({"dataloader_drop_last": True, "per_device_train_batch_size": 39}, "none of the 38"),
        ({"num_devices": 65}, "--num_devices"),
        ({"text_column_name": "word"}, f'{TRAIN}:1: no column "word"'),
        ({"label_column_name": "pos"}, f'{TRAIN}:1: no column "pos"'),
        (
            {"text_column_name": "tokens", "label_column_name": "tokens"},
            "both the words and the tags",
        ),
        ({"test_file": DEV, "id_column": "key"}, f'{DEV}:1: no column "key"'),
        ({"model_name_or_path": None}, "--model_name_or_path is needed"),
        ({"model_name_or_path": "./absent"}, "./absent: there is no such folder"),
        ({"model_name_or_path": "owner/absent"}, "HF_HUB_OFFLINE"),
        ({"model_name_or_path": BERT / "config.json"}, "give the folder"),
        ({"config_name": DISTILBERT, "tokenizer_name": DISTILBERT}, "do not belong"),
        ({"tokenizer_name": FIXTURES / "training"}, "tokenizer.json"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_bad_flags(packtrain, settings, cause):
    packtrain.refuses(cause, train_file=TRAIN, **settings)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "mamba"}, "mamba"),
        ({"hidden_act": "unheard_of"}, "unheard_of"),
        ({"num_attention_heads": 3}, "config.json"),
        ({"num_hidden_layers": 3}, "has no tensor bert.encoder.layer.2."),
        ({"intermediate_size": 32}, "[24, 16] instead of [32, 16]"),
        ({"vocab_size": 50}, f"{TRAIN}:1: the tokenizer gives the id"),
        ({"id2label": {"0": "O", "2": "B-LOC"}}, "no name for label 1"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_bad_config(packtrain, tmp_path, config, cause):
    model = copy_model(tmp_path / "model", **config)
    packtrain.refuses(cause, model_name_or_path=model, train_file=TRAIN)


@pytest.mark.parametrize("damage", ["deleted", "emptied", "halved", "text"])
@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_damaged_model_files(packtrain, tmp_path, name, damage):
    path = copy_model(tmp_path / "model") / name
    whole = path.read_bytes()
    contents = {"emptied": b"", "halved": whole[: len(whole) // 2], "text": b"<html>Not Found\n"}
    path.unlink() if damage == "deleted" else path.write_bytes(contents[damage])
    packtrain.refuses(path.parent, name, model_name_or_path=path.parent, train_file=TRAIN)


def test_weights_that_are_not_finite(packtrain, tmp_path):
    weights = read_weights(BERT)
    weights[EMBEDDINGS][7, 7] = np.nan
    model = copy_model(tmp_path / "model", weights=weights)
    settings = {"train_file": TRAIN, "max_steps": 1, "env": {"XDG_CACHE_HOME": tmp_path / "cache"}}
    cold = packtrain.refuses(EMBEDDINGS, "not finite", model_name_or_path=model, **settings)
    packtrain.ner(**settings)
    warm = packtrain.ner(status=2, model_name_or_path=model, **settings)
    assert "from the cache" in warm.stderr  # it is loaded while the weights are read
    assert warm.error == cold.error and not warm.folder.exists()


def test_an_output_dir_that_cannot_be_a_folder(packtrain, data):
    path = data("a")
    for folder in (path, path / "out"):
        packtrain.refuses(folder, "is a file", train_file=TRAIN, output_dir=folder)


def test_an_earlier_run_is_left_as_it_was(packtrain, tmp_path, data):
    folder = copy_model(tmp_path / "out")
    packtrain.refuses(train_file=TRAIN, test_file=data({"tokens": 1}), output_dir=folder)
    assert snapshot(folder) == snapshot(BERT)


def test_users_text_cannot_steer_the_terminal(packtrain, data):
    run = packtrain.refuses(r"B-\x1B[2J\x0AX", validation_file=data("a/B-\x1b[2J\nX"))
    assert "\x1b" not in run.stderr
