"""Every task reads the same examples however a file was saved. Nothing here is compiled.

Python's codecs and csv module write the files, each with a seeded mix of forms.
"""

import csv
import gzip
import io
import json
import random
import zipfile

import pytest
from harness import BERT, parse_lines

SEEDS = 20
TEXTS = [
    "A fine, warm café",
    'He said "no"; twice',
    "Über 5 € – and dull…",
    "NA",
    "It’s a naïve story.",
    "007 is back, at last",
]
SENTENCES = [
    (["Zoë", ",", "of", "São", "Paulo"], ["B-PER", "O", "O", "B-LOC", "I-LOC"]),
    (["#", '"', "5", "€", ";"], ["O", "O", "O", "O", "O"]),
    (["Oslo"], ["B-LOC"]),
]
TITLES = ["My data", "Export of 3 March, by Zoë", "Sheet1"]
MARK = "\ufeff"


def examples(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


# The task, and the records: their keys are the columns of the file and also what inspect shows.
SAMPLES = {
    "classes": ("classify", examples(text=TEXTS, label=["sûr", "NA", "EU"] * 2)),
    "values": ("classify", examples(text=TEXTS, label=[3.5, 0.25, -1.5, 2, 4.75, 1.05])),
    "pairs": ("classify", examples(text=TEXTS, text_pair=TEXTS[::-1], label=["0", "1"] * 3)),
    "seq2seq": ("seq2seq", examples(source=TEXTS, target=TEXTS[::-1])),
    "mlm": ("mlm", examples(text=TEXTS)),
    "ner": ("ner", [{"words": words, "tags": tags} for words, tags in SENTENCES]),
}


class Saver:
    """Draws the forms, and keeps what the reader must say about them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.notes = []
        self.encoding = self.random.choice(["utf-8", "utf-16le", "utf-16be", "cp1252"])

    def maybe(self):
        return self.random.random() < 0.5

    def name(self, name):
        case = self.random.choice([str.lower, str.upper, str.title])
        return self.random.choice(["{}", " {}", "{} ", " {} "]).format(case(name))

    def title(self, width):
        lines = self.random.sample(TITLES, self.random.choice([0, 0, 1, 2]))
        self.notes += ["above it"] * bool(lines)
        rows = [[line] for line in lines] + [[]] * (bool(lines) and self.maybe())
        return [row + [""] * (width - len(row)) for row in rows] if self.maybe() else rows

    def with_empty_rows(self, rows):
        rows = list(rows)
        count = self.random.choice([0, 0, 1, 3])
        empties = [[], [""] * len(rows[0])] if len(rows[0]) > 1 else [[]]
        for _ in range(count):
            rows.insert(self.random.randint(0, len(rows)), self.random.choice(empties))
        self.notes += [f"skipped {count} empty line"] * bool(count)
        return rows

    def delimited(self, rows, delimiter):
        stream = io.StringIO()
        quoting = self.random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(stream, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(
            rows
        )
        return stream.getvalue()

    def table(self, records):
        header = list(records[0])
        rows = [list(record.values()) for record in records]
        if isinstance(rows[0][-1], float) and self.maybe():
            rows = [[*row[:-1], str(row[-1]).replace(".", ",")] for row in rows]
            self.notes.append("read as a decimal point (5 in all)")
        if self.maybe():
            header, rows = ["id", *header], [[index, *row] for index, row in enumerate(rows)]
        head = [*self.title(len(header)), list(map(self.name, header))]
        return self.delimited(head + self.with_empty_rows(rows), self.random.choice(",;\t"))

    def word_table(self, records):
        header = ["sentence_id", "word", "tag"]
        repeats = self.maybe()
        rows = [
            [index if repeats or not place else "", *pair]
            for index, record in enumerate(records)
            for place, pair in enumerate(zip(*record.values(), strict=True))
        ]
        head = [*self.title(len(header)), list(map(self.name, header))]
        return self.delimited(head + self.with_empty_rows(rows), self.random.choice(",;\t"))

    def conll(self, records):
        rows = [*self.title(2), [self.name("word"), self.name("tag")]] if self.maybe() else []
        for record in records:
            rows += zip(*record.values(), strict=True)
            rows += [self.random.choice([[], ["", ""]])] * self.random.randint(1, 2)
        delimiter = self.random.choice(",;\t ")
        if delimiter in ",;":
            return self.delimited(rows, delimiter)
        return "".join(delimiter.join(row) + " " * self.maybe() + "\n" for row in rows)

    def jsonl(self, records):
        names = {key: self.name(key) for key in records[0]}
        escapes = self.maybe()
        return "".join(
            json.dumps({names[key]: value for key, value in record.items()}, ensure_ascii=escapes)
            + self.random.choice(["\n", "\n\n", " \n"])
            for record in records
        )

    def lines(self, records, key="text", ends=("\n", "\n\n", "\n \n")):
        return "".join(record[key] + self.random.choice(ends) for record in records)

    def save(self, path, text):
        text = text[:-1] if self.maybe() and not text.endswith("\n\n") else text
        text = text.replace("\n", self.random.choice(["\n", "\r\n", "\r", "\r\r\n"]))
        if self.maybe():
            content = text.encode(self.encoding)
        else:
            content = (MARK + text).encode(self.random.choice(["utf-8", "utf-16-le", "utf-32-be"]))
        packing = self.random.random()
        if packing < 0.1:
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(path.name, content)
        else:
            path.write_bytes(gzip.compress(content) if packing < 0.2 else content)
        return path


def check(packtrain, task, path, saver, expected):
    run = packtrain("inspect", task, "--train_file", path, "--encoding", saver.encoding)
    rows = [{k: v for k, v in row.items() if k != "line"} for row in parse_lines(run.stdout)]
    assert rows == expected, path
    assert [note for note in saver.notes if note not in run.stderr] == [], path


@pytest.mark.parametrize(
    ("sample", "form", "endings"),
    [
        *((sample, "table", "csv tsv") for sample in SAMPLES if sample != "ner"),
        *((sample, "jsonl", "jsonl json") for sample in SAMPLES),
        ("ner", "word_table", "csv tsv"),
        ("ner", "conll", "conll txt tsv"),
        ("mlm", "lines", "txt raw"),
    ],
)
def test_a_mix_of_forms_gives_the_clean_result(packtrain, tmp_path, sample, form, endings):
    task, records = SAMPLES[sample]
    for seed in range(SEEDS):
        saver = Saver(f"{sample} {form} {seed}")
        path = tmp_path / f"{seed}.{saver.random.choice(endings.split())}"
        check(packtrain, task, saver.save(path, getattr(saver, form)(records)), saver, records)


def test_aligned_files_may_each_be_saved_another_way(packtrain, tmp_path):
    task, records = SAMPLES["seq2seq"]
    for seed in range(SEEDS):
        saver = Saver(seed)
        for side in ("target", "source"):
            path = saver.save(tmp_path / f"{seed}.{side}", saver.lines(records, side, ["\n"]))
        check(packtrain, task, path, saver, records)


@pytest.mark.parametrize("model", [[], ["--model_name_or_path", BERT, "--line_by_line"]])
def test_blank_lines_of_a_text_are_counted(packtrain, text, model):
    path = text("a", "", " \u00a0", "b")
    run = packtrain("inspect", "mlm", "--train_file", path, *model)
    assert f"{path}: skipped 2 blank rows" in run.stderr


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Über 5 € – naïve", "cp1252"),
        ("Это хороший фильм", "cp1251"),
        ("Это хороший фильм", "koi8-r"),
        ("Μια καλή ταινία", "cp1253"),
        ("فيلم جيد جدا", "cp1256"),
        ("这是一部好电影", "gbk"),
        ("とても良い映画です。", "shift_jis"),
        ("아주 좋은 영화", "euc-kr"),
    ],
)
def test_another_encoding_is_read_only_when_named(packtrain, tmp_path, text, encoding):
    path = tmp_path / "a.csv"
    path.write_bytes(f"text,label\n{text},1\n".encode(encoding))
    run = packtrain("inspect", "classify", "--train_file", path, status=2)
    assert f"{path}:2: not valid UTF-8" in run.error and "--encoding cp" in run.error
    run = packtrain("inspect", "classify", "--train_file", path, "--encoding", encoding)
    assert [row["text"] for row in parse_lines(run.stdout)] == [text]
