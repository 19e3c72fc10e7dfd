"""Data in memory must train and predict as the same rows in a file do."""

import datetime
import decimal
import html
import json
import re

import datasets
import numpy as np
import packtrain
import pandas as pd
import pytest
from python_samples import BERT, QUICK, REVIEWS, T5, TEXTS, config, rounded, weights

IDS = [0, 1] * 4
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def token_ids(text):
    """Greedy WordPiece, for texts with spaces around their punctuation."""
    vocabulary = json.loads((BERT / "tokenizer.json").read_text())["model"]["vocab"]
    pieces = []
    for word in text.split():
        mark = ""
        while word:
            size = max(n for n in range(1, len(word) + 1) if mark + word[:n] in vocabulary)
            pieces.append(mark + word[:size])
            mark, word = "##", word[size:]
    return [vocabulary[piece] for piece in ("[CLS]", *pieces, "[SEP]")]


def untidy_frame():
    frame = pd.DataFrame(
        {
            "text": pd.array([*TEXTS, "Oslo"], dtype="string"),
            "label": pd.Categorical([*(row["label"] for row in REVIEWS), None]),
            "when": [pd.Timestamp("2020-01-01")] * 8 + [pd.NaT],
            "lasted": datetime.timedelta(days=1),
            "count": pd.array([1, None, 3] * 3, dtype="Int64"),
            "price": [decimal.Decimal("1.5"), np.inf, np.nan] * 3,
            "hash": np.full(9, 2**64 - 1, dtype=np.uint64),
            "vector": [np.array([0.5, np.nan], dtype=np.float32)] * 9,
            7: [b"\xff", object(), {1: {2j}}] * 3,
            "note": pd.Series(["-", "a\0b", "\ud83d"] * 3, dtype=object),
        }
    )
    frame.index = range(100, 109)
    return frame


def with_classes(names=("bad", "good"), **columns):
    dataset = datasets.Dataset.from_dict({"text": TEXTS, "label": IDS} | columns)
    return dataset.cast_column("label", datasets.ClassLabel(names=list(names)))


def padded_tokens():
    """The text is a decoy: tokens count."""
    rows = [token_ids(text) for text in TEXTS]
    return with_classes(
        text=["Oslo"] * 8,
        input_ids=[ids + [0] * (40 - len(ids)) for ids in rows],
        attention_mask=[[1] * len(ids) + [0] * (40 - len(ids)) for ids in rows],
    )


