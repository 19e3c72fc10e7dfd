"""How `seq2seq` reads its files and its search's settings. Nothing here is compiled."""

import gzip
import json

import pytest
from harness import BERT, TRAIN
from samples import copy_model
from seq2seq_samples import T5, inspect, notes_of, pairs_of, pieces_of

DOG = ("a dog", "ein Hund")
CAT = ("a cat", "eine Katze")
ROW = {"source": "a dog", "target": "ein Hund"}
NESTED = '{"id": 1, "translation": {"de": "ein Hund", "en": "a dog"}}'
THREE = '{"translation": {"de": "ein Hund", "fr": "un chien", "en": "a dog"}}'
EN_DE = {"source_lang": "en", "target_lang": "de"}


@pytest.fixture
def table(text):
    return lambda content: text(content, name="data.json" if content[0] == "{" else "data.csv")


@pytest.mark.parametrize(
    ("content", "settings", "guessed"),
    [
        ("target,source\nein Hund,a dog", {}, ("source", "target")),
        ("id,highlights,Article\n7,ein Hund,a dog", {}, ("Article", "highlights")),
        ("title,abstract\nein Hund,a dog", {}, ("abstract", "title")),
        ("abstract,article\nein Hund,a dog", {}, ("article", "abstract")),
        ("id,long,summary\n7,a dog,ein Hund", {}, ("long", "summary")),
        (",source,short\n0,a dog,ein Hund", {}, ("source", "short")),
        ("key,long,target\nk k,a dog,ein Hund", {"id_column": "key"}, ("long", "target")),
        ("short,long\nein Hund,a dog", {"text_column": "long"}, ("long", "short")),
        ("text,b,a\nx,ein Hund,a dog", {"text_column": "a", "summary_column": "B"}, ("a", "b")),
        ("text,b,a\nx,ein Hund,a dog", {"source_column": "a", "target_column": "b"}, ("a", "b")),
        ("fr,de,en\nun chien,ein Hund,a dog", EN_DE, ("en", "de")),
        ("id,de,en\n7,ein Hund,a dog", {"target_lang": "de"}, ("en", "de")),
        ("source,target\na dog,ein Hund", EN_DE, ("source", "target")),
        (NESTED, EN_DE, None),
        (NESTED, {"source_lang": "en"}, ("translation.en", "translation.de")),
        (
            THREE,
            {"source_lang": "en_XX", "target_lang": "de_DE"},
            ("translation.en", "translation.de"),
        ),
        (
            '{"source": ["a", "dog"], "target": ["ein Hund"], "title": "x"}',
            {},
            ("source", "target"),
        ),
    ],
)
def test_columns(packtrain, table, content, settings, guessed):
    path = table(content)
    rows, run = inspect(packtrain, train_file=path, **settings)
    assert pairs_of(rows) == [DOG]
    note = '{}: taking the sources from "{}", the targets from "{}"'
    assert run.stderr.startswith(note.format(path, *guessed)) if guessed else run.stderr == ""


def test_a_number_can_be_a_text(packtrain, table):
    rows, _ = inspect(packtrain, train_file=table("id,source,words\n1,12,twelve"))
    assert rows == [{"line": 2, "source": "12", "target": "twelve"}]
    rows, _ = inspect(packtrain, train_file=table('{"source": "twelve", "target": 12}'))
    assert rows == [{"line": 1, "source": "twelve", "target": "12"}]


@pytest.mark.parametrize(
    ("content", "settings", "line", "cause"),
    [
        (
            "text,summary\na,b",
            {"text_column": "x"},
            2,
            'no column "x" with the sources, among "text"',
        ),
        ("text,summary\na,b", {"summary_column": "x"}, 2, 'no column "x" with the targets'),
        ("id,target\n1,b", {}, 2, "name it with --source_column"),
        ("fr,de\nun chien,ein Hund", EN_DE, 2, 'no column "en" with the sources'),
        ("text\na", {}, 2, "--train_target_file"),
        (NESTED, {}, 1, "--source_column translation.en --target_column translation.de"),
        (NESTED, EN_DE | {"target_lang": "fr"}, 1, 'no column "fr"'),
        (NESTED, EN_DE | {"target_lang": "en"}, 1, "cannot be both"),
        (THREE, {"source_lang": "en"}, 1, "--target_column translation.fr"),
        (json.dumps(ROW) + '\n{"source": "a", "target": 0.5}', {}, 2, "write it in quotes"),
        ('{"source": [["a"]], "target": "b"}', {}, 1, '"source" must be a text or a list'),
    ],
)
def test_bad_columns(packtrain, table, content, settings, line, cause):
    path = table(content)
    _, run = inspect(packtrain, status=2, train_file=path, **settings)
    assert run.error.startswith(f"error: {path}:{line}: ") and cause in run.error


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("source,target\n\"['a', 'dog']\",x", "a list as Python prints it is taken as text"),
    ],
)
def test_likely_mistakes_get_a_warning(packtrain, table, content, warning):
    assert warning in inspect(packtrain, train_file=table(content))[1].warnings


