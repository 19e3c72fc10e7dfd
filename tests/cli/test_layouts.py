"""Layouts of public data sets: read rightly, or stopped with flags that can be pasted."""

import shlex

import pytest
from classify_samples import TEXTS, inspect, notes_of, table, write
from harness import FIXTURES, parse_lines
from seq2seq_samples import T5

LAYOUTS = FIXTURES / "layouts"


def readings(run):
    """The flags of each reading that the error offers."""
    offers = run.error.split("To say what you mean, add ")[1].split(", or ")
    return [shlex.split(offer.split(" for ")[0].split(" to ")[0]) for offer in offers]


def paste(packtrain, task, path, *given, reading=0):
    """The rows after a stop, with the flags of one of its readings."""
    command = ("inspect", task, "--train_file", path, *given)
    run = packtrain(*command, *readings(packtrain(*command, status=2))[reading])
    return parse_lines(run.stdout), run


def labels(rows):
    return [row.get("label") for row in rows]


def test_a_question_and_its_passage_are_a_pair(packtrain):
    rows, _ = inspect(packtrain, LAYOUTS / "question-passage.jsonl")
    assert rows[1] == {
        "line": 2,
        "text": "is it 1",
        "text_pair": "a warm and kind host",
        "label": "True",
    }


def test_each_reading_of_two_unknown_texts_can_be_pasted(packtrain, text):
    path = text("what's asked,found,label", "is it,it is on fire,1", name="a.csv")
    read = [paste(packtrain, "classify", path, reading=i)[0][0] for i in range(4)]
    assert [(row["text"], row.get("text_pair")) for row in read] == [
        ("is it", "it is on fire"),
        ("is it it is on fire", None),
        ("it is on fire", None),
        ("is it", None),
    ]


def test_run_glue_stops_at_a_second_text_however_short(packtrain, text):
    path = text("title,text,label", "We met,in Oslo,1", name="a.csv")
    assert paste(packtrain, "run_glue.py", path)[0][0]["text_pair"] == "in Oslo"


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("instructions.json", ["Name a red fruit. ", "Translate to German. a dog"]),
        (
            "prefix-column.tsv",
            [f"translate english to {to} a dog runs" for to in ("german", "french")],
        ),
    ],
)
def test_an_instruction_is_never_dropped(packtrain, name, sources):
    rows, _ = paste(packtrain, "seq2seq", LAYOUTS / name)
    assert [row["source"] for row in rows[:2]] == sources


def test_the_template_is_saved_with_the_model(packtrain, text):
    path = LAYOUTS / "prefix-column.tsv"
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=T5,
        train_file=path,
        text_template="{prefix}: {input_text}",
        max_steps=1,
    )

    def source(path, status=0):
        rows, shown = inspect(
            packtrain, None, "seq2seq", status, test_file=path, model_name_or_path=run.folder
        )
        return shown.error if status else rows[0]["source"]

    assert source(path) == "translate english to german: a dog runs"
    assert source(text("say: a dog")) == "say: a dog"
    assert 'no column "prefix"' in source(text("id,input_text", "1,a dog", name="a.csv"), 2)


def test_two_tag_columns(packtrain):
    rows, run = paste(packtrain, "ner", LAYOUTS / "two-tag-columns.tsv")
    assert [row["tags"] for row in rows] == [
        ["B-PER", "I-PER", "O", "O", "B-LOC", "O"],
        ["O", "B-ORG", "I-ORG", "O", "O"],
        ["B-PER", "O", "B-LOC", "O"],
    ]
    assert 'the tags from "column_3"' in run.stderr


def test_words_that_all_have_a_prefix(packtrain):
    removed, kept = (
        paste(packtrain, "ner", LAYOUTS / "prefixed-words.txt", reading=i)[0] for i in (0, 1)
    )
    assert (removed[0]["words"], kept[0]["words"][0]) == (
        ["Mira", "Holt", "lives", "in", "Kiel"],
        "en:Mira",
    )


def test_lists_in_cells(packtrain):
    rows, _ = inspect(packtrain, LAYOUTS / "lists-in-cells.csv", "ner")
    assert [len(row["words"]) for row in rows] == [5, 4, 2]
    assert rows[1]["words"][2:] == ["New", "Harbor"] and rows[1]["tags"][2:] == ["B-LOC", "I-LOC"]


