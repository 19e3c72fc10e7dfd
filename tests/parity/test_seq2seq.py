"""T5 and Marian, live against Transformers, sacrebleu and rouge-score."""

import json

import overlap_scores
import peer_generate
import peer_seq2seq
import pytest
import records
import torch
import transformers
from jobs import MULTI30K, TRANSLATION_PREFIX
from outputs import DEVICE, cases_of, load_model, predict, read_results, train
from peer_inputs import Inputs
from stored_cases import FIXTURES, GENERATIONS

MAX_LENGTH = 40
PUBLISHED_LINES = 8


def check_loss(model, tokenizer, prefix, pairs, found):
    """In a single batch, Transformers' loss is the mean over all tokens."""
    inputs = Inputs(model_name_or_path="", source_prefix=prefix)
    collate = transformers.DataCollatorForSeq2Seq(tokenizer)
    batch = collate([peer_seq2seq.encode(tokenizer, inputs, pair) for pair in pairs])
    with torch.inference_mode():
        assert found == pytest.approx(model(**batch).loss.item(), rel=1e-4)


def check_predictions(model, name, prefix, pairs, folder, **search):
    """Compares the texts, loss and scores that packtrain left in `folder`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    sources = [prefix + pair["source"] for pair in pairs]
    texts = [row["text"] for row in records.read(folder / "predictions.jsonl")]
    assert texts == peer_generate.generate(model, tokenizer, sources, **search).texts

    results = read_results(folder)
    check_loss(model, tokenizer, prefix, pairs, results["predict_loss"])
    scores = overlap_scores.compute(texts, [pair["target"] for pair in pairs])
    assert all(0 < score < 100 for score in scores.values()), "a trivial score proves nothing"
    assert {key: results[f"predict_{key}"] for key in scores} == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("case", cases_of("seq2seq"))
def test_transformers_gets_our_results_from_the_output(case, packtrain, tmp_path):
    """Both sides take the search from the saved model. The tiny models have learnt to copy."""
    search = "--num_beams=3", f"--generation_max_length={MAX_LENGTH}", "--length_penalty=2"
    output = train(packtrain, case, tmp_path, "--do_eval", "--source_prefix=the ", *search)
    model = load_model(transformers.AutoModelForSeq2SeqLM, output)
    is_tied = model.lm_head.weight is model.get_input_embeddings().weight
    assert is_tied == (case.family in ("t5", "marian"))
    assert (model.generation_config.num_beams, model.generation_config.length_penalty) == (3, 2)
    tokenizer = transformers.AutoTokenizer.from_pretrained(output)
    validation = records.read(FIXTURES / case.validation_file)
    check_loss(model, tokenizer, "the ", validation, read_results(output)["eval_loss"])

    stored = FIXTURES / "training/marian.json" if case.family == "marian" else GENERATIONS
    sources = json.loads(stored.read_bytes())["sources"]
    pairs = [{"source": source, "target": source} for source in sources]
    if case.family == "mt5":  # which has not learnt to copy, and would score 0
        texts = peer_generate.generate(model, tokenizer, [f"the {each}" for each in sources]).texts
        pairs[::2] = [{"source": a, "target": b} for a, b in zip(sources, texts, strict=True)][::2]
    records.write(tmp_path / "test.jsonl", pairs)
    predict(packtrain, output, tmp_path / "test.jsonl", tmp_path / "predicted")
    check_predictions(model, output, "the ", pairs, tmp_path / "predicted")


@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_a_published_model_translates_the_same(name, beams, packtrain, data, tmp_path):
    pairs = MULTI30K.read(data)[1][:PUBLISHED_LINES]
    records.write(tmp_path / "test.jsonl", pairs)
    packtrain(
        "seq2seq",
        f"--model_name_or_path={name}",
        f"--test_file={tmp_path / 'test.jsonl'}",
        f"--output_dir={tmp_path / 'predicted'}",
        f"--source_prefix={TRANSLATION_PREFIX}",
        f"--num_beams={beams}",
        f"--generation_max_length={MAX_LENGTH}",
        DEVICE,
    )
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    search = {"num_beams": beams, "max_length": MAX_LENGTH}
    check_predictions(model, name, TRANSLATION_PREFIX, pairs, tmp_path / "predicted", **search)
