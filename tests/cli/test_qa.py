"""qa's files, windows, answers and scores. test_references.py compares its training with
Transformers."""

import csv
import functools
import json
import random

import numpy as np
import pytest
from harness import FIXTURES, assert_same_change, parse_lines, read_json, read_weights
from qa_samples import QUESTIONS, without_shifts
from samples import LABELS, copy_model, lookup_weights
from stored_cases import load

DEV = FIXTURES / "training/dev.qa.jsonl"
CONTEXT = "Åse 北京 met\nOla in Oslo, in 1990"
ANSWERS = [{"text": "Oslo", "answer_start": 18}, {"text": "in Oslo", "answer_start": 15}]
COLUMNS = {key: [each[key] for each in ANSWERS] for key in ANSWERS[0]}
ROW = {"question": "Where?", "context": CONTEXT, "answers": COLUMNS}


def ask(context, *texts, **more):
    starts = [context.index(text) for text in texts]
    answers = {"text": list(texts), "answer_start": starts}
    return {"question": "?", "context": context, "answers": answers} | more


def nested(*questions):
    paragraph = {"qas": list(questions), "context": CONTEXT}
    return {"version": "2", "data": [{"title": '"qas": [{', "paragraphs": [paragraph]}]}


@pytest.fixture
def inspect(packtrain):
    def run(file, status=0, **settings):
        settings = {"model_name_or_path": None, "train_file": file} | settings
        done = packtrain.job("inspect", "qa", status=status, **settings)
        return done.error if status else parse_lines(done.stdout)

    return run


@pytest.fixture
def table(tmp_path):
    def write(*rows):
        with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        return tmp_path / "data.csv"

    return write


@pytest.fixture(scope="module")
def answer(packtrain, tmp_path_factory):
    """By a model that starts an answer at the letter L, and ends it at P."""
    weights = lookup_weights()
    rows = weights.pop("classifier.weight")[[LABELS.index("B-LOC"), LABELS.index("B-PER")]]
    weights |= {"qa_outputs.weight": rows, "qa_outputs.bias": weights.pop("classifier.bias")[:2]}
    folder = tmp_path_factory.mktemp("pointer") / "model"
    model = copy_model(folder, weights=weights, architectures=["BertForQuestionAnswering"])
    return functools.partial(packtrain.job, "predict", model_name_or_path=model, max_seq_length=16)


PRINTED = f"{{'text': {np.array(COLUMNS['text'], object)!r}, 'answer_start': array([18, 15])}}"


@pytest.mark.parametrize("cell", [COLUMNS, ANSWERS, COLUMNS["text"], PRINTED], ids=str)
def test_each_form_of_answers_reads_the_same(inspect, data, table, cell):
    row = ROW | {"answers": cell}
    assert inspect(data(row)) == [ROW | {"line": 1}]
    assert inspect(table(row)) == [ROW | {"line": 2}]


def test_other_columns(inspect, table):
    first = {"text": ["1990"], "answer_start": [27]}
    expected = [ROW | {"line": 2, "answers": first}]
    row = {"Query": "Where?", "Passage": CONTEXT, "answer_text": 1990, "answer_start": 27.0}
    assert inspect(table(row)) == expected
    windows = row | {"Passage": CONTEXT.replace("\n", "\r\n"), "answer_start": 28}
    assert inspect(table(windows)) == expected
    flags = dict(zip(("question", "context", "answer", "answer_start"), "wxyz", strict=True))
    file = table(dict(zip("wxyz", row.values(), strict=True)))
    assert (
        inspect(file, header=True, **{f"{k}_column_name": v for k, v in flags.items()}) == expected
    )


def test_impossible_questions_have_no_answer_in_any_form(inspect, data, table):
    flat = {"question": "?", "context": "x y", "answer": "y", "answer_start": 2}
    rows = [
        flat | {"is_impossible": False},
        flat | {"is_impossible": True},
        *(flat | {"answer": "", "answer_start": start, "is_impossible": ""} for start in (-1, 0)),
    ]
    for file in (data(*rows), table(*rows)):
        assert [row["answers"]["text"] for row in inspect(file)] == [["y"], [], [], []]