def test_several_targets_are_references_and_the_first_is_learnt(packtrain, data):
    path = data(ROW, {"source": "a cat", "target": ["", "Katze", None, "eine Katze"]})
    rows, run = inspect(packtrain, train_file=path, model_name_or_path=T5)
    assert pairs_of(rows) == [DOG, ("a cat", ["Katze", "eine Katze"])]
    assert pieces_of(rows[1]["labels"]) == "▁Katze </s>"
    assert f"{path}:2: of several targets, only the first is trained on (1 of 2" in run.stderr
    assert "only the first" not in inspect(packtrain, validation_file=path)[1].stderr


GAPS = [
    ROW,
    {"source": " \u200b", "target": "x"},
    {"source": "a", "target": None},
    {"source": "b", "target": []},
    {"source": "c"},
]


@pytest.mark.parametrize("flag", ["train_file", "validation_file"])
def test_rows_with_an_empty_side_are_counted_and_left_out(packtrain, data, flag):
    path = data(*GAPS)
    rows, run = inspect(packtrain, **{flag: path})
    assert pairs_of(rows) == [DOG]
    assert run.warnings.splitlines() == [
        f"warning: {path}:2: the source is empty; such rows are left out (1 of 5)",
        f"warning: {path}:3: the target is empty; such rows are left out (3 of 5)",
    ]
    _, run = inspect(packtrain, status=2, **{flag: data(*GAPS[1:])})
    assert "no row has both a source and a target" in run.error


def test_every_test_row_is_kept(packtrain, data, text):
    rows, run = inspect(packtrain, test_file=data(*GAPS))
    assert [row["line"] for row in rows] == [1, 2, 3, 4, 5]
    assert "predicted all the same (1 of 5)" in run.warnings
    assert "predicted but not scored (3 of 5)" in run.warnings
    lines = ["", "Yes, a dog", "", '"No," a cat']
    rows, _ = inspect(packtrain, test_file=text(*lines), text_column="article")
    assert pairs_of(rows) == [(line, None) for line in lines]


def test_a_test_files_targets_may_start_late(packtrain, data):
    rows, _ = inspect(packtrain, test_file=data({"source": "a cat"}, ROW))
    assert pairs_of(rows) == [("a cat", None), DOG]


@pytest.mark.parametrize(
    ("source", "target", "settings"),
    [
        ("a.en", "a.de", EN_DE),
        ("a.en", "a.de", {"target_lang": "de"}),
        ("a.en", "a.de", {"source_lang": "en_XX", "target_lang": "de_DE"}),
        ("a.en.gz", "a.de.gz", EN_DE),
        ("a.source", "a.target", {}),
        ("a.src", "a.tgt", {}),
        ("a.src", "a.trg", {}),
    ],
)
def test_the_targets_file_is_found_by_its_name(packtrain, tmp_path, source, target, settings):
    for name, content in ((source, b"a dog\r\na cat\r\n"), (target, b"ein Hund\neine Katze")):
        (tmp_path / name).write_bytes(gzip.compress(content) if ".gz" in name else content)
    rows, run = inspect(packtrain, train_file=tmp_path / source, **settings)
    assert pairs_of(rows) == [DOG, CAT]
    assert f"the targets are the lines of {tmp_path / target}" in run.stderr


def test_aligned_lines_stay_as_they_are(packtrain, text):
    sources = ["source,target", "", '"a', "{b}\tc ", "d"]
    targets = ["text", "lost", "1,2", "@@", ""]
    files = {"train_file": text(*sources), "train_target_file": text(*targets, name="b.txt")}
    rows, run = inspect(packtrain, **files)
    assert rows == [{"line": i + 1, "source": sources[i], "target": targets[i]} for i in (0, 2, 3)]
    assert run.warnings.count("(1 of 5)") == 2


def test_several_files_of_targets(packtrain, text):
    one, two = text("a dog", name="1.in"), text("a cat", name="2.in")
    targets = f"{text('ein Hund', name='1.out')},{text('eine Katze', name='2.out')}"
    rows, _ = inspect(packtrain, test_file=one, test_target_file=targets)
    assert pairs_of(rows) == [("a dog", ["ein Hund", "eine Katze"])]
    rows, _ = inspect(packtrain, test_file=f"{one},{two}", test_target_file=targets)
    assert pairs_of(rows) == [DOG, CAT]
    _, run = inspect(packtrain, status=2, test_file=f"{one},{two}", test_target_file=one)
    assert "--test_file names 2 files, but --test_target_file names 1" in run.error