FORMS = {
    "frame": untidy_frame,
    "columns": lambda: {"text": np.array(TEXTS), "label": [row["label"] for row in REVIEWS]},
    "dataset": lambda: with_classes().with_format("pandas"),
    "stream": lambda: with_classes().to_iterable_dataset(),
    "transform": lambda: with_classes(text=list(range(8))).with_transform(
        lambda batch: batch | {"text": [TEXTS[i] for i in batch["text"]]}
    ),
    "tokens": lambda: padded_tokens().with_format("numpy"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_model(train, plain_run, form, capsys):
    result = train(FORMS[form]())
    assert weights(result.output_dir) == weights(plain_run.output_dir)
    assert result.model.labels == ["bad", "good"]
    said = capsys.readouterr().err
    assert "packtrain-data" not in said
    assert ('train_dataset.iloc[1]: "note" holds a NUL' in said) == (form == "frame")


@pytest.mark.parametrize("names", [["z, or y", " a"], ["1", "0"]])
def test_class_names_keep_their_order_and_meaning(train, plain_run, names):
    reordered = with_classes(names[::-1], label=[1 - label for label in IDS])
    result = train(with_classes(names), eval_dataset=reordered)
    assert list(config(result.output_dir)["id2label"].values()) == names
    assert weights(result.output_dir) == weights(plain_run.output_dir)
    assert result.metrics["eval_loss"] == plain_run.metrics["eval_loss"]
    assert packtrain.evaluate(result.model, reordered)["eval_loss"] == pytest.approx(
        plain_run.metrics["eval_loss"]
    )


def test_tags_take_their_names_from_a_list_of_classes(tmp_path):
    features = datasets.Features(
        tokens=datasets.List(datasets.Value("string")),
        pos_tags=datasets.Sequence(datasets.ClassLabel(names=["NOUN", "VERB"])),
        ner_tags=datasets.Sequence(datasets.ClassLabel(names=["O", "B-X", "I-X", "B-UNUSED"])),
    )
    row = {"tokens": ["Ravi", "Holm", "walked"], "pos_tags": [0, 0, 1], "ner_tags": [1, 2, 0]}
    dataset = datasets.Dataset.from_list([row] * 4, features)
    keywords = QUICK | {"max_steps": 20, "output_dir": tmp_path}
    model = packtrain.train("ner", BERT, dataset, **keywords).model
    assert model.labels == ["O", "B-X", "I-X", "B-UNUSED"]
    assert model.predict("Ravi Holm walked")["tags"] == ["B-X", "I-X", "O"]

    def tokenize(row):
        labels = [-100]
        for word, tag in zip(row["tokens"], row["ner_tags"], strict=True):
            labels += [tag] + [-100] * (len(token_ids(word)) - 3)
        return {"input_ids": token_ids(" ".join(row["tokens"])), "labels": [*labels, -100]}

    keywords["output_dir"] = tmp_path / "tokenized"
    tokenized = packtrain.train("ner", BERT, dataset.map(tokenize), **keywords)
    assert tokenized.model.labels == model.labels
    assert weights(tokenized.output_dir) == weights(tmp_path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "^train_dataset has no rows"),
        (7, "^train_dataset must be a path, .* not a int"),
        ([*REVIEWS, 7], r"^train_dataset\[8\]: cannot make an example of this int"),
        ([*REVIEWS, {"label": "bad"}], r'^train_dataset\[8\]: no column "text"'),
        (
            pd.DataFrame([*REVIEWS[:2], {"text": b"raw", "label": "bad"}]),
            r'^train_dataset\.iloc\[2\]: "text" must be a text.*type bytes',
        ),
        ([*REVIEWS, {"text": "a", "label": np.inf}], r'^train_dataset\[8\]: .*"label" holds inf'),
        (pd.DataFrame([[1, 2]], columns=["text", "text"]), 'two columns named "text"'),
        (datasets.DatasetDict(train=None, test=None), "has the splits train, test; pass one"),
        ({"a": pd.DataFrame(REVIEWS), "b": with_classes()}, "has the splits a, b; pass one"),
        ({"text": ["a"], "label": []}, "columns of one length"),
        ("missing.csv", "missing.csv"),
    ],
)
def test_errors_name_the_argument_and_the_row(train, data, message):
    with pytest.raises(packtrain.InputError, match=message) as raised:
        train(data)
    assert "packtrain-data" not in str(raised.value)


def test_a_classifier_answers_every_input_in_order(plain_run):
    model = packtrain.load(plain_run.output_dir, device="cpu")
    answers = model.predict(["", TEXTS[4].replace(" ", "\r\n"), " ", TEXTS[1], "\u2028", np.nan])
    assert len(answers) == 6 and answers[0] == answers[5]
    for answer, index in ((answers[1], 4), (answers[3], 1)):
        assert answer["scores"] == pytest.approx(plain_run.predictions[index]["scores"], abs=1e-5)
    assert model.predict([]) == []
    with pytest.raises(packtrain.InputError, match="inputs is None"):
        model.predict(None)
    assert model.predict({"text": TEXTS}) == rounded(plain_run.predictions)

    frame = pd.DataFrame({"text": TEXTS}, index=pd.Index(range(10, 18), name="id"))
    assert model.predict(frame) == [
        {"id": 10 + i} | answer for i, answer in enumerate(rounded(plain_run.predictions))
    ]


def test_pairs_are_pairs(plain_run, tmp_path):
    pairs = list(zip(TEXTS, TEXTS[::-1], strict=True))
    path = tmp_path / "pairs.json"
    path.write_text(json.dumps([{"sentence1": a, "sentence2": b} for a, b in pairs]))
    answers = plain_run.model.predict(pairs)
    assert answers == plain_run.model.predict(path)
    assert answers != plain_run.predictions


