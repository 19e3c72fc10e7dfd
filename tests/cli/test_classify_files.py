"""How `classify` reads its files: columns, texts and labels. Nothing here is compiled."""

import gzip

import pytest
from classify_samples import SIDES, TEXTS, inspect, notes_of, table, write
from harness import BERT, FIXTURES
from samples import VOCABULARY

ONE = {"text": "We met", "label": "1"}
PAIR = ONE | {"text_pair": "in Oslo"}


@pytest.mark.parametrize(
    ("content", "settings", "expected", "note"),
    [
        (
            "sentence\tlabel\nWe met\t1",
            {},
            ONE,
            'the text from "sentence", the labels from "label"',
        ),
        ("id,keyword,location,text,target\n7,fire,New York,We met,1", {}, ONE, 'from "target"'),
        (",Review,spam\n0,We met,1", {}, ONE, 'the text from "Review", the labels from "spam"'),
        ("Unnamed: 0,post,spam\n0,We met,1", {}, ONE, 'the labels from "spam"'),
        ("v1,v2,,\nham,We met,,", {}, ONE | {"label": "ham"}, 'the text from "v2"'),
        ("1,We met\n0,It is raining again", {}, ONE, 'the labels from "column_1"'),
        (
            "sentence1,sentence2,gold_label\nWe met,in Oslo,1",
            {},
            PAIR,
            'second text from "sentence2"',
        ),
        ("hypothesis,premise,label\nin Oslo,We met,1", {}, PAIR, 'second text from "hypothesis"'),
        ("a,b,labels\nWe met,x,1", {"text_column_name": "a"}, ONE, 'the labels from "labels"'),
        (
            "text,b,c\nx,We met,1",
            {"text_column_names": "B", "label_column_name": "c"},
            ONE,
            'not using "text"',
        ),
        ("a,b,label\nWe,met,1", {"text_column_names": "a, b"}, ONE, 'the text from "a", "b"'),
        (
            "a,b,label\nWe,met,1",
            {"text_column_names": "b,a", "text_column_delimiter": "|"},
            ONE | {"text": "met|We"},
            'the text from "b", "a"',
        ),
        (
            "sentence1,sentence2,label\nWe met,in Oslo,1",
            {"text_column_names": "sentence1,sentence2"},
            PAIR,
            'second text from "sentence2"',
        ),
        (
            "text,post,label\nin Oslo,We met,1",
            {"text_pair_column_name": "text"},
            PAIR,
            'the text from "post"',
        ),
        ("text,lang,toxic\nWe met,en,1", {"remove_columns": "lang"}, ONE, 'from "toxic"'),
        ("title,text,label\nOslo,We met,1", {}, ONE, 'the text from "text", the labels'),
        (
            "id,comment_text,toxic,threat,insult\n0a1,We met,1,0,1",
            {"label_column_names": "toxic,threat,insult"},
            ONE | {"label": ["toxic", "insult"]},
            'the labels from "toxic", "threat", "insult"',
        ),
        (
            "text,toxic,threat\nWe met,1,1",
            {"label_column_names": "threat"},
            ONE | {"label": ["threat"]},
            "taking",
        ),
        ("text\tscore\nWe met\t3,5", {}, ONE | {"label": 3.5}, "read as a decimal point"),
        ("index\tsentence\n0\tWe met", {}, {"text": "We met"}, "no labels"),
        (
            '{"label_text": null, "label": null, "text": "We met"}',
            {},
            {"text": "We met"},
            '"label"',
        ),
    ],
)
def test_columns_are_found(packtrain, tmp_path, content, settings, expected, note):
    rows, run = inspect(packtrain, write(tmp_path / "data.csv", content), **settings)
    del rows[0]["line"]
    assert rows[0] == expected
    assert note in run.stderr if note else run.stderr == ""


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (
            ["NA", " None ", "007", "[deleted]"],
            {"missing_labels": ""},
            ["NA", "None", "007", "[deleted]"],
        ),
        (["0.0", "1.0", "1"], {}, ["0", "1", "1"]),
        (["0.5", "2", "1e-1"], {}, [0.5, 2, 0.1]),
        (["1", "5"], {"do_regression": True}, [1, 5]),
        (["1", "5"], {"task_name": "stsb"}, [1, 5]),
        (["3,5", "2"], {"do_regression": True}, [3.5, 2]),
        (["3,5", "0,05"], {}, [3.5, 0.05]),
        (["3,5", "-1,5"], {}, [3.5, -1.5]),
        (["0,0", "1,0"], {}, ["0", "1"]),
        (["3,5", "0,05"], {"do_regression": "false"}, ["3,5", "0,05"]),
        (["0,25"], {"soft_labels": True}, [{"0": 0.75, "1": 0.25}]),
        (["a\u00a0", "\u3000a"], {}, ["a", "a"]),
        (["0.5", "2"], {"do_regression": "false"}, ["0.5", "2"]),
        (["['a', 'b']", "[]", "b", "['a' 'c']"], {}, [["a", "b"], [], ["b"], ["a", "c"]]),
        (["[0, 3]", "[1]", "[2 4]"], {}, [["0", "3"], ["1"], ["2", "4"]]),
        (["[0, 1, 1]", "[1. 0. 0.]"], {}, [["1", "2"], ["0"]]),
        (["0.25", "1"], {"soft_labels": True}, [{"0": 0.75, "1": 0.25}, {"0": 0, "1": 1}]),
        (["[0.5, 0.25, 0.25]"], {"soft_labels": True}, [{"0": 0.5, "1": 0.25, "2": 0.25}]),
        (["a", "", " "], {}, ["a", None, None]),
    ],
)
def test_labels_get_the_form_of_their_problem(packtrain, tmp_path, cells, settings, expected):
    path = write(tmp_path / "data.csv", table("text,label", TEXTS, (f'"{c}"' for c in cells)))
    rows, _ = inspect(packtrain, path, **settings)
    assert [row.get("label") for row in rows] == expected