@pytest.mark.parametrize("limit", [None, 1])
@pytest.mark.parametrize(("sources", "targets"), [("abc", "xy"), ("ab", "xyz"), ("abc", "")])
def test_files_of_unequal_length_are_refused(packtrain, text, sources, targets, limit):
    source, target = text(*sources, name="a.source"), text(*targets, name="a.target")
    _, run = inspect(packtrain, status=2, train_file=source, max_train_samples=limit)
    assert f"{source} has {len(sources)} lines, but {target} has {len(targets)}" in run.error


def test_blank_lines_at_the_end_shift_nothing(packtrain, text):
    text("x", "y", "", " ", name="a.target")
    rows, _ = inspect(packtrain, test_file=text("a", "b", name="a.source"))
    assert pairs_of(rows) == [("a", "x"), ("b", "y")]
    text("x", "y", name="a.target")
    rows, _ = inspect(packtrain, test_file=text("a", "b", "", name="a.source"))
    assert pairs_of(rows) == [("a", "x"), ("b", "y"), ("", None)]


def test_lines_without_targets(packtrain, text):
    path = text("a dog", name="a.en")
    _, run = inspect(packtrain, status=2, validation_file=path, **EN_DE)
    assert "a.de; name their file with --validation_target_file" in run.error
    assert "--source_lang" in inspect(packtrain, status=2, train_file=path)[1].error
    _, run = inspect(packtrain, status=2, train_file=path, train_target_file="absent")
    assert "absent" in run.error and "check --train_target_file" in run.error
    rows, run = inspect(packtrain, test_file=path, id_column="id", **EN_DE)
    assert pairs_of(rows) == [("a dog", None)] and "--id_column has no effect" in run.stderr


def test_a_table_is_no_file_of_lines(packtrain, data, text):
    _, run = inspect(packtrain, train_file=data(ROW), train_target_file=text("x"))
    assert "data.json: with --train_target_file, each whole line is a text" in run.warnings


@pytest.mark.parametrize(
    ("settings", "source", "target"),
    [
        ({}, "▁a ▁dog </s>", "▁ein ▁Hund </s>"),
        ({"source_prefix": "summarize: "}, "▁summarize : ▁a ▁dog </s>", "▁ein ▁Hund </s>"),
        ({"source_prefix": "summarize:"}, "▁summarize : a ▁dog </s>", "▁ein ▁Hund </s>"),
        ({"max_source_length": 2}, "▁a </s>", "▁ein ▁Hund </s>"),
        ({"max_target_length": 2}, "▁a ▁dog </s>", "▁ein </s>"),
        ({"val_max_target_length": 2}, "▁a ▁dog </s>", "▁ein ▁Hund </s>"),
    ],
)
def test_tokens(packtrain, data, settings, source, target):
    (row,), _ = inspect(packtrain, train_file=data(ROW), model_name_or_path=T5, **settings)
    assert (pieces_of(row["input_ids"]), pieces_of(row["labels"])) == (source, target)
    assert row["source"] == "a dog"


def test_what_the_tokens_lose_is_counted(packtrain, data):
    path = data(ROW, {"source": "a small red dog", "target": "Hund"}, ROW | {"target": "{"})
    lengths = {"max_source_length": 3, "max_target_length": 3, "val_max_target_length": 2}
    run = notes_of(packtrain, train_file=path, validation_file=path, **lengths)
    sources = (
        f"{path}:2: 1 of 3 sources are cut at 3 tokens; to keep more, raise --max_source_length"
    )
    assert run.warnings.count(sources) == 2
    assert (
        "2 of 3 targets are cut at 2 tokens; to keep more, raise --val_max_target" in run.warnings
    )
    assert "--max_target_length" not in run.stderr
    assert "1 of 3 targets have characters that the tokenizer lacks" in run.warnings


FILE = {"num_beams": 3, "length_penalty": 2, "min_length": 4, "no_repeat_ngram_size": 5}
FROM_FILE = "3 beams, length penalty 2, no 5-gram twice, 4 to 128 tokens"
FLAGS = {"length_penalty": 0.5, "generation_min_length": 0, "no_repeat_ngram_size": 0}


