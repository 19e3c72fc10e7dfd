"""A tiny T5 learns eight pairs by heart, so that its texts and scores are known beforehand.

Most runs have eight sources of one length, and so share their compiled programs.
"""

import math

import pytest
from harness import read_json
from samples import write_lines
from seq2seq_samples import T5, inspect, pieces_of

PAIRS = {
    "one red dog": "ein Hund ist rot .",
    "one red cat": "eine Katze ist rot .",
    "one small man": "ein Mann ist klein .",
    "one small house": "ein Haus ist klein .",
    "the woman runs": "die Frau läuft mit .",
    "the dog runs": "der Hund läuft mit .",
    "one two three": "eins zwei und drei .",
    "three four five": "drei vier und fünf .",
}
SOURCES, TARGETS = list(PAIRS), list(PAIRS.values())
RECIPE = {
    "source_lang": "en",
    "target_lang": "de",
    "source_prefix": "translate: ",
    "max_source_length": 8,
    "max_target_length": 12,
    "optim": "adafactor",
    "learning_rate": 0.03,
    "max_steps": 200,
    "predict_with_generate": True,
}
ROUGE = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def texts_of(run):
    return [row["text"] for row in run.predictions]


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    rows = ({"id": i, "translation": {"de": PAIRS[en], "en": en}} for i, en in enumerate(PAIRS))
    return write_lines(tmp_path_factory.mktemp("pairs") / "pairs.json", rows)


@pytest.fixture(scope="module")
def trained(packtrain, pairs):
    return packtrain.job(
        "examples/pytorch/translation/run_translation.py",
        model_name_or_path=T5,
        **dict.fromkeys(["train_file", "validation_file", "test_file"], pairs),
        **dict.fromkeys(["do_train", "do_eval", "do_predict"], True),
        eval_strategy="steps",
        eval_steps=100,
        **RECIPE,
    )


@pytest.fixture
def predict(packtrain, trained):
    return lambda path, command="predict", **settings: packtrain.job(
        command, model_name_or_path=trained.folder, test_file=path, **settings
    )


def test_the_pairs_are_learnt(trained):
    assert trained.predictions == [{"id": i, "text": text} for i, text in enumerate(TARGETS)]
    for split in ("eval", "predict"):
        scores = [trained.results[f"{split}_{name}"] for name in ["bleu", *ROUGE]]
        assert scores == pytest.approx([100] * 5)
        assert trained.results[f"{split}_gen_len"] == 7  # four words, two pieces of " .", the end
    assert trained.logged("eval_bleu", "step") == [100, 200]
    assert trained.stats["programs"] <= 6 and trained.warnings == ""


def test_the_scripts_file_has_tidy_lines(trained):
    lines = (trained.folder / "generated_predictions.txt").read_text(encoding="utf-8")
    assert lines == "\n".join(TARGETS).replace(" .", ".")


def test_the_model_remembers_its_run(packtrain, predict, trained, pairs, data):
    run = predict(pairs)
    assert run.predictions == trained.predictions
    assert run.results["predict_loss"] == pytest.approx(trained.results["eval_loss"], rel=1e-4)
    assert "Search: greedy, 0 to 12 tokens" in run.stderr
    assert 'own --source_prefix "translate: "' in run.stderr
    settings = {"model_name_or_path": trained.folder, "test_file": data({"en": "one " * 9})}
    (row,), _ = inspect(packtrain, **settings)
    assert pieces_of(row["input_ids"]) == "▁translate : " + "▁one " * 5 + "</s>"
    (row,), _ = inspect(packtrain, **settings, source_prefix="", max_source_length=3)
    assert pieces_of(row["input_ids"]) == "▁one ▁one </s>"


def test_every_line_gets_a_text(predict, text):
    run = predict(text(*SOURCES[:3], "", *SOURCES[4:]))
    texts = texts_of(run)
    assert len(texts) == 8 and texts[:3] + texts[4:] == TARGETS[:3] + TARGETS[4:]
    lines = (run.folder / "generated_predictions.txt").read_text(encoding="utf-8")
    assert len(lines.splitlines()) == 8
    assert "text.txt:4: the source is empty" in run.warnings
    assert not {"predict_loss", "predict_bleu"} & run.results.keys()


def test_scores_take_the_best_reference_and_skip_rows_without_one(predict, data):
    targets = [["die Frau", TARGETS[0]], "eine Katze ist klein .", *[None] * 6]
    rows = (
        {"text": source, "summary": target} for source, target in zip(SOURCES, targets, strict=True)
    )
    run = predict(data(*rows), "run_summarization.py", do_predict=True, num_beams=1)
    assert texts_of(run) == TARGETS
    # Of the second text's 5 tokens the fourth is wrong. ROUGE does not see the period.
    assert run.results["predict_bleu"] == pytest.approx(
        100 * (9 / 10 * 6 / 8 * 4 / 6 * 2 / 4) ** 0.25, abs=1e-3
    )
    expected = [50 + 50 * share for share in (3 / 4, 2 / 3, 3 / 4, 3 / 4)]
    assert [run.results[f"predict_{name}"] for name in ROUGE] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("decodes", "bleu"), [(False, 100 * math.exp(1 - 5 / 4)), (True, 100)])
def test_outputs_at_the_limit_are_counted(predict, pairs, decodes, bleu):
    run = predict(pairs, val_max_target_length=5, decode_references=decodes)
    assert texts_of(run) == [target.removesuffix(" .") for target in TARGETS]
    assert run.warnings.count("8 of 8 outputs were cut at the limit of 5 tokens") == 1
    assert run.results["predict_gen_len"] == 4
    assert run.results["predict_bleu"] == pytest.approx(bleu, abs=1e-3)


def test_the_search_is_saved_and_smoothing_is_applied(packtrain, trained, pairs, data):
    earlier = {"num_beams": 2, "max_new_tokens": 9, "early_stopping": "never", "own": "kept"}
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=trained.folder,
        train_file=pairs,
        generation_config=data(earlier),
        length_penalty=0.5,
        label_smoothing_factor=0.1,
        **RECIPE | {"max_steps": 1},
    )
    assert read_json(run.folder / "generation_config.json") == {
        "decoder_start_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": 0,
        "num_beams": 2,
        "max_length": 10,
        "min_length": 0,
        "no_repeat_ngram_size": 0,
        "length_penalty": 0.5,
        "early_stopping": "never",
        "own": "kept",
    }
    # The mean of -log p over the 161 tokens is at least that of equal odds.
    assert run.results["train_loss"] >= 0.9 * trained.results["eval_loss"] + 0.1 * math.log(161)
