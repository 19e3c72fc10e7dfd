"""Rows of input_ids do what the texts that they were made of do."""

import json

import pytest
from harness import BERT, DEV, FIXTURES, TRAIN, flags, parse_lines
from samples import LABELS, VOCABULARY, read_conll
from seq2seq_samples import T5

DATA = FIXTURES / "training"
CLS, SEP, MASK = (VOCABULARY[name] for name in ("[CLS]", "[SEP]", "[MASK]"))
QUICK = {"max_steps": 2, "per_device_train_batch_size": 4, "learning_rate": 1e-2}


def inspect(packtrain, task, path, status=0, model=BERT, **settings):
    arguments = flags(train_file=path, model_name_or_path=model, **settings)
    run = packtrain("inspect", task, *arguments, status=status)
    return parse_lines(run.stdout), run


def padded(row, left=0, right=3):
    """As a tokenizer and a collator pad."""
    row = row | {"attention_mask": [1] * len(row["input_ids"])}
    pads = {name: -100 if name == "labels" else 0 for name, v in row.items() if type(v) is list}
    return row | {name: [pad] * left + row[name] + [pad] * right for name, pad in pads.items()}


def assert_same_run(raw, tokenized):
    assert raw.weights.keys() == tokenized.weights.keys()
    assert all((raw.weights[name] == value).all() for name, value in tokenized.weights.items())
    scores = [key for key in raw.results if not key.endswith(("runtime", "second"))]
    assert {key: tokenized.results[key] for key in scores} == {k: raw.results[k] for k in scores}


def test_classify_pairs_are_cut_and_learnt_as_their_texts(packtrain, data):
    source = DATA / "dev.jsonl"
    rows = []
    for row in inspect(packtrain, "classify", source)[0]:
        ids = row["input_ids"]
        types = [int(at > ids.index(SEP)) for at in range(len(ids))]
        rows.append(padded({"input_ids": ids, "token_type_ids": types, "label": row["label"]}, 2))
    raw, tokenized = (
        packtrain.job(
            "classify",
            train_file=path,
            validation_file=path,
            test_file=path,
            max_seq_length=20,
            **QUICK,
        )
        for path in (source, data(*rows))
    )
    assert_same_run(raw, tokenized)
    assert tokenized.predictions == raw.predictions
    counts = [line.split(": ")[-1] for line in raw.stderr.splitlines() if line.endswith(" cut")]
    assert counts[0] in tokenized.stderr and not counts[0].endswith(" 0 cut")


def tokenize_sentences(packtrain, data, path):
    """As run_ner.py leaves them, with their words and tags still there."""
    sentences = read_conll(path)
    words = data(*({"tokens": [w]} for row in sentences for w in row["tokens"]), name="words.json")
    pieces = (row["input_ids"][1:-1] for row in inspect(packtrain, "ner", words)[0])
    for row in sentences:
        ids, labels = [CLS], [-100]
        for tag in row["ner_tags"]:
            word = next(pieces)
            ids += word
            labels += [LABELS.index(tag)] + [-100] * (len(word) - 1)
        yield row | padded({"input_ids": [*ids, SEP], "labels": [*labels, -100]}, 1)


def test_ner_learns_and_tags_as_from_words(packtrain, data):
    train = data(*tokenize_sentences(packtrain, data, TRAIN), name="train.json")
    dev = data(*tokenize_sentences(packtrain, data, DEV), name="dev.json")
    raw = packtrain.train(validation_file=DEV, test_file=DEV)
    tokenized = packtrain.train(
        train_file=train,
        validation_file=dev,
        test_file=dev,
        text_column_name="input_ids",
        label_list=",".join(LABELS),
    )
    assert tokenized.tags == raw.tags and tokenized.results["eval_f1"] == raw.results["eval_f1"]
    assert tokenized.results["eval_loss"] == pytest.approx(raw.results["eval_loss"], rel=1e-5)
    assert all((raw.weights[name] == value).all() for name, value in tokenized.weights.items())
    assert "words" in inspect(packtrain, "ner", dev)[0][0]  # unless the ids are named


def test_a_long_ner_row_goes_in_windows(packtrain, data, lookup):
    inner = [VOCABULARY[word] for word in ("the", "L", "to", "P")] * 5
    path = data({"input_ids": [CLS, *inner, SEP]})
    run = packtrain.ner(model_name_or_path=lookup, test_file=path, max_seq_length=8)
    assert run.tags == [["O", *["O", "B-LOC", "O", "B-PER"] * 5, "O"]]
    assert "more than 8 tokens go in overlapping windows" in run.stderr


def test_mlm_draws_the_masks_of_the_lines(packtrain, data):
    source = DATA / "train.txt"
    rows = [
        padded({"input_ids": ids, "special_tokens_mask": [1] + [0] * (len(ids) - 2) + [1]})
        for ids in (
            row["input_ids"] for row in inspect(packtrain, "mlm", source, line_by_line=True)[0]
        )
    ]
    settings = QUICK | {"line_by_line": True, "validation_split_percentage": 30}
    raw, tokenized = (packtrain.job("mlm", train_file=p, **settings) for p in (source, data(*rows)))
    assert_same_run(raw, tokenized)

    question = data({"id": 7, "input_ids": [CLS, VOCABULARY["the"], MASK, SEP]}, name="test.json")
    (answer,) = packtrain.job(
        "predict", model_name_or_path=raw.folder, test_file=question
    ).predictions
    assert answer["id"] == 7 and answer["text"] == f"the {answer['tokens'][0]}"


def test_mlm_spares_special_tokens_within_a_block(packtrain, data):
    path = data({"input_ids": [20, 21, SEP, CLS, 22, SEP, CLS]})
    (row,), _ = inspect(packtrain, "mlm", path, mlm_probability=1)
    assert row["labels"] == [20, 21, -100, -100, 22, -100, -100]