def test_an_answer_without_a_start_is_whole_words_if_it_can_be(packtrain, data):
    cases = [("in 2015, 15 came", "15"), ("Adam 北京Ada", "Ada"), ("北京 Oslos", "Oslo")]
    rows = [{"question": "?", "context": context, "answer": text} for context, text in cases]
    rows.append({"question": "Who?", "context": "Adam, Ada, Ada", "answer": "Ada"})
    done = packtrain.job("inspect", "qa", model_name_or_path=None, train_file=data(*rows))
    starts = [row["answers"]["answer_start"] for row in parse_lines(done.stdout)]
    assert starts == [[9], [7], [3], [6]]
    assert 'data.json:4: for the question "Who?", the answer comes several' in done.warnings
    assert "(1 in all)" in done.warnings


def test_nested_questions_keep_their_lines(inspect, text):
    possible = {"question": "Where?", "answers": ANSWERS, "is_impossible": False}
    whole = nested(possible, possible | {"is_impossible": True, "plausible_answers": ANSWERS})
    expected = [ROW, ROW | {"answers": {"text": [], "answer_start": []}}]
    for part in (whole, whole["data"], whole["data"][0], whole["data"][0]["paragraphs"][0]):
        lines = json.dumps(part, indent=1).split("\n")
        starts = [number for number, line in enumerate(lines) if '"question"' in line]
        found = inspect(text(*lines, name="squad.json"))
        assert found == [row | {"line": line} for row, line in zip(expected, starts, strict=True)]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([{"text": "Oslo", "answer_start": 23}], "not at character 23 of the context, but at 18"),
        ([{"text": "Oslo", "answer_start": 19}], "not at character 19"),
        ([*ANSWERS, {"text": "in", "answer_start": 99}], "but at 24"),
        ([{"text": "oslo", "answer_start": 18}], '"oslo" is not in the context'),
        ([{"text": "Oslo", "answer_start": 1.5}], "must be a whole number"),
        (COLUMNS | {"answer_start": [18]}, "2 answers, but 1 of answer_start"),
        ([{"text": None, "answer_start": 18}], "at character 18 has no text"),
        ({"text": [], "answer_start": [18]}, "at character 18 has no text"),
        ({"value": "Oslo"}, '"answers" must be like'),
    ],
)
def test_a_wrong_answer_is_an_error_with_its_line(inspect, data, text, answers, message):
    bad = {"question": "Why?", "answers": answers}
    error = inspect(data(ROW, ROW | bad), status=2)
    assert 'data.json:2: for the question "Why?"' in error and message in error
    lines = json.dumps(nested(ROW, bad), indent=1).split("\n")
    line = next(number for number, line in enumerate(lines) if "Why?" in line)
    assert f"squad.json:{line}: " in inspect(text(*lines, name="squad.json"), status=2)


def test_what_is_refused(packtrain, data):
    refuses = functools.partial(packtrain.refuses, command=("qa",), max_seq_length=16)
    long = ask("x " * 20, "x")
    refuses("data.json:2", "--version_2_with_negative", train_file=data(ROW, ask("x")))
    refuses("data.json:1", "--doc_stride", train_file=data(long), doc_stride=12)
    refuses("data.json:1", "13 tokens", train_file=data(long | {"question": "?" * 13}))
    refuses(
        "--context_column_name", train_file=data(ROW), test_file=data({"question": "?"}, name="t")
    )
    refuses(
        "--answer_column_name", train_file=data({"question": "?", "context": "x", "title": "x"})
    )
    refuses(
        "data.json:2: the context is a list", train_file=data(ROW, ROW | {"context": [CONTEXT]})
    )
    refuses("trained to classify", test_file=data(ROW))
    refuses("needs an encoder", model_name_or_path=FIXTURES / "llama", train_file=data(ROW))


