"""Question answering against Transformers, with qa_script.py for run_qa.py."""

import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
import qa_script
import records
import stored_cases
import torch
import transformers
from outputs import DEVICE, cases_of, load_model, predict, read_results, train
from peft import PeftModel

READER = "distilbert/distilbert-base-cased-distilled-squad"
LENGTH, STRIDE = 384, 128
AWKWARD = "the The a AN an. the–a Oslo OSLO o'slo ΟΔΟΣ οδος İ i 3,5 35 _ , « the» 北京 é É a\u0301"


def read_squad(path):
    articles = json.loads(path.read_bytes())["data"]
    return [
        question
        | {"context": paragraph["context"]}
        | {
            "answers": {
                key: [each[key] for each in question["answers"]] for key in ("text", "answer_start")
            }
        }
        for article in articles
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]


@torch.no_grad()
def logits_of(model, windows):
    return [qa_script.run_window(model, window)[1].numpy() for window in windows]


def readers_logits(windows):
    """They take minutes, so $PACKTRAIN_QA_LOGITS may name a .npy file that keeps them."""
    kept = os.environ.get("PACKTRAIN_QA_LOGITS")
    if kept and Path(kept).exists():
        joined = np.load(kept)
    else:
        model = transformers.AutoModelForQuestionAnswering.from_pretrained(READER)
        joined = np.concatenate(logits_of(model, windows))
        if kept:
            np.save(kept, joined)
    return iter(np.split(joined, np.cumsum([len(window["input_ids"]) for window in windows])))


def test_a_published_reader_gives_the_same_answers_and_scores(packtrain, data, tmp_path):
    file = data / "xquad/xquad.en.json"
    rows, tokenizer = read_squad(file), transformers.AutoTokenizer.from_pretrained(READER)
    windows = [qa_script.windows_of(tokenizer, row, LENGTH, STRIDE) for row in rows]
    logits = readers_logits([window for own in windows for window in own])
    theirs = [
        qa_script.candidates(row["context"], own, [next(logits) for _ in own])
        for row, own in zip(rows, windows, strict=True)
    ]
    flags = f"--model_name_or_path={READER}", f"--test_file={file}", f"--output_dir={tmp_path}"
    packtrain("run_qa.py", *flags, "--do_predict", DEVICE)
    ours, results = records.read(tmp_path / "predictions.jsonl"), read_results(tmp_path)
    assert [row["id"] for row in ours] == [row["id"] for row in rows]
    equal = sum(row["text"] == best[0][0] for row, best in zip(ours, theirs, strict=True))
    shares = [torch.tensor([score for _, score in best]).softmax(0)[0].item() for best in theirs]
    gap = np.abs(np.subtract([row["score"] for row in ours], shares)).max()
    print(f"{equal} of {len(rows)} answers are equal; probabilities differ by {gap:.1e}; {results}")
    assert equal >= 0.99 * len(rows) and gap < 1e-3
    pairs = zip(rows, theirs, strict=True)
    scores = [qa_script.compare(best[0][0], row["answers"]["text"]) for row, best in pairs]
    found = results["predict_exact_match"], results["predict_f1"]
    assert found == pytest.approx(np.mean(scores, axis=0), abs=1e-9)


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize(
    "name", [READER, "google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"]
)
def test_the_windows_and_their_targets_are_the_same(packtrain, data, language, name):
    """But where two tokens make an answer's one character, the script has its end first."""
    file = data / f"xquad/xquad.{language}.json"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    shown = packtrain(
        "inspect", "run_qa.py", f"--model_name_or_path={name}", f"--train_file={file}"
    )
    ours = [json.loads(line) for line in shown.stdout.split("\n")[:-1]]
    for own, row in zip(ours, read_squad(file), strict=True):
        windows = qa_script.windows_of(tokenizer, row, LENGTH, STRIDE)
        assert own.get("windows", [own["input_ids"]]) == [each["input_ids"] for each in windows]
        marks = zip(own["start_positions"], own["end_positions"], strict=True)
        assert list(map(list, marks)) == [sorted(each["marks"]) for each in windows]


def test_chinese_offsets(packtrain, data, tmp_path):
    file = data / "xquad/xquad.zh.json"
    start = stored_cases.load()["bert-qa"].assemble(tmp_path / "start")
    rows = [row | {"question": row["question"][:8]} for row in read_squad(file)]
    records.write(tmp_path / "short.jsonl", rows)  # for the tiny model's 64 positions
    found = predict(packtrain, start, tmp_path / "short.jsonl", tmp_path / "out")
    for own, row in zip(found, rows, strict=True):
        assert row["context"][own["start"] : own["end"]] == own["text"] != ""


def test_awkward_answers_are_scored_the_same(packtrain, tmp_path):
    pieces = AWKWARD.split()
    spaces, rows, draw = [" ", " ", "", "\u00a0", "\n", "-"], [], random.Random(0)
    for _ in range(600):
        parts = [draw.choice(pieces) + draw.choice(spaces) for _ in range(3)]
        starts = draw.sample(range(3), draw.randrange(3))
        texts = ["".join(parts[first : first + draw.randint(1, 2)]) for first in starts]
        rows.append({"question": "?", "context": "".join(parts), "answers": {"text": texts}})
    records.write(tmp_path / "rows.jsonl", rows)
    start, output = stored_cases.load()["bert-qa"].assemble(tmp_path / "start"), tmp_path / "out"
    found = predict(packtrain, start, tmp_path / "rows.jsonl", output, "--version_2_with_negative")
    lists = json.loads((output / "predict_nbest_predictions.json").read_bytes()).values()
    best = [next(each["text"] for each in own if each["text"]) for own in lists]
    expected = qa_script.second_version_scores(rows, best, [row["null_odds"] for row in found])
    results = read_results(output)
    assert 0 < expected["HasAns_exact"] < expected["HasAns_f1"]
    assert {key: results[f"predict_{key}"] for key in expected} == pytest.approx(expected)


def assert_same_answers(packtrain, case, model, folder):
    file = stored_cases.FIXTURES / case.validation_file
    found = predict(packtrain, folder, file, folder.parent / "predictions")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for own, row in zip(found, records.read(file), strict=True):
        windows = qa_script.windows_of(tokenizer, row, 32, 10)
        logits = logits_of(model.eval(), windows)
        text, score = qa_script.candidates(row["context"], windows, logits)[0]
        odds = qa_script.null_score(logits) - score
        assert own["null_odds"] == pytest.approx(odds, abs=1e-4)
        assert own["text"] == ("" if odds > 0 else text.strip())


@pytest.mark.parametrize("case", cases_of("qa"))
def test_transformers_loads_the_model_and_runs_its_card(packtrain, case, tmp_path):
    folder = train(packtrain, case, tmp_path)
    model = load_model(transformers.AutoModelForQuestionAnswering, folder)
    assert_same_answers(packtrain, case, model, folder)
    exec((folder / "README.md").read_text().split("```python\n")[1].split("```")[0], {})


@pytest.mark.parametrize("case", cases_of("qa"))
def test_peft_loads_the_adapter(packtrain, case, tmp_path):
    folder = train(packtrain, case, tmp_path, "--use_peft", "--learning_rate=1e-2")
    base = transformers.AutoModelForQuestionAnswering.from_pretrained(tmp_path / "start")
    model = PeftModel.from_pretrained(base, folder)
    assert type(model).__name__ == "PeftModelForQuestionAnswering"
    # That class does not pass token_type_ids on.
    assert_same_answers(packtrain, case, model.get_base_model(), folder)