def test_seq2seq_learns_and_scores_as_from_texts(packtrain, data):
    source = DATA / "dev.seq2seq.jsonl"
    rows = [
        padded({"input_ids": row["input_ids"]}) | {"labels": row["labels"] + [-100] * 2}
        for row in inspect(packtrain, "seq2seq", source, model=T5)[0]
    ]
    settings = QUICK | {"max_source_length": 12, "max_target_length": 5, "decode_references": True}
    raw, tokenized = (
        packtrain.job(
            "seq2seq",
            model_name_or_path=T5,
            train_file=path,
            test_file=path,
            predict_with_generate=True,
            **settings,
        )
        for path in (source, data(*rows))
    )
    assert_same_run(raw, tokenized)
    assert tokenized.predictions == raw.predictions
    assert "targets are cut at 5 tokens" in tokenized.warnings


@pytest.mark.parametrize("task", ["classify", "ner", "mlm", "seq2seq"])
def test_text_is_used_unless_the_ids_are_named(packtrain, data, task):
    row = {"text": "Oslo", "target": "a", "label": "x", "tokens": ["Oslo"], "ner_tags": ["O"]}
    ids = {"input_ids": [9, 8], "labels": [9, 8]}
    plain, both = data(row), data(row | ids, name="both.json")
    assert (
        inspect(packtrain, task, both, model=None)[0]
        == inspect(packtrain, task, plain, model=None)[0]
    )
    (shown,), _ = inspect(packtrain, task, both, model=None, text_column_name="input_ids")
    assert shown["input_ids"] == [9, 8]


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        ("classify", {"input_ids": [CLS, 185, SEP]}, "is 185, but the model has only 185 tokens"),
        ("classify", {"input_ids": [CLS, -1, SEP]}, 'item 2 of "input_ids" is no token id'),
        ("classify", {"input_ids": [CLS, 1.5, SEP]}, "is no token id"),
        ("classify", {"input_ids": [[CLS, 9, SEP]]}, "one flat list"),
        ("classify", {"input_ids": None}, "but is missing"),
        ("classify", {"input_ids": []}, "has no token"),
        ("classify", {"attention_mask": [1, 1]}, '3 "input_ids" but 2 "attention_mask"'),
        ("classify", {"attention_mask": [1, 0, 1]}, "a 0 between tokens"),
        ("classify", {"attention_mask": [1, 2, 1]}, "must be 0 or 1"),
        ("classify", {"token_type_ids": [0, 1, 0]}, "then 1 to the end"),
        ("ner", {"labels": [0, 1]}, '3 "input_ids" but 2 "labels"'),
        ("mlm", {"input_ids": [CLS, MASK, SEP]}, "masked already"),
        ("seq2seq", {"labels": [9, -100, 1]}, "can only pad the end"),
        ("seq2seq", {"labels": [99999, 1]}, "the model has only"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(packtrain, data, task, change, message):
    good = {"input_ids": [CLS, 9, SEP], "labels": 1 if task == "classify" else [CLS, 9, SEP]}
    path = data(good, good | change)
    _, run = inspect(packtrain, task, path, 2, T5 if task == "seq2seq" else BERT)
    assert f"{path}:2: " in run.error and message in run.error


def test_ids_that_look_wrong_get_a_warning(packtrain, data):
    def warnings(path, **settings):
        return inspect(packtrain, "classify", path, **settings)[1].warnings

    assert "lack the special tokens" in warnings(data({"input_ids": [9, 8]}))
    assert "ends with padding" in warnings(data({"input_ids": [CLS, 9, SEP, 0]}))
    assert warnings(data({"input_ids": [CLS, 9, SEP]})) == ""


@pytest.mark.parametrize("task", ["classify", "mlm", "seq2seq"])
def test_ids_in_a_table_are_ids(packtrain, text, task):
    ids = json.dumps([CLS, 9, SEP])
    table = text("input_ids,labels", f'"{ids}","{ids}"', name="ids.csv")
    assert inspect(packtrain, task, table, model=None)[0][0]["input_ids"] == [CLS, 9, SEP]


@pytest.mark.parametrize("task", ["ner", "mlm", "seq2seq"])
def test_quoted_ids_are_refused(packtrain, data, task):
    row = {"input_ids": ["9", "8"], "labels": ["1", "0"]}
    path = data(row, row)
    assert "without quotes" in inspect(packtrain, task, path, 2, None)[1].error


@pytest.mark.parametrize(
    ("task", "change", "message"),
    [
        ("classify", {"input_ids": ["9", "8"], "labels": 1}, "without quotes"),
        ("ner", {"attention_mask": ["n/a", 1]}, "must be 0 or 1"),
        ("mlm", {"attention_mask": ["1", "1"]}, "must be 0 or 1"),
    ],
)
def test_quotes_in_the_first_row_do_not_hide_the_ids(packtrain, data, task, change, message):
    path = data({"input_ids": [9, 8], "labels": [9, 8]} | change)
    assert message in inspect(packtrain, task, path, 2)[1].error


@pytest.mark.parametrize("task", ["classify", "mlm", "seq2seq"])
def test_a_stray_word_is_not_taken_for_the_text(packtrain, data, task):
    row = {"input_ids": [9, 8], "labels": [9, 8], "lang": "en", "target": "a"}
    (shown,), run = inspect(packtrain, task, data(row), model=None)
    assert shown["input_ids"] == [9, 8] and '"lang"' in run.stderr.split("not using")[1]
    (shown,), _ = inspect(packtrain, task, data(row | {"lang": "a text"}), model=None)
    assert "a text" in shown.values()