def test_messages_about_a_file_of_one_line_name_the_question(answer, packtrain, data):
    whole = {"question": "Why?", "answers": [{"text": CONTEXT, "answer_start": 0}]}
    run = answer(test_file=data(nested(ROW, whole)), max_answer_length=9)
    assert 'data.json:1: for the question "Why?", no window holds all' in run.warnings
    assert "only with a higher --max_answer_length: 1" in run.stderr
    file = data(nested(ROW, ROW | {"question": "Why" + "?" * 70}))
    for length in (32, 64):
        error = packtrain.job("qa", train_file=file, max_seq_length=length, status=2).error
        assert 'data.json:1: for the question "Why???' in error
        assert ("raise --max_seq_length" in error) == (length < 64)


def test_windows_cover_the_context_and_mark_the_answer(inspect, data):
    draw, rows = random.Random(0), []
    for _ in range(100):
        context = " ".join(draw.choices("abé北", k=draw.randint(1, 40)))
        first = draw.randrange(0, len(context), 2)
        answers = {"text": context[first : first + draw.choice([1, 3, 5])], "answer_start": first}
        rows.append(ask(context) | {"answers": answers})
    settings = {"model_name_or_path": FIXTURES / "bert", "max_seq_length": 12, "doc_stride": 3}
    for row, found in zip(rows, inspect(data(*rows), **settings), strict=True):
        count, first = len(row["context"].split()), row["answers"]["answer_start"] // 2
        last = first + len(row["answers"]["text"]) // 2
        starts = range(0, max(count - 3, 1), 5)
        windows = found.get("windows", [found["input_ids"]])
        assert [len(window) - 4 for window in windows] == [min(8, count - at) for at in starts]
        marks = [
            (first - at + 3, last - at + 3) if at <= first and last < at + 8 else (0, 0)
            for at in starts
        ]
        assert list(zip(found["start_positions"], found["end_positions"], strict=True)) == marks


def test_answers_offsets_scores_and_files(answer, data):
    far = "北 " * 30 + "L é P x"
    rows = ask(far, "L é P", id="a"), ask("x L y P", "x", "y P", id=7)
    run = answer(test_file=data(*rows), validation_file=data(*rows, name="dev.json"), do_eval=True)
    spans = [{key: row[key] for key in row if key != "score"} for row in run.predictions]
    assert spans == [
        {"id": "a", "text": "L é P", "start": 60, "end": 65},
        {"id": 7, "text": "L y P", "start": 2, "end": 7},
    ]
    for split in ("eval", "predict"):
        assert (run.results[f"{split}_exact_match"], run.results[f"{split}_f1"]) == (50, 90)
        assert read_json(run.folder / f"{split}_predictions.json") == {"a": "L é P", "7": "L y P"}
    best = read_json(run.folder / "predict_nbest_predictions.json")["a"]
    assert len(best) == 20 and sum(each["probability"] for each in best) == pytest.approx(1)
    assert best[0]["probability"] == pytest.approx(run.predictions[0]["score"])
    empty = answer(test_file=data({"question": "?", "context": ""}))
    assert empty.predictions == [{"text": "", "start": 0, "end": 0, "score": 0}]
    assert 'data.json:1: for the question "?", it or its context is empty' in empty.warnings
    short = answer(test_file=data(*rows, rows[0]), max_answer_length=2, n_best_size=3)
    assert all(len(row["text"].split()) <= 2 for row in short.predictions)
    assert "data.json:3: the id is missing or comes twice" in short.warnings
    assert list(read_json(short.folder / "predict_predictions.json")) == ["0", "1", "2"]


def test_the_threshold_decides_on_no_answer(answer, data):
    """Beside L and P all tokens score alike, [CLS] too."""
    file = data(ask("x L P", "L P"), ask("x y"), ask("x y", "x y"))
    run = answer(test_file=file, version_2_with_negative=True, null_score_diff_threshold=-1)
    assert [(row["text"], row["start"], row["end"]) for row in run.predictions] == [
        ("L P", 2, 5),
        *[("", 0, 0)] * 2,
    ]
    odds = read_json(run.folder / "predict_null_odds.json")
    assert list(odds.values()) == pytest.approx([-32 / np.sqrt(15), 0, 0], abs=1e-5)
    assert (run.results["predict_HasAns_f1"], run.results["predict_NoAns_f1"]) == (50, 100)
    plain = answer(test_file=file)
    assert 'data.json:2: for the question "?", there is no answer' in plain.warnings
    assert all(row["text"] for row in plain.predictions)
    unknown = answer(test_file=data(ask("x L P"), ask("x")), version_2_with_negative=True)
    assert not {"predict_f1", "predict_loss"} & unknown.results.keys()


