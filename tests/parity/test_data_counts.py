"""Every real data file reads with the counts that its folder's README gives."""

import csv
import json
from collections import Counter

import pytest


@pytest.fixture
def inspect(packtrain, data):
    def read(task, name, *flags):
        run = packtrain("inspect", task, "--train_file", data / name, *flags)
        return [json.loads(line) for line in run.stdout.split("\n")[:-1]]

    return read


def lines_of(path):
    return path.read_bytes().decode().removesuffix("\n").split("\n")


@pytest.mark.parametrize(
    ("name", "sentences", "tokens", "entities", "hashes", "quotes"),
    [
        ("wnut17train.conll", 3394, 62730, 1975, 828, 263),
        ("emerging.dev.conll", 1009, 15733, 836, 22, 108),
        ("emerging.test.annotated", 1287, 23394, 1079, 247, 181),
    ],
)
def test_wnut17(inspect, name, sentences, tokens, entities, hashes, quotes):
    rows = inspect("ner", f"wnut17/{name}")
    words = [word for row in rows for word in row["words"]]
    assert (len(rows), len(words)) == (sentences, tokens)
    assert sum(tag.startswith("B-") for row in rows for tag in row["tags"]) == entities
    assert (sum(word.startswith("#") for word in words), words.count('"')) == (hashes, quotes)


@pytest.mark.parametrize(("split", "lines", "blank"), [("valid", 3760, 1299), ("test", 4358, 1467)])
def test_wikitext2(inspect, data, split, lines, blank):
    name = f"wikitext2/wiki.{split}.raw"
    texts = [row["text"] for row in inspect("mlm", name)]
    assert len(texts) == lines - blank
    assert texts == [line for line in lines_of(data / name) if line != " "]


@pytest.mark.parametrize(
    ("split", "labels"),
    [("train", {"0": 29780, "1": 37569}), ("dev", {"0": 428, "1": 444}), ("test", {None: 1821})],
)
def test_sst2(inspect, split, labels):
    rows = inspect("classify", f"sst2/{split}.tsv")
    assert Counter(row.get("label") for row in rows) == labels
    assert split == "test" or all(row["text"].endswith(" ") for row in rows)


@pytest.mark.parametrize(("split", "count"), [("train", 8330), ("dev", 1000), ("test", 2000)])
def test_cad_snli(inspect, data, split, count):
    name = f"cad-snli/{split}.tsv"
    rows = [[row["text"], row["text_pair"], row["label"]] for row in inspect("classify", name)]
    assert len(rows) == count
    assert rows == list(csv.reader(lines_of(data / name), delimiter="\t"))[1:]


@pytest.mark.parametrize(
    ("name", "count", "normal"),
    [
        ("ar_dataset", 3353, 915),
        ("fr_dataset", 4014, 821),
        ("en_dataset_with_stop_words", 5647, 661),
    ],
)
def test_mlma(inspect, data, name, count, normal):
    rows = inspect("classify", f"mlma/{name}.csv", "--label_column_name", "sentiment")
    assert (len(rows), sum(row["label"] == "normal" for row in rows)) == (count, normal)
    expected = csv.DictReader(lines_of(data / f"mlma/{name}.csv"))
    assert [row["text"] for row in rows] == [row["tweet"] for row in expected]


@pytest.mark.parametrize(
    ("split", "count"), [("train", 29000), ("val", 1014), ("test_2016_flickr", 1000)]
)
def test_multi30k(inspect, data, split, count):
    rows = inspect("seq2seq", f"multi30k/{split}.en", "--source_lang", "en", "--target_lang", "de")
    assert len(rows) == count
    for key, ending in (("source", "en"), ("target", "de")):
        assert [row[key] for row in rows] == lines_of(data / f"multi30k/{split}.{ending}")


@pytest.mark.parametrize(("split", "count"), [("train", 1992), ("dev", 619), ("test", 618)])
def test_scitldr(inspect, data, split, count):
    name = f"scitldr/{split}.jsonl"
    rows = inspect("seq2seq", name)
    assert len(rows) == count
    for row, record in zip(rows, map(json.loads, lines_of(data / name)), strict=True):
        assert row["source"] == " ".join(record["source"])
        assert row["target"] in (record["target"], *record["target"][:1])


def test_udhr(inspect, data):
    paths = sorted((data / "udhr").glob("*.txt"))
    texts = [row["text"] for row in inspect("mlm", "udhr/*.txt")]
    assert (len(paths), len(texts)) == (56, 5108)
    assert texts == [line for path in paths for line in lines_of(path)]


@pytest.mark.parametrize(("split", "count"), [("train", 5749), ("dev", 1500), ("test", 1379)])
def test_stsb(inspect, data, split, count):
    name = f"stsb/stsb-en-{split}.csv"
    rows = inspect(
        "classify", name, "--text_column_name=column_1", "--text_pair_column_name=column_2"
    )
    assert len(rows) == count
    expected = [[a, b, float(score)] for a, b, score in csv.reader(lines_of(data / name))]
    assert [[row["text"], row["text_pair"], row["label"]] for row in rows] == expected


@pytest.mark.parametrize(("split", "count"), [("valid", 1457), ("test", 1589)])
def test_jsts(inspect, split, count):
    rows = inspect("classify", f"jsts/{split}-v1.3.json")
    assert len(rows) == count
    assert all(row["text_pair"] and 0 <= row["label"] <= 5 for row in rows)


def test_emobank(inspect):
    rows = inspect("classify", "emobank/emobank.csv", "--label_column_name", "split")
    assert Counter(row["label"] for row in rows) == {"train": 8062, "dev": 1000, "test": 1000}
    assert sum(row["text"] == "None" for row in rows) == 1


@pytest.mark.parametrize(("split", "count"), [("train", 304), ("dev", 74)])
def test_onestop(inspect, split, count):
    labels = Counter(row["label"] for row in inspect("classify", f"onestop/{split}.jsonl"))
    assert labels == {"elementary": count // 2, "advanced": count // 2}