def test_a_table_without_a_header(packtrain):
    _, run = inspect(packtrain, LAYOUTS / "no-header.tsv", status=2)
    assert readings(run)[0] == ["--text_column_name", "column_4", "--label_column_name", "column_2"]
    assert labels(paste(packtrain, "classify", LAYOUTS / "no-header.tsv")[0]) == ["1", "0"] * 3


def test_lists_of_class_numbers(packtrain):
    rows, _ = paste(
        packtrain, "classify", LAYOUTS / "label-id-lists.tsv", "--label_column_name", "column_2"
    )
    assert labels(rows)[:3] == [["27"], ["0", "17"], ["3"]]


def test_a_dash_is_no_class(packtrain):
    run = notes_of(packtrain, train_file=LAYOUTS / "dash-label.jsonl", do_train=True)
    assert "of 3: contradiction, entailment, neutral\n" in run.stderr
    assert (
        "dash-label.jsonl:4: there is no label; such rows are left out (1 in all)" in run.warnings
    )


@pytest.fixture
def labelled(tmp_path):
    return lambda cells: write(
        tmp_path / "a.csv", table("text,label", TEXTS, (f'"{c}"' for c in cells))
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["NA", "0", "1", "?", "None", "#N/A"], [None, "0", "1", None, None, None]),
        (["0.5", "NaN", "2"], [0.5, None, 2]),
        (["NA", "EU", "Asia"], None),
        (["-", "+", "0"], ["-", "+", "0"]),
        (["None", "Mild"], ["None", "Mild"]),
        (["-1", "0", "1"], ["-1", "0", "1"]),
        (["very good", "good", "Sci/Tech", "Arts, Crafts"], None),
        (["0", "1", "0", "1", "2"], None),
        (["[0, 1, 0]", "[1, 0, 0]"], ["1", "0"]),
    ],
)
def test_labels_with_one_meaning(packtrain, labelled, cells, expected):
    assert labels(inspect(packtrain, labelled(cells))[0]) == (expected or cells)


@pytest.mark.parametrize(
    ("cells", "first", "second"),
    [
        (["NA", "good", "bad"], None, "NA"),
        (["-1", "0", "1", "2"], None, "-1"),
        (["anger,fear", "fear,anger", "anger", "fear"], ["anger", "fear"], "anger,fear"),
        (["a | b", "b | c"], ["a", "b"], "a | b"),
        (["0 5", "0", "5"], ["0", "5"], "0 5"),
        (["1,2,4", "1,2", "3"], ["1", "2", "4"], "1,2,4"),
        (["3,5", "2"], ["3", "5"], 3.5),
    ],
)
def test_labels_with_two_meanings(packtrain, labelled, cells, first, second):
    read = [paste(packtrain, "classify", labelled(cells), reading=i)[0] for i in (0, 1)]
    assert [labels(rows)[0] for rows in read] == [first, second]


@pytest.mark.parametrize(
    ("cells", "what"),
    [([1, 0, 1, 1, 3], "sum"), ([0.1, 3.3, 0.2, 3], "sum"), ([1, 0, 1, 1, 0.75], "mean")],
)
def test_a_row_of_totals_is_not_learnt_unasked(packtrain, labelled, cells, what):
    assert (
        f"is the {what} of all the others" in inspect(packtrain, labelled(cells), status=2)[1].error
    )
    assert labels(inspect(packtrain, labelled(cells), do_regression=True)[0]) == cells


def test_a_sample_submission_names_the_labels(packtrain, text):
    rows = ["id,text,toxic,threat,is_reply", "1,We met,1,1,0", "2,in Oslo,0,0,1"]
    files = {
        "train_file": text(*rows, name="a.csv"),
        "test_file": text("id,text", "3,Tom", name="b.csv"),
    }
    sample = text("id,toxic,threat", "3,0.5,0.5", name="sample.csv")
    run = notes_of(packtrain, **files, sample_submission=sample, do_train=True, do_predict=True)
    assert "Any number of classes a row, of 2: toxic, threat\n" in run.stderr