@pytest.mark.parametrize(
    ("own", "named", "settings", "search"),
    [
        ({}, None, {}, "greedy, 0 to 128 tokens"),
        (FILE | {"max_length": 20}, None, {}, FROM_FILE),
        ({"num_beams": 9}, FILE, {}, FROM_FILE),
        (FILE, {}, {}, "greedy, 0 to 128 tokens"),
        ({}, FILE, FLAGS | {"num_beams": 2}, "2 beams, length penalty 0.5, 0 to 128 tokens"),
        (FILE, None, FLAGS | {"generation_num_beams": 1}, "greedy, 0 to 128 tokens"),
        ({}, None, {"max_target_length": 9}, "greedy, 0 to 9 tokens"),
        ({}, {"max_length": 30}, {}, "greedy, 0 to 30 tokens"),
        ({}, {"max_length": 30}, {"val_max_target_length": 9}, "greedy, 0 to 9 tokens"),
        ({"max_new_tokens": 30, "min_new_tokens": 2}, None, {}, "greedy, 3 to 31 tokens"),
        ({"max_new_tokens": 30}, None, {"max_new_tokens": 7}, "greedy, 0 to 7 new tokens"),
        ({"do_sample": True}, None, {"do_sample": False}, "greedy, 0 to 128 tokens"),
        (
            {"do_sample": True, "temperature": 0.7, "top_p": 0.8, "num_return_sequences": 2},
            None,
            {"top_p": 0.9},
            "sampling with temperature 0.7, top-k 50, top-p 0.9, 2 texts of 0 to 128 tokens",
        ),
        ({"max_new_tokens": 30}, None, {"generation_max_length": 7}, "greedy, 0 to 7 tokens"),
    ],
)
def test_search_settings(packtrain, data, tmp_path, own, named, settings, search):
    model = copy_model(tmp_path / "model", T5)
    (model / "generation_config.json").write_text(json.dumps(own))
    path = None if named is None else data(named, name="search.json")
    run = notes_of(packtrain, model, test_file=data(ROW), generation_config=path, **settings)
    assert f"Search: {search}\n" in run.stderr


def test_an_old_model_has_its_search_in_config_json(packtrain, data, tmp_path):
    model = copy_model(tmp_path / "model", T5, **FILE)
    (model / "generation_config.json").unlink()
    assert f"Search: {FROM_FILE}\n" in notes_of(packtrain, model, test_file=data(ROW)).stderr


def test_a_search_that_cannot_be_followed_gets_a_warning(packtrain, data, tmp_path):
    keys = {"do_sample": True, "typical_p": 1.0, "suppress_tokens": [5], "min_length": 200}
    keys["min_p"] = 0.1
    data(keys, name="generation_config.json")
    run = notes_of(packtrain, test_file=data(ROW), generation_config=tmp_path)
    assert "the search ignores suppress_tokens, min_p" in run.warnings
    assert "no output can end before the length limit" in run.warnings


@pytest.mark.parametrize(
    "keys",
    [
        {"num_beams": 0},
        {"length_penalty": "2"},
        {"early_stopping": 1},
        {"eos_token_id": 161},
        {"forced_eos_token_id": 161},
        {"bad_words_ids": [5]},
        {"bad_words_ids": [[5, 161]]},
        {"eos_token_id": [1, 161]},
        {"temperature": 0, "do_sample": True},
    ],
    ids=",".join,
)
def test_bad_search_settings(packtrain, data, keys):
    path = data(keys, name="search.json")
    run = notes_of(packtrain, cause=f"{path}: ", test_file=data(ROW), generation_config=path)
    assert next(iter(keys)) in run.error.removeprefix(f"error: {path}")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fp16": True}, "--fp16 cannot be used with T5"),
        ({"fp16": True}, "overflows in fp16 until its loss is NaN; use --bf16"),
        ({"model_name_or_path": BERT}, "seq2seq needs an encoder-decoder such as"),
        ({"tokenizer_name": BERT}, "not one of T5's"),
        ({"source_prefix": "one two ", "max_source_length": 3}, "leave no room for a source"),
        ({"num_return_sequences": 2}, "a greedy search cannot give 2 texts"),
        ({"num_return_sequences": 3, "num_beams": 2}, "2 beams cannot give 3 texts"),
        ({"generation_config": "absent.json"}, "absent.json"),
    ],
)
def test_bad_flags(packtrain, data, settings, cause):
    settings = {"model_name_or_path": T5, "train_file": data(ROW)} | settings
    packtrain.refuses(cause, command=["seq2seq"], **settings)


def test_t5_is_for_seq2seq_alone(packtrain):
    packtrain.refuses("T5 is for seq2seq", model_name_or_path=T5, train_file=TRAIN)