@pytest.mark.parametrize("hidden", [-1, -1.0])
def test_minus_one_hides_a_test_label(packtrain, data, hidden):
    path = data({"sentence": "We met", "label": hidden, "idx": 0})
    assert inspect(packtrain, None, test_file=path)[0] == [{"line": 1, "text": "We met"}]


def test_minus_one_in_all_class_columns_hides_the_row(packtrain, tmp_path):
    path = write(tmp_path / "data.csv", "text,a,b\nWe met,1,1\nin Oslo,-1,-1\n")
    rows, _ = inspect(packtrain, path, label_column_names="a,b")
    assert [row.get("label") for row in rows] == [["a", "b"], None]


def test_classes_are_sorted_with_numbers_by_value(packtrain, tmp_path):
    path = write(tmp_path / "data.csv", table("text,label", TEXTS, [10, "b", 2, -1, "a", 0]))
    run = notes_of(packtrain, train_file=path, do_train=True)
    assert "One class a row, of 6: -1, 0, 2, 10, a, b\n" in run.stderr
    assert "-1 counts as a class, in 1 of 6" in run.warnings


def test_a_taggers_tags_do_not_name_numbered_classes(packtrain, tmp_path):
    path = write(tmp_path / "data.csv", table("text,label", TEXTS, range(5)))
    assert "of 5: 0, 1, 2, 3, 4\n" in notes_of(packtrain, train_file=path, do_train=True).stderr


def test_cells_stay_literal_and_empty_ones_are_reported(packtrain, tmp_path):
    path = write(tmp_path / "data.csv", "text,label\nnull,NA\nNone,EU\n007,EU\n,EU\nnan,\n")
    assert [row["text"] for row in inspect(packtrain, path)[0]] == [
        "null",
        "None",
        "007",
        "",
        "nan",
    ]
    run = notes_of(packtrain, train_file=path, do_train=True)
    assert f"{path}:5: a text is empty; such rows are kept (1 in all)" in run.warnings
    assert f"{path}:6: there is no label; such rows are left out (1 in all)" in run.warnings
    assert "of 2: EU, NA\n" in run.stderr and "4 examples" in run.stderr