def test_a_tagger_takes_texts_and_words():
    words = ["(", "Omar", "'", "s", "in", "Lima", ")", "?"]
    answers = packtrain.load(BERT, device="cpu").predict(["(Omar's in\nLima)?", "", words, []])
    assert answers[2] == {"tokens": words, "tags": answers[0]["tags"]}
    assert answers[0]["tokens"] == words and answers[0]["entities"]
    for entity in answers[0]["entities"]:
        assert answers[0]["text"][entity["start"] : entity["end"]] == entity["text"]
    assert len(answers[0]["tags"]) == 8 and set(answers[0]["tags"]) <= set(TAGS)
    assert answers[3] == {"tags": [], "tokens": []}
    assert answers[1] == answers[3] | {"text": "", "entities": []}


def test_texts_train_a_language_model(tmp_path):
    keywords = QUICK | {"max_steps": 1, "line_by_line": True, "mlm_probability": 0.5}
    result = packtrain.train("mlm", BERT, TEXTS, output_dir=tmp_path, **keywords)
    assert result.metrics["train_samples"] == 8
    answers = result.model.predict(["", "The\n[MASK] was late"])
    assert answers[0]["text"] == ""
    assert answers[1]["text"] == f"The\n{answers[1]['tokens'][0]} was late"


def test_translations_train_and_texts_are_translated(tmp_path):
    dataset = datasets.Dataset.from_dict(
        {"translation": [{"de": text, "en": text[:5]} for text in TEXTS]},
        datasets.Features(translation=datasets.Translation(["de", "en"])),
    )
    keywords = QUICK | {"max_steps": 1, "generation_max_length": 4, "output_dir": tmp_path}
    result = packtrain.train("seq2seq", T5, dataset, source_lang="en", target_lang="de", **keywords)
    answers = result.model.predict(["", "a\nb", ""])
    assert [answer.keys() for answer in answers] == [{"text"}] * 3


def test_load_refuses_what_is_no_fine_tuned_model(tmp_path):
    with pytest.raises(packtrain.InputError, match=r"config\.json"):
        packtrain.load(tmp_path)
    for step in (9, 10):
        (tmp_path / f"checkpoint-{step}").mkdir()
        (tmp_path / f"checkpoint-{step}/config.json").touch()
    with pytest.raises(packtrain.InputError, match=r"has not finished.* load .*checkpoint-10$"):
        packtrain.load(tmp_path)
    body = config(BERT) | {"architectures": ["BertModel"]}
    (tmp_path / "config.json").write_text(json.dumps(body))
    with pytest.raises(packtrain.InputError, match="is not fine-tuned"):
        packtrain.load(tmp_path)


def test_numbers_that_are_class_names_are_not_taken_for_ids(train):
    frame = pd.DataFrame({"text": TEXTS, "label": [1, 2, 3, 1] * 2})
    encoded = datasets.Dataset.from_pandas(frame).class_encode_column("label")
    seen = []
    train(encoded, eval_dataset=frame, compute_metrics=lambda p: seen.extend(p.label_ids) or {})
    assert seen == [0, 1, 2, 0] * 2


@pytest.mark.parametrize("has_other", [True, False])
def test_a_mistyped_path_in_a_list_is_not_a_text(tmp_path, has_other):
    other = tmp_path / "first.txt"
    if has_other:
        other.write_text("\n".join(TEXTS))
    with pytest.raises(packtrain.InputError, match=r"missing\.txt|first\.txt"):
        packtrain.train(
            "mlm", BERT, [str(other), "missing.txt"], line_by_line=True, output_dir=tmp_path / "out"
        )


@pytest.mark.parametrize("column", ["target", "Label", "mood"])
def test_tokenized_rows_keep_their_label_column(train, column):
    rows = [{"input_ids": token_ids(t), column: i} for t, i in zip(TEXTS, IDS, strict=True)]
    assert train(rows).metrics["train_samples"] == len(TEXTS)


def test_a_column_with_a_comma_can_be_named(train):
    rows = [{"Review, Text": row["text"], "Review": "-", "label": row["label"]} for row in REVIEWS]
    result = train(rows, text_column_name="Review, Text")
    assert result.model.predict(rows[:2]) == result.model.predict(TEXTS[:2])


def test_the_report_counts_rows_in_memory_from_zero(plain_run):
    page = (plain_run.output_dir / "report.html").read_text(encoding="utf-8")
    shown = re.findall(r'<td class="line">(\d+)</td><td[^>]*>(.*?)</td>', page)
    assert "<td>Row</td>" in page and len(shown) == len(TEXTS)
    assert all(html.unescape(text) == TEXTS[int(row)] for row, text in shown)
