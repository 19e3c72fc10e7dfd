"""One more than each limit of docs/data.md is refused by name. Nothing here is compiled."""

import base64
import json
import struct

import pytest
from harness import BERT, FIXTURES, TRAIN, read_json
from samples import copy_model
from tokenizer_charsmap import charsmap

MIB = 1 << 20
T5 = FIXTURES / "t5"


def nested(levels):
    return '{"text": "a", "more": ' + "[" * (levels - 1) + "]" * (levels - 1) + "}"


def columns(count):
    return "text" + "".join(f",c{index}" for index in range(1, count)) + "\na" + "," * (count - 1)


# The task, the file's name, the limit, the content for a size, and what the refusal says.
DATA_LIMITS = {
    "line": ("mlm", "a.txt", 16 * MIB, lambda n: " " * n + "\na", "limit of 16 MiB"),
    "nesting": ("mlm", "a.jsonl", 2048, nested, "limit of 2048 levels"),
    "columns": ("mlm", "a.csv", 16384, columns, "limit of 16384 columns"),
    "words": ("ner", "a.conll", 100000, lambda n: "a O\n" * n, "limit of 100000 words"),
    "conll columns": (
        "ner",
        "a.conll",
        64,
        lambda n: "a " + "x " * (n - 2) + "O\n",
        "limit of 64 columns",
    ),
}


@pytest.mark.parametrize("name", DATA_LIMITS)
def test_data_files(packtrain, tmp_path, name):
    task, file, limit, content, cause = DATA_LIMITS[name]
    path = tmp_path / file
    path.write_text(content(limit))
    assert packtrain("inspect", task, "--train_file", path).stdout.count("\n") == 1
    path.write_text(content(limit + 1))
    error = packtrain("inspect", task, "--train_file", path, status=2).error
    assert error.startswith(f"error: {path}:1: ") and cause in error


@pytest.mark.parametrize(
    ("task", "name"), [("mlm", "a.txt"), ("ner", "a"), ("classify", "a.csv"), ("seq2seq", "a.json")]
)
def test_a_line_without_end_is_not_read_to_its_end(packtrain, tmp_path, task, name):
    """The NULs that follow would give another error."""
    path = tmp_path / name
    with path.open("w") as stream:
        stream.write({"a.json": '{"source": "', "a": "a O\n\nb O\n"}.get(name, ""))
        stream.write("many words " * 4 * MIB)
        stream.truncate(100 * MIB)
    assert "limit of 16 MiB" in packtrain("inspect", task, "--train_file", path, status=2).error


def test_labels_of_a_file(packtrain, text):
    path = text("text,label", *(f"a,c{index}" for index in range(100001)), name="a.csv")
    cause = f"{path}:100002: more than the limit of 100000 different labels"
    packtrain.refuses(cause, command=["classify"], train_file=path)


def test_labels_of_a_model(packtrain, tmp_path):
    model = copy_model(tmp_path / "model", id2label={index: index for index in range(100001)})
    packtrain.refuses("config.json", "limit of 100000", model_name_or_path=model, train_file=TRAIN)


@pytest.mark.parametrize(
    ("family", "key", "limit"),
    [
        ("bert", "vocab_size", 1 << 24),
        ("bert", "num_hidden_layers", 256),
        ("bert", "hidden_size", 1 << 17),
        ("bert", "intermediate_size", 1 << 17),
        ("bert", "num_attention_heads", 1 << 17),
        ("bert", "type_vocab_size", 1 << 17),
        ("roberta", "max_position_embeddings", 1 << 17),
        ("distilbert", "dim", 1 << 17),
        ("distilbert", "n_layers", 256),
        ("t5", "vocab_size", 1 << 24),
        ("t5", "d_model", 1 << 17),
        ("t5", "d_ff", 1 << 17),
        ("t5", "d_kv", 1 << 17),
        ("t5", "num_layers", 256),
        ("t5", "num_decoder_layers", 256),
        ("t5", "relative_attention_num_buckets", 1024),
    ],
)
def test_dimensions_of_a_model(packtrain, tmp_path, family, key, limit):
    for value in (limit + 1, 2**63 - 1, -1):
        model = copy_model(tmp_path / str(value), FIXTURES / family, **{key: value})
        cause = f"config.json: {key} must be a whole number from"
        run = packtrain.refuses(cause, model_name_or_path=model, train_file=TRAIN)
        assert run.error.endswith(f" to {limit}")