@pytest.mark.parametrize("model", [None, BERT])
def test_inspect_reports_empty_texts_and_labels_that_differ_in_case(packtrain, tmp_path, model):
    path = write(tmp_path / "data.csv", "text,label\nWe met,EU\n,US\nWe left,eu\n")
    rows, run = inspect(packtrain, path, model_name_or_path=model)
    assert [row["label"] for row in rows] == ["EU", "US", "eu"]
    assert f"{path}:3: a text is empty; such rows are kept (1 in all)" in run.warnings
    assert f'{path}:4: the labels "eu" and "EU" differ only in letter case' in run.warnings
    _, listed = inspect(packtrain, path, model_name_or_path=model, label_list="EU,US")
    assert "letter case" not in listed.stderr


def test_several_files_may_differ_in_format_and_columns(packtrain, tmp_path, data):
    first = tmp_path / "a.csv.gz"
    first.write_bytes(gzip.compress(b"text,label\nWe met,1\n"))
    second = data({"target": 1, "content": "We met"})
    rows, run = inspect(packtrain, f"{first},{second}")
    assert rows == [{"line": 2} | ONE, {"line": 1} | ONE]
    assert f'{second}: taking the text from "content", the labels from "target"' in run.stderr


@pytest.mark.parametrize(
    ("lengths", "kept"),
    [((2, 3), (2, 3)), ((9, 2), (5, 2)), ((2, 9), (2, 5)), ((9, 8), (4, 3)), ((8, 8), (3, 4))],
)
def test_the_longer_of_a_pair_is_cut_first(packtrain, data, lengths, kept):
    path = data({"sentence1": "the " * lengths[0], "sentence2": "and " * lengths[1], "label": 0})
    (row,), _ = inspect(packtrain, path, model_name_or_path=BERT, max_seq_length=10)
    pieces = ["[CLS]", *["the"] * kept[0], "[SEP]", *["and"] * kept[1], "[SEP]"]
    assert row["input_ids"] == [VOCABULARY[piece] for piece in pieces]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_no_position_of_a_pair_is_past_the_table(packtrain, data, family):
    path = data({"sentence1": "the <pad> " * 300, "sentence2": "and " * 600, "label": 0})
    for asked in (64, 65, 66):
        settings = {"model_name_or_path": FIXTURES / family, "max_seq_length": asked}
        (row,), _ = inspect(packtrain, path, **settings)
        assert len(row["input_ids"]) == 64


def test_a_long_text_is_cut_and_counted(packtrain, data):
    path = data({"text": "the " * 600, "label": 0}, {"text": "the", "label": 1})
    assert "longest 64, 1 cut" in notes_of(packtrain, train_file=path, do_train=True).stderr


def test_shuffling_comes_before_the_limit(packtrain, tmp_path):
    path = write(tmp_path / "data.csv", table("text,label", TEXTS, SIDES))
    settings = {"train_file": path, "do_train": True, "max_train_samples": 6}
    assert "all have the same label" in notes_of(packtrain, **settings).warnings
    assert "same label" not in notes_of(packtrain, **settings, shuffle_train_dataset=True).warnings


@pytest.mark.parametrize(
    ("columns", "weights", "shown"),
    [
        ("label\na\na\na\nb", "balanced", "a (weight 0.667), b (weight 2)"),
        ("label\na\nb\nc", "b=3, c=0.5", "a (weight 1), b (weight 3), c (weight 0.5)"),
        ("z,a\n1,0\n1,0\n0,0\n0,1", "balanced", "z (weight 1), a (weight 3)"),
    ],
)
def test_class_weights_are_shown(packtrain, tmp_path, columns, weights, shown):
    header, *rows = columns.split("\n")
    path = write(tmp_path / "data.csv", table(f"text,{header}", TEXTS, rows))
    named = {"label_column_names": header if "," in header else None}
    run = notes_of(packtrain, train_file=path, do_train=True, class_weights=weights, **named)
    assert shown in run.stderr


GOOD = "text,label\nWe met,a\nin Oslo,b\n"
BY_CLASS = {"label_column_names": "a,b"}
VALUES = "text,label\nWe met,0.5\nin Oslo,2\n"


