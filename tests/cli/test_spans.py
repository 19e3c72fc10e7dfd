"""ner on character spans: the tools' exports, their faults, and entities in raw text."""

import csv
import json
import math
import random
import re

import pytest
from harness import BERT, FIXTURES, parse_lines, read_json
from samples import copy_model, lookup_loss, lookup_weights

STORED = read_json(FIXTURES / "raw_entities.json")
TEXT = "Pia Lund's bus left Lima/Lyon."
SPANS = [[0, 8, "PER"], [20, 24, "LOC"], [25, 29, "LOC"]]
PLAIN = "It rains all day."
SURE = math.exp(-lookup_loss(1, 0))  # the lookup model's probability


def objects(spans, start="start", end="end"):
    return [{start: first, end: last, "label": label} for first, last, label in spans]


def lists(spans):
    return {key: [span[i] for span in spans] for i, key in enumerate(["start", "end", "label"])}


def values(text, spans):
    return [{"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in spans]


def annotation(text, spans, **more):
    results = [{"type": "labels", "from_name": "ner", "value": v} for v in values(text, spans)]
    return {"result": results, "was_cancelled": False} | more


def task(text, *annotations):
    return {"id": 7, "data": {"text": text}, "annotations": list(annotations), "predictions": []}


def triples(row):
    return [[entity["start"], entity["end"], entity["label"]] for entity in row["entities"]]


def shown(run):
    return [(row["text"], triples(row)) for row in parse_lines(run.stdout)]


FORMS = {
    "doccano": lambda text, spans: {"id": 1, "text": text, "label": spans, "Comments": []},
    "doccano labels": lambda text, spans: {"text": text, "meta": {}, "labels": spans},
    "doccano data": lambda text, spans: {"id": 1, "data": text, "label": spans},
    "doccano relations": lambda text, spans: {
        "text": text,
        "entities": objects(spans, "start_offset", "end_offset"),
        "relations": [{"from_id": 1, "to_id": 2, "type": "near"}],
    },
    "prodigy": lambda text, spans: (
        {"text": text, "_input_hash": 5, "answer": "accept"}
        | {"tokens": [{"text": word, "id": i} for i, word in enumerate(text.split())]}
        | ({"spans": objects(spans)} if spans else {})
    ),
    "label studio": lambda text, spans: task(text, annotation(text, spans)),
    "label studio min": lambda text, spans: (
        {"story": text, "annotator": 1} | ({"names": values(text, spans)} if spans else {})
    ),
    "spacy": lambda text, spans: {"text": text, "entities": spans[::-1]},
    "spacy nested": lambda text, spans: {"text": text, "annotations": {"entities": spans}},
    "spacy pairs": lambda text, spans: [text, {"entities": spans}],
    "datasets": lambda text, spans: {"text": text, "entities": lists(spans), "meta": {"by": []}},
    "rasa": lambda text, spans: {
        "text": text,
        "entities": [
            {"start": a, "end": b, "entity": label, "value": "x"} for a, b, label in spans
        ],
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_each_export_gives_the_same_rows(packtrain, data, form):
    run = packtrain.inspect(data(FORMS[form](TEXT, SPANS), FORMS[form](PLAIN, [])))
    assert shown(run) == [(TEXT, SPANS), (PLAIN, [])]
    assert run.warnings == ""


@pytest.mark.parametrize("form", ["spacy pairs", "label studio"])
def test_an_array_of_rows_and_a_lone_row(packtrain, text, form):
    row = FORMS[form](TEXT, SPANS)
    for content, count in (([row, row], 2), (row, 1)):
        path = text(json.dumps(content, indent=1), name="spans.json")
        assert shown(packtrain.inspect(path)) == [(TEXT, SPANS)] * count


@pytest.mark.parametrize("wrap", [lists, lambda spans: {"entities": list(map(tuple, spans))}])
def test_printed_dicts_in_a_table(packtrain, text, wrap):
    path = text("text\tner", f"{TEXT}\t{wrap(SPANS)}", f"{PLAIN}\t{wrap([])}", name="spans.tsv")
    assert shown(packtrain.inspect(path)) == [(TEXT, SPANS), (PLAIN, [])]


def test_lists_of_unequal_length_are_no_spans(packtrain, data):
    path = data({"text": TEXT, "entities": lists(SPANS) | {"label": ["PER"]}})
    assert re.search(r":1: .* equally long lists", packtrain.inspect(path, status=2).error)


@pytest.mark.parametrize(
    "cell", [json.dumps(SPANS), repr(list(map(tuple, SPANS))), repr(values(TEXT, SPANS))]
)
def test_spans_in_a_table(packtrain, tmp_path, cell):
    path = tmp_path / "spans.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["Text", "Label"], [PLAIN, ""], [TEXT, cell], ["[1]", "[]"]])
    run = packtrain.inspect(path)
    assert shown(run) == [(PLAIN, []), (TEXT, SPANS), ("[1]", [])]
    assert f"{path}:2: the row has no list of spans (1 in all)" in run.stderr


def test_words_with_tags_win_over_spans_unless_a_flag_names_those(packtrain, data):
    path = data({"text": "to Lima", "tokens": ["to"], "ner_tags": ["O"], "spans": [[3, 7, "LOC"]]})
    assert parse_lines(packtrain.inspect(path).stdout)[0]["tags"] == ["O"]
    run = packtrain.inspect(path, label_column_name="spans")
    assert shown(run) == [("to Lima", [[3, 7, "LOC"]])]


@pytest.mark.parametrize(
    "columns",
    [
        {"tokens": [19, 84], "ner_tags": ["NUM", "NUM"], "spans": []},
        {"tokens": ["to", "Lima"], "kinds": ["NUM", "NUM"], "meta": {"spans": []}},
    ],
)
def test_words_and_tags_of_any_kind_win_over_spans(packtrain, data, columns):
    run = packtrain.inspect(data({"text": "to Lima"} | columns))
    assert parse_lines(run.stdout)[0]["tags"] == ["NUM", "NUM"]


def test_a_test_file_without_any_span_is_not_scored(packtrain, data, lookup):
    path = data({"text": "to Lima", "label": []})
    run = packtrain.job("predict", model_name_or_path=lookup, test_file=path)
    assert triples(run.predictions[0]) == [[3, 7, "LOC"]]
    assert not {"predict_f1", "predict_loss"} & set(run.results)


def test_a_test_files_other_lists_are_no_spans(packtrain, data, lookup):
    rows = [
        {"text": "to Lima.", "tokens": ["to", "Lima."], "spans": []},
        {"text": "to Lima.", "links": [{"url": "a"}], "entities": {"urls": ["a"]}},
    ]
    files = ",".join(str(data(row, row, name=f"{i}.json")) for i, row in enumerate(rows))
    run = packtrain.job("predict", model_name_or_path=lookup, test_file=files)
    assert run.tags[::2] == [["O", "B-LOC"], ["O", "B-LOC", "O"]]
    assert "predict_f1" not in run.results


def test_two_columns_of_spans_need_a_flag(packtrain, data):
    path = data({"text": TEXT, "mine": SPANS, "yours": SPANS[:1]})
    assert "--label_column_name yours" in packtrain.inspect(path, status=2).error
    assert shown(packtrain.inspect(path, label_column_name="yours")) == [(TEXT, SPANS[:1])]


def test_rejected_rows_are_counted_and_only_predicted(packtrain, data, lookup):
    rows = [("to Lima", "accept"), ("to Lyon", "reject"), ("to Linz", "ignore")]
    path = data(*({"text": t, "spans": objects([[3, 7, "LOC"]]), "answer": a} for t, a in rows))
    assert shown(packtrain.inspect(path)) == [("to Lima", [[3, 7, "LOC"]])]
    run = packtrain.ner(model_name_or_path=lookup, validation_file=path, test_file=path)
    assert f"{path}:2: the row has the answer reject or ignore (2 in all)" in run.stderr
    assert run.results["eval_samples"] == 1 and len(run.predictions) == 3


def test_the_annotations_of_label_studio(packtrain, data):
    full, short = annotation(TEXT, SPANS), annotation(TEXT, SPANS[:1])
    others = [
        {"type": "choices", "value": {"choices": ["x"]}},
        {"type": "relation", "from_id": "a"},
    ]
    path = data(
        task(TEXT, short | {"was_cancelled": True}, full | {"result": others + full["result"]}),
        task(TEXT, short, full | {"ground_truth": True}),
        task(TEXT, full, annotation(TEXT, SPANS[::-1])),
        task(PLAIN),
        task(PLAIN, annotation(PLAIN, [], was_cancelled=True)),
    )
    run = packtrain.inspect(path)
    assert shown(run) == [(TEXT, SPANS)] * 3
    assert re.search(r":1: an annotation was cancelled.*\(3 in all\)", run.stderr)
    assert re.search(r":1: a result is no labelled span.*\(2 in all\)", run.stderr)
    assert ":4: the row has no annotation (2 in all)" in run.stderr
    path = data(task(TEXT, full), task(TEXT, short, full))
    assert ":2: the row has annotations that differ (1" in packtrain.inspect(path, status=2).error
    assert shown(packtrain.inspect(path, annotation="first"))[1] == (TEXT, SPANS[:1])
    assert shown(packtrain.inspect(path, annotation="last"))[1] == (TEXT, SPANS)


FAULTS = {
    "past the end": ([20, 31, "LOC"], '[20, 31, "LOC"] lies outside its text (2 in all)'),
    "negative": ([-1, 3, "LOC"], "lies outside its text (2 in all)"),
    "backwards": ([8, 0, "PER"], "lies outside its text (2 in all)"),
    "other text": ({"start": 20, "end": 24, "label": "LOC", "text": "Lyon"}, 'another "text"'),
    "overlap": ([4, 8, "LOC"], '[4, 8, "LOC"] overlaps another (2 in all)'),
    "no label": ({"start": 20, "end": 24}, "is no span"),
    "fraction": ([20.5, 24, "LOC"], "is no span"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_stop_training(packtrain, data, fault):
    span, message = FAULTS[fault]
    bad = {"text": TEXT, "label": [SPANS[0], span]}
    path = data({"text": TEXT, "label": SPANS}, bad, bad)
    packtrain.refuses(f"{path}:2: ", message, train_file=path)


def test_a_file_without_any_span_is_not_trained_on(packtrain, data):
    packtrain.refuses("no row has a span", train_file=data({"text": PLAIN, "label": []}))


@pytest.mark.parametrize(
    ("choice", "tags"), [("longest", ["B-PER", "I-PER"]), ("shortest", ["O", "B-LOC"])]
)
def test_a_flag_settles_overlaps(packtrain, data, choice, tags):
    path = data({"text": "Pia Lund", "label": [[0, 8, "PER"], [4, 8, "LOC"]]})
    run = packtrain.inspect(path, model_name_or_path=BERT, overlapping_spans=choice)
    assert parse_lines(run.stdout)[0]["tags"] == tags
    assert "overlaps another (1 in all)" in run.warnings


def test_spans_with_one_meaning_are_mended_and_counted(packtrain, data):
    spans = [[0, 9, "PER"], [1, 9, "PER"], [9, 10, "LOC"]]
    run = packtrain.inspect(data({"text": "\xa0Pia Lund\n", "label": spans}))
    assert shown(run) == [("\xa0Pia Lund\n", [[1, 9, "PER"]])]
    for message in ("has white space at an edge", "is there twice", "only white space"):
        assert f"{message} (1 in all)" in run.stderr


def test_utf16_is_shown_by_the_spans_texts_or_named(packtrain, data):
    text, right = "\U0001f600 Pia\nLund left", [[2, 10, "PER"]]
    quoted = {"start": 3, "end": 11, "labels": ["PER"], "text": "Pia\\nLund"}
    run = packtrain.inspect(data({"text": text, "label": [quoted]}))
    assert shown(run) == [(text, right)] and "units of UTF-16" in run.stderr
    path = data({"text": text, "label": [[3, 11, "PER"]]})
    assert "--span_offsets utf16 or" in packtrain.inspect(path, status=2).error
    assert shown(packtrain.inspect(path, span_offsets="utf16")) == [(text, right)]
    assert shown(packtrain.inspect(path, span_offsets="code_points")) == [(text, [[3, 10, "PER"]])]


def test_line_breaks_that_counted_twice_before_a_table_was_read(packtrain, tmp_path):
    text, spans = "Dear all\r\n\r\nPia Lund left", [[12, 20, "PER"]]
    right = [("Dear all\n\nPia Lund left", [[10, 18, "PER"]])]

    def table(cell):
        with (tmp_path / "spans.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["text", "label"], [text, json.dumps(cell)]])
        return tmp_path / "spans.csv"

    assert shown(packtrain.inspect(table(values(text, spans)))) == right
    assert "--span_offsets crlf or" in packtrain.inspect(table(spans), status=2).error
    assert shown(packtrain.inspect(table(spans), span_offsets="crlf")) == right


MISCOUNTED = {
    "with the end": (TEXT, [[a, b - 1, label] for a, b, label in SPANS]),
    "from one": (TEXT, [[a + 1, b, label] for a, b, label in SPANS]),
    "in words": (TEXT, [[0, 2, "PER"], [4, 5, "LOC"]]),
    "in Cyrillic": ("\u042f\u043d\u0430 \u0418\u0440\u0430", [[0, 2, "PER"], [4, 6, "PER"]]),
}


@pytest.mark.parametrize("case", MISCOUNTED)
def test_spans_that_mostly_cut_words_need_a_flag(packtrain, data, case):
    text, spans = MISCOUNTED[case]
    path = data({"text": text, "label": spans})
    assert "inside a word, as most do" in packtrain.inspect(path, status=2).error
    assert shown(packtrain.inspect(path, span_offsets="code_points")) == [(text, spans)]


def test_korean_names_before_their_particles_need_none(packtrain, data):
    text, spans = "\ubbfc\uc218\ub294 \uc11c\uc6b8\uc5d0", [[0, 2, "PER"], [4, 6, "LOC"]]
    assert shown(packtrain.inspect(data({"text": text, "label": spans}))) == [(text, spans)]


def test_labels_that_look_like_tags(packtrain, data):
    spans = [[0, 3, "first name"], [11, 14, "B-cell"]]
    run = packtrain.inspect(data({"text": TEXT, "label": [*spans, [15, 19, "O"]]}))
    assert shown(run) == [(TEXT, spans)] and "outside entities (1 in all)" in run.stderr
    path = data({"text": TEXT, "label": [[0, 3, "B-PER"], [4, 8, "I-PER"]]})
    assert '"B-PER" and "I-PER" are tags of words' in packtrain.inspect(path, status=2).error


@pytest.mark.parametrize(
    ("family", "row", "strategy"),
    [
        ("roberta", "to Lima/B-LOC", "first"),
        ("bert", {"text": "Limaxx", "label": [[0, 6, "LOC"]]}, "first"),
        ("bert", {"text": "Limaxx", "label": [[0, 4, "LOC"]]}, "simple"),
        ("roberta", {"text": "Limaxx", "label": [[0, 6, "LOC"]]}, "simple"),
    ],
)
def test_the_card_names_the_strategy_that_suits_the_model(packtrain, data, family, row, strategy):
    run = packtrain.ner(model_name_or_path=FIXTURES / family, train_file=data(row), max_steps=1)
    assert f'aggregation_strategy="{strategy}"' in (run.folder / "README.md").read_text("utf-8")


def test_scores_are_those_of_the_characters(packtrain, data, lookup):
    """The model finds Lima, Lyon, Linz and Pia. Of the five spans, two are among those."""
    path = data(
        {"text": "to Lima or Lyon", "label": [[3, 7, "loc"], [11, 13, "LOC"]]},
        {"text": "Pia in Linz", "label": [[0, 11, "LOC"], [0, 3, "PER"], [7, 11, "PER"]]},
    )
    run = packtrain.ner(model_name_or_path=lookup, validation_file=path)
    assert (run.results["eval_precision"], run.results["eval_recall"]) == (2 / 4, 2 / 5)
    assert f'{path}:1: the span "Ly" cuts a token or word of the model\'s (1 in' in run.warnings
    assert re.search(r":2: .* overlaps another \(2 in all\)", run.warnings)


def test_a_model_without_a_class_for_beginnings_is_scored(packtrain, data, tmp_path):
    names = dict(enumerate(["O", "I-PER", "I-ORG", "I-LOC", "I-MISC"]))
    model = copy_model(tmp_path / "model", weights=lookup_weights(), id2label=names, label2id=None)
    text = "to" + " Lima Lyon" * 100  # one entity over several windows
    path = data({"text": text, "label": [[3, len(text), "LOC"]]})
    assert packtrain.ner(model_name_or_path=model, validation_file=path).results["eval_f1"] == 1


def test_entities_are_those_of_transformers_pipeline(packtrain, data):
    path = data(*({"text": text} for text in STORED["texts"]))
    found = [row["entities"] for row in packtrain.job("predict", test_file=path).predictions]
    assert found == [
        [entity | {"score": pytest.approx(entity["score"], rel=1e-4)} for entity in row]
        for row in STORED["entities"]
    ]


@pytest.mark.parametrize("family", STORED["input_ids"])
def test_a_text_with_spans_has_the_tokens_that_transformers_gives_it(packtrain, data, family):
    path = data(*({"text": text, "label": []} for text in STORED["texts"]))
    rows = parse_lines(packtrain.inspect(path, model_name_or_path=FIXTURES / family).stdout)
    assert [row["input_ids"] for row in rows] == STORED["input_ids"][family]


def random_rows(seed, count):
    """The lookup model's entities are the words that start with L or P."""
    chance = random.Random(seed)
    others = [
        "the",
        "\U0001f600",
        "e\u0301\u0301",
        "\U0001d4b3\U0001d4b4",
        "\U00020bb7",
        "\u5317",
        ".",
    ]
    for _ in range(count):
        text, spans = chance.choice(["", " "]), []
        for _ in range(chance.choice([0, 3, 12, 150])):
            word = chance.choice([*others, "Lima", "Pia", "L", "P"])
            if word[0] in "LP":
                label = "LOC" if word[0] == "L" else "PER"
                spans.append([len(text), len(text) + len(word), label])
            text += word + chance.choice([" ", "  ", "\n", "\xa0", ", "])
        yield {"text": text, "entities": spans}


def in_utf16(row):
    def units(offset):
        return len(row["text"][:offset].encode("utf-16-le")) // 2

    spans = values(row["text"], row["entities"])
    moved = [span | {"start": units(span["start"]), "end": units(span["end"])} for span in spans]
    return row | {"entities": moved}


@pytest.mark.parametrize("family", STORED["input_ids"])
def test_random_spans_come_back_from_inspect(packtrain, data, family):
    chance, rows = random.Random(family), []
    for row in random_rows(family, 40):
        words = list(re.finditer(r"\S+", row["text"]))
        edges = sorted(chance.sample(range(len(words)), len(words) // 6 * 2))
        pairs = zip(edges[::2], edges[1::2], strict=True)
        rows.append(row | {"entities": [[words[a].start(), words[b].end(), "X"] for a, b in pairs]})
    expected = [(row["text"], row["entities"]) for row in rows]
    assert shown(packtrain.inspect(data(*map(in_utf16, rows)))) == expected
    run = packtrain.inspect(data(*rows), model_name_or_path=FIXTURES / family)
    assert shown(run) == expected and run.warnings == ""
    for row in parse_lines(run.stdout):
        tagged = []
        for word, tag in zip(row["words"], row["tags"], strict=True):
            tagged += [""] * (tag == "B-X")
            if tag != "O":
                tagged[-1] += word
        assert tagged == ["".join(entity["text"].split()) for entity in row["entities"]]


@pytest.mark.parametrize("models", [1, 2])
def test_random_spans_come_back_from_predictions(packtrain, data, lookup, models):
    rows = list(random_rows(1, 30))
    run = packtrain.job(
        "predict", model_name_or_path=",".join([str(lookup)] * models), test_file=data(*rows)
    )
    assert "overlapping windows" in run.stderr and run.results["predict_f1"] == 1
    for row, prediction in zip(rows, run.predictions, strict=True):
        assert triples(prediction) == row["entities"]
        for entity in prediction["entities"]:
            assert entity["text"] == row["text"][entity["start"] : entity["end"]]
            assert entity["score"] == pytest.approx(SURE, rel=1e-5)
    again = packtrain.inspect(run.folder / "predictions.jsonl")
    assert shown(again) == [(row["text"], row["entities"]) for row in rows]


def test_the_score_of_several_models_is_their_mean(packtrain, data, lookup, tmp_path):
    weights = lookup_weights()
    weights["classifier.weight"] *= 0
    unsure = copy_model(tmp_path / "unsure", weights=weights)
    run = packtrain.job(
        "predict", model_name_or_path=f"{unsure},{lookup}", test_file=data({"text": "to Lima"})
    )
    assert run.predictions[0]["entities"][0]["score"] == pytest.approx((SURE + 1 / 5) / 2, rel=1e-5)


def test_a_byte_level_model_predicts_the_texts_that_it_learnt(packtrain, data):
    rows = [
        {"text": TEXT, "label": SPANS},
        {"text": "\u4ed6\u5728\u5317\u4eac\u4f4f", "label": [[2, 4, "LOC"]]},
        {"text": "Limaxx\n bus", "label": [[0, 4, "LOC"]]},
    ]
    path, start = data(*rows), FIXTURES / "roberta"
    run = packtrain.ner(
        model_name_or_path=start, train_file=path, max_steps=150, learning_rate=0.02
    )
    assert "so the model tags tokens" in run.stderr
    assert not read_json(run.folder / "tokenizer.json")["pre_tokenizer"]["add_prefix_space"]
    texts = data(*({"text": row["text"]} for row in rows), name="texts.json")
    found = packtrain.job("predict", model_name_or_path=run.folder, test_file=texts).predictions
    assert list(map(triples, found)) == [row["label"] for row in rows]


def test_folds_give_entities(packtrain, data, lookup):
    rows = [{"text": f"Pia {'the ' * i}Lima"} for i in range(4)]
    rows = [
        r | {"label": [[0, 3, "PER"], [4 + 4 * i, 8 + 4 * i, "LOC"]]} for i, r in enumerate(rows)
    ]
    path = data(*rows)
    run = packtrain.ner(
        model_name_or_path=lookup, train_file=path, test_file=path, num_folds=2, max_steps=1
    )
    held_out = parse_lines((run.folder / "oof_predictions.jsonl").read_text(encoding="utf-8"))
    for found in (held_out, run.predictions):
        assert list(map(triples, found)) == [row["label"] for row in rows]


def test_the_report_highlights_entities_as_text(packtrain, data, lookup):
    long = "the \u5317 " * 120 + "Lyon"
    path = data(
        {"text": "Lima <b> & Pia", "label": [[0, 4, "LOC"], [5, 8, '"><i>']]},
        {"text": long, "label": []},
    )
    run = packtrain.ner(model_name_or_path=lookup, test_file=path)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<mark class="(\w+)"(?: data-label="(.*?)")?>(.*?)</mark>', page)[3:] == [
        ("agreed", "", "Lima"),
        ("agreed", "LOC", ""),
        ("missed", "", "&lt;b&gt;"),
        ("missed", "&quot;&gt;&lt;i&gt;", ""),
        ("wrong", "", "Pia"),
        ("wrong", "PER", ""),
        ("wrong", "", "Lyon"),
        ("wrong", "LOC", ""),
    ]