@pytest.fixture(scope="module")
def train(packtrain, tmp_path_factory):
    """DistilBERT, whose head has a dropout of its own."""
    folder = tmp_path_factory.mktemp("qa")
    start = read_weights(FIXTURES / "distilbert") | load()["bert-qa"].stored("initial/")
    start = {name: start[name] for name in start if not name.startswith(("classifier", "bert"))}
    for rate in (0, 0.2):
        copy_model(folder / str(rate), FIXTURES / "distilbert", start, qa_dropout=rate, dropout=0.1)

    @functools.cache
    def run(rate=0.2, **changes):
        settings = {"model_name_or_path": folder / str(rate), "validation_file": DEV}
        settings |= {"max_steps": 6, "learning_rate": 1e-3, "logging_steps": 1}
        return packtrain.job("qa", **QUESTIONS | settings | changes)

    return run, start


@pytest.mark.parametrize(
    "variant",
    [
        {"packing": False, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 4},
        {"num_devices": 8, "per_device_train_batch_size": 1},
    ],
    ids=["unpacked and accumulated", "devices"],
)
def test_the_layout_changes_nothing(train, variant):
    run, start = train
    plain, other = run(), run(**variant)
    assert plain.stats["rows"] < 8 and plain.stats["devices"] == 1
    assert other.stats["devices"] * other.stats["micro_steps"] >= 4 * plain.stats["updates"]
    assert_same_change(start, without_shifts(other.weights), without_shifts(plain.weights))
    for key in ("loss", "grad_norm", "eval_loss", "eval_f1"):
        np.testing.assert_allclose(other.logged(key), plain.logged(key), rtol=1e-4)
    answers = [read_json(each.folder / "eval_predictions.json") for each in (plain, other)]
    assert answers[0] == answers[1]


def test_the_head_has_its_dropout(train):
    assert train[0](0).logged("loss")[0] != pytest.approx(train[0]().logged("loss")[0], rel=1e-3)


def test_a_saved_model_keeps_its_settings_and_shows_its_worst_rows(train, packtrain):
    run = train[0]()
    config = read_json(run.folder / "config.json")
    assert (
        config["architectures"] == ["DistilBertForQuestionAnswering"] and "id2label" not in config
    )
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=DEV)
    for key in ("loss", "f1", "best_f1", "NoAns_total"):
        assert again.results[f"predict_{key}"] == pytest.approx(
            run.results[f"eval_{key}"], rel=1e-5
        )
    settings = {"model_name_or_path": run.folder, "test_file": DEV}
    threshold = again.results["predict_best_f1_thresh"]
    best = packtrain.job("predict", f"--null_score_diff_threshold={threshold}", **settings)
    assert best.results["predict_f1"] == pytest.approx(again.results["predict_best_f1"])
    assert "Where ? | " in (run.folder / "report.html").read_text()


def test_an_adapter_holds_the_head(train, packtrain):
    run = train[0](use_peft=True, eval_strategy="steps", eval_steps=6)
    config = read_json(run.folder / "adapter_config.json")
    assert (config["task_type"], config["modules_to_save"]) == ("QUESTION_ANS", ["qa_outputs"])
    again = packtrain.job("predict", model_name_or_path=run.folder, test_file=DEV)
    assert [again.results["predict_loss"]] == pytest.approx(run.logged("eval_loss"), rel=1e-5)
    answers = read_json(run.folder / "eval_predictions.json")
    assert list(answers.values()) == [row["text"] for row in again.predictions]


def test_the_questions_of_a_context_are_held_out_together(train, data):
    rows = [ask(f"x {i % 20} y", "y", id=i) for i in range(100)]
    settings = {"train_file": data(*rows), "validation_file": None, "max_steps": 1}
    run = train[0](**settings, validation_split_percentage=20, do_train=True, do_eval=True)
    held = list(map(int, read_json(run.folder / "eval_predictions.json")))
    assert len(held) == 20 and len({index % 20 for index in held}) == 4
