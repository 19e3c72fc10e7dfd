"""Where the words and tags are taken from, and how they may be spelled."""

import pytest
from harness import parse_lines

WORDS = ["in", "Oslo"]
TAGS = ["O", "B-LOC"]
OTHER = ["IN", "NNP"]


@pytest.mark.parametrize(
    ("record", "settings", "note"),
    [
        (
            {"id": 1, "pos_tags": OTHER, "ner_tags": TAGS, "tokens": WORDS},
            {},
            'using "id", "pos_tags"',
        ),
        ({"Tokens": WORDS, " NER_TAGS": TAGS}, {}, ""),
        (
            {"tokens": WORDS, "ner_tags": OTHER, "pos_tags": TAGS},
            {"task_name": "POS"},
            'not using "ner_tags"',
        ),
        ({"labels": TAGS, "pos": OTHER, "words": WORDS}, {}, 'tags from "labels"'),
        ({"text": "in Oslo", "a": WORDS, "b": TAGS}, {}, 'words from "a"'),
        (
            {"tokens": OTHER, "ner_tags": OTHER, "a": WORDS, "b": TAGS},
            {"text_column_name": "a", "label_column_name": "b"},
            'not using "tokens", "ner_tags"',
        ),
        ({"tokens": WORDS, "ner_tags": ["O \r", " B-LOC"]}, {}, ""),
    ],
)
def test_words_and_tags_are_found(packtrain, data, record, settings, note):
    run = packtrain.inspect(data(record), **settings)
    assert parse_lines(run.stdout) == [{"line": 1, "words": WORDS, "tags": TAGS}]
    assert note in run.stderr if note else run.stderr == ""


def test_whole_numbers_become_text(packtrain, data):
    run = packtrain.inspect(data({"tokens": [2024, "007", " a"], "ner_tags": [0, 1.0, -100.0]}))
    (row,) = parse_lines(run.stdout)
    assert (row["words"], row["tags"]) == (["2024", "007", " a"], ["0", "1", "-100"])


def test_inspect_says_when_it_finds_no_tags(packtrain, data):
    path = data({"tokens": WORDS, "a": "b"})
    run = packtrain.inspect(path)
    assert parse_lines(run.stdout) == [{"line": 1, "words": WORDS}]
    assert 'no tags; not using "a"' in run.stderr
    assert 'no column "c"' in packtrain.inspect(path, label_column_name="c", status=2).error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=ascii)
@pytest.mark.parametrize(
    "text",
    [
        "-DOCSTART- -X- O\nRīga NNP B-LOC\n\n\n# SYM O\nfive CD O",
        '{"tokens": ["Rīga"], "ner_tags": ["B-LOC"]}\n\n'
        '{"tokens": ["#", "five"], "ner_tags": ["O", "O"]}',
    ],
    ids=["conll", "json"],
)
def test_files_as_people_save_them(packtrain, tmp_path, text, line_end, encoding):
    path = tmp_path / "data"
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    rows = [(row["words"], row["tags"]) for row in parse_lines(packtrain.inspect(path).stdout)]
    assert rows == [(["Rīga"], ["B-LOC"]), (["#", "five"], ["O", "O"])]