def test_the_width_of_t5s_attention(packtrain, tmp_path):
    model = copy_model(tmp_path / "model", T5, num_heads=1 << 17, d_kv=1 << 17)
    packtrain.refuses("num_heads x d_kv", 131072, model_name_or_path=model, train_file=TRAIN)


def test_the_largest_dimensions_are_checked_against_the_weights_before_any_is_made(
    packtrain, tmp_path
):
    sizes = {"vocab_size": 1 << 24, "hidden_size": 1 << 17, "intermediate_size": 1 << 17}
    model = copy_model(tmp_path / "model", **sizes)
    packtrain.refuses("instead of [16777216, 131072]", model_name_or_path=model, train_file=TRAIN)


def header_of(shape):
    header = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


@pytest.mark.parametrize(
    ("name", "start", "size", "cause"),
    [
        ("model.safetensors", struct.pack("<Q", 16 * MIB + 1), 1 << 36, "limit of 16777216"),
        ("model.safetensors", header_of([1] * 7), None, "7 dimensions, over the limit of 6"),
        ("model.safetensors", header_of([1 << 40] * 2), None, "impossible shape"),
        ("config.json", b"[" * 2049, None, "maximum parsing depth"),
        ("config.json", b"{", 1 << 36, f"limit of {256 * MIB} bytes"),
        ("tokenizer.json", b"[" * 2049, None, "maximum parsing depth"),
        ("tokenizer.json", b"{", 1 << 36, f"limit of {128 * MIB} bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_of_a_model(packtrain, tmp_path, name, start, size, cause):
    model = copy_model(tmp_path / "model", BERT)
    with (model / name).open("wb") as stream:
        stream.write(start)
        stream.truncate(size)  # with a hole
    packtrain.refuses(name, cause, model_name_or_path=model, train_file=TRAIN)
    (model / name).unlink()


def with_id(description, size):
    description["model"]["vocab"]["far"] = size - 1


def with_replacement(description, size):
    table = base64.b64encode(charsmap({"a": "b" * size})).decode()
    description["normalizer"] = {"type": "Precompiled", "precompiled_charsmap": table}


def with_frame(description, size):
    single = description["post_processor"]["single"]
    single[:0] = single[:1] * (size - 2)


def with_sentinels(settings, size):
    settings["extra_ids"] = size


@pytest.mark.parametrize(
    ("family", "name", "change", "limit", "cause"),
    [
        ("bert", "tokenizer.json", with_id, 1 << 24, "from 0 to 16777215"),
        ("bert", "tokenizer.json", with_frame, 32, "limit of 32 tokens"),
        ("t5", "tokenizer.json", with_replacement, 128, "limit of 128 bytes"),
        ("t5", "tokenizer_config.json", with_sentinels, 1 << 16, "from 0 to 65536"),
    ],
)
def test_tokenizers(packtrain, tmp_path, data, family, name, change, limit, cause):
    model = copy_model(tmp_path / "model", FIXTURES / family)
    if change is with_frame:  # BERT's own class would replace the post-processor
        (model / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}')
    content = read_json(model / name)
    change(content, limit + 1)
    (model / name).write_text(json.dumps(content))
    command = ["seq2seq" if family == "t5" else "mlm"]
    path = data({"text": "a", "summary": "b"})
    packtrain.refuses(name, cause, command=command, model_name_or_path=model, train_file=path)