@pytest.mark.parametrize(
    ("files", "settings", "fragment"),
    [
        (["text,lang,toxic\nWe met,en,1"], {}, "train.csv:2: several columns could hold the"),
        (["id,label\n1,a"], {}, "train.csv:2: found no column with the text"),
        (["text,label\n"], {}, "train.csv: the file has no examples"),
        (["text,label\nWe met,\n"], {}, "train.csv: no row has a label"),
        (["text,label\nWe met,a\nin Oslo,a"], {}, 'every row has the label "a"'),
        ([VALUES + "Tom,1.5\nAnn,good"], {}, "train.csv:5: the label must be a number"),
        (["text\tlabel\nWe met\t2\nin Oslo\t3,5"], {}, 'train.csv:3: the label "3,5" could be'),
        (["text;label\nWe;2\nmet;3,5\nTom;1,2,4"], {}, 'train.csv:4: the label "1,2,4" could be'),
        ([VALUES + 'Tom,"1,234"'], {"do_regression": True}, "but one on line 2 has a point"),
        (
            ["text,a,b\nWe met,0,1\nin Oslo,1,7"],
            BY_CLASS,
            'train.csv:3: "b" must be a number from 0',
        ),
        (
            ["text,a,b\nWe met,0,1\nin Oslo,,1"],
            BY_CLASS,
            'train.csv:3: "a" must be a number from 0',
        ),
        (
            ["text,a,b\nWe met,1,1"],
            BY_CLASS | {"soft_labels": True},
            "train.csv:2: the probabilities add up",
        ),
        (['{"text": 1.5, "label": 0}'], {"text_column_name": "text"}, '1: "text" must be a text'),
        (['{"text": "a", "label": 0}\n{"label": 1}'], {}, 'train.csv:2: no column "text"'),
        ([GOOD], {"text_column_names": "text,body"}, 'no column "body"'),
        ([GOOD], {"text_pair_column_name": "body"}, "with --text_pair_column_name"),
        ([GOOD], {"label_column_name": "stars"}, 'no column "stars"'),
        ([GOOD], {"remove_columns": "lang"}, 'no column "lang"'),
        ([GOOD], {"class_weights": "c=2"}, 'there is no class "c"'),
        ([GOOD], {"class_weights": "1,2"}, "a list like spam=3"),
        ([GOOD], {"metric_name": "mse"}, "is for a regression"),
        ([GOOD], {"do_eval": True, "do_train": True}, "held out has no examples"),
        ([VALUES], {"class_weights": "balanced"}, "needs classes"),
        ([VALUES], {"label_smoothing_factor": 0.1}, "needs classes"),
        ([GOOD, GOOD + "Tom,c"], {}, 'validation.csv:4: the label "c" is not in the training'),
        ([GOOD + "Tom,A"], {}, 'the labels "a" and "A" differ only in letter case'),
        ([GOOD + "Tom,a."], {}, 'the labels "a." and "a" differ only in'),
        (["text,label\n,a\n,b"], {}, "every row has an empty text"),
        ([GOOD, "text,label\nTom,-1"], {}, "validation.csv: no row has a label"),
        ([GOOD, "premise,hypothesis,label\nWe,met,a"], {}, "validation.csv:2: this file has two"),
        (["text,a,b\nWe met,0,1", "text,a\nTom,1"], BY_CLASS, 'validation.csv:2: no column "b"'),
        ([GOOD, GOOD, "text\nTom"], {"id_column": "key"}, 'test.csv:2: no column "key"'),
        ([GOOD, GOOD, "text\nTom"], {"test_text_column_names": "body"}, 'no column "body"'),
        (
            ["a,text,label\nWe,met,a\nin,Oslo,b", None, "text\nTom"],
            {"text_column_names": "a,text"},
            'test.csv:2: no column "a"',
        ),
    ],
)
def test_bad_input_is_refused(packtrain, tmp_path, files, settings, fragment):
    paths = {
        f"{split}_file": write(tmp_path / f"{split}.csv", content)
        for split, content in zip(["train", "validation", "test"], files, strict=False)
        if content
    }
    packtrain.refuses(fragment, command=["classify"], **paths, **settings)
