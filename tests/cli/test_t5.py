"""The ways in which T5 has failed its users elsewhere: recompiling, overflow and leaky packing."""

import re

import numpy as np
import pytest
import stored_cases
from harness import FIXTURES, read_json, read_weights
from samples import copy_model, write_lines

T5 = FIXTURES / "t5"
UNTIED = stored_cases.load()["flan-t5"]
GENERATIONS = read_json(stored_cases.GENERATIONS)
WORDS = ["zwei", "woman", "with", "three", "translate", "und", "the"]  # one token each
SCORES = ("loss", "bleu", "rouge1", "rouge2", "rougeL", "rougeLsum", "gen_len")
HUGE = 1e5  # fp16 ends at 65,504


def pair(source_words, target_words, first=0):
    words = [WORDS[(first + index) % len(WORDS)] for index in range(200)]
    return {"source": " ".join(words[:source_words]), "target": " ".join(words[:target_words])}


def cut_counts(run):
    return re.findall(r"(\d+) of \d+ outputs were cut", run.warnings)


@pytest.fixture(scope="module")
def varied(packtrain, tmp_path_factory):
    """Sources of 1 to 200 words and targets of up to 40, in updates of which the last is short."""
    folder = tmp_path_factory.mktemp("varied")
    pairs = [pair(count, min(count, 40), first=count) for count in range(1, 201)]
    dev = write_lines(folder / "dev.jsonl", pairs[:50:3])
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=T5,
        train_file=write_lines(folder / "train.jsonl", pairs),
        validation_file=dev,
        test_file=write_lines(folder / "test.jsonl", pairs[::19]),
        per_device_train_batch_size=7,
        num_train_epochs=2,
        train_sampling_strategy="random",
        optim="adafactor",
        learning_rate=1e-2,
        warmup_steps=10,
        eval_strategy="epoch",
        predict_with_generate=True,
        generation_num_beams=2,
        generation_max_length=30,
    )
    return run, dev


def test_lengths_rates_and_positions_compile_nothing(varied):
    run, _ = varied
    programs = re.findall(r"(?:Compiling|Loaded) the (\w+) program", run.stderr)
    assert len(programs) == len(set(programs)) == run.stats["programs"] <= 6
    assert {"evaluate", "encode", "decode"} < set(programs)
    assert (run.stats["updates"], len(run.predictions)) == (58, 11)


def test_the_same_scores_in_the_loop_and_alone(packtrain, varied):
    run, dev = varied
    alone = packtrain.job(
        "seq2seq", model_name_or_path=run.folder, validation_file=dev, predict_with_generate=True
    )
    for key in (f"eval_{name}" for name in SCORES):
        first, last = run.logged(key)[:2]
        assert alone.results[key] == pytest.approx(last, rel=1e-5)
        assert first != last, "the second evaluation must see the new weights"
    assert 0 < alone.results["eval_bleu"] < 100
    assert cut_counts(alone) and cut_counts(alone)[0] in cut_counts(run)


def scaled(folder, *endings):
    source = FIXTURES / UNTIED.family
    weights = {
        name: value * HUGE if name.endswith(endings) else value
        for name, value in read_weights(source).items()
    }
    return copy_model(folder / "model", source, weights)


def train_untied(packtrain, model, **settings):
    files = {"model_name_or_path": model, "train_file": FIXTURES / UNTIED.train_file}
    return packtrain.job("seq2seq", *UNTIED.flags, logging_steps=1, **files | settings)


def test_a_huge_feed_forward_output_stays_finite(packtrain, tmp_path):
    model = scaled(tmp_path, ".wo.weight")
    f32, bf16 = (train_untied(packtrain, model, bf16=flag) for flag in (False, True))
    for run, compute in ((f32, "f32"), (bf16, "bf16")):
        assert (run.stats["compute"], run.stats["updates_not_finite"]) == (compute, 0)
        assert all(np.isfinite(value).all() for value in run.weights.values())
    np.testing.assert_allclose(bf16.logged("loss"), f32.logged("loss"), rtol=0.02)


@pytest.mark.parametrize(
    ("bf16", "tolerance", "least_equal"), [(False, 1e-4, 1), (True, 0.02, 0.7)]
)
def test_huge_states_give_the_usual_answers(
    packtrain, tmp_path, data, bf16, tolerance, least_equal
):
    """The norms undo a factor on everything that is added to the states."""
    model = scaled(tmp_path, ".wo.weight", ".o.weight", "shared.weight")
    expected = GENERATIONS["searches"]["greedy"]
    run = train_untied(
        packtrain,
        model,
        bf16=bf16,
        learning_rate=0,
        test_file=data(*({"source": source} for source in GENERATIONS["sources"])),
        generation_max_length=expected["settings"]["max_length"],
        per_device_eval_batch_size=5,
    )
    assert run.logged("loss")[0] == pytest.approx(UNTIED.stored()["loss"].item(), rel=tolerance)
    texts = [row["text"] for row in run.predictions]
    assert np.mean(np.equal(texts, expected[UNTIED.family]["texts"])) >= least_equal


@pytest.mark.parametrize("first", [1, 4])
def test_a_neighbour_in_the_row_changes_nothing(packtrain, data, first):
    file = data(pair(4, 4, first), pair(2, 2))
    packed, alone = (
        packtrain.job("seq2seq", model_name_or_path=T5, validation_file=file, packing=packing)
        for packing in (True, False)
    )
    assert "1 x (8 source + 8 target) tokens, packed" in packed.stderr
    assert "2 x (8 source + 8 target) tokens, one example a row" in alone.stderr
    assert packed.results["eval_loss"] == pytest.approx(alone.results["eval_loss"], rel=1e-5)


@pytest.mark.parametrize(("optim", "rate"), [("adamw", 1e-2), ("adafactor", 1e-2), ("sgd", 0.3)])
def test_each_optimizer_overfits_eight_pairs(packtrain, data, optim, rate):
    pairs = [(first, second) for first in WORDS[:2] for second in WORDS[2:6]]
    rows = [{"source": " ".join(words), "target": " ".join(words[::-1])} for words in pairs]
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=T5,
        train_file=data(*rows),
        optim=optim,
        learning_rate=rate,
        max_steps=300,
        logging_steps=10,
    )
    losses = run.logged("loss")
    assert losses[-1] < losses[0] / 10
    start = read_weights(T5)
    assert all(np.any(value != start[name]) for name, value in run.weights.items())
