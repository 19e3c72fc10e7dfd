"""What the decoders generate, against the texts that tests/references/continuations.py stored."""

import json

import pytest
from harness import FIXTURES, read_json
from samples import copy_model
from stored_cases import CONTINUATIONS

STORED = read_json(CONTINUATIONS)
PROMPTS, FAMILIES = STORED["prompts"], STORED["families"]
# Fewer cache slots than prompts, so that slots are used again.
BATCHES = {
    ("gemma3", "greedy"): {"num_devices": 3, "per_device_eval_batch_size": 2},
    ("qwen2", "beams"): {"num_devices": 2, "per_device_eval_batch_size": 1},
    ("gemma2", "greedy"): {},
}


@pytest.mark.parametrize("search", ["greedy", "beams"])
@pytest.mark.parametrize("family", FAMILIES)
def test_same_texts_as_transformers(packtrain, data, family, search):
    expected = FAMILIES[family][search]
    run = packtrain.job(
        "predict",
        model_name_or_path=FIXTURES / family,
        test_file=data(*({"prompt": prompt} for prompt in PROMPTS)),
        generation_config=data(expected["settings"], name="search.json"),
        **BATCHES.get((family, search), {"per_device_eval_batch_size": 4}),
    )
    texts = [text for row in run.predictions for text in row.get("texts", [row["text"]])]
    assert texts == expected["texts"]
    cut = len(PROMPTS) - expected["ended"]
    assert (f"{cut} of {len(PROMPTS)} outputs were cut" in run.warnings) == (cut > 0)


def test_a_text_ends_with_the_positions_and_an_answer_is_not_read(packtrain, data, tmp_path):
    model = copy_model(tmp_path / "model", FIXTURES / "llama", max_position_embeddings=6)
    (model / "generation_config.json").write_text(json.dumps({"max_length": 4}))
    run = packtrain.job(
        "clm", model_name_or_path=model, test_file=data({"prompt": PROMPTS[0], "completion": " b"})
    )
    assert run.predictions == [{"text": STORED["starts"]["llama"]}]
    assert "1 of 1 outputs were cut where the model's 6 positions end" in run.warnings
    assert "the search ignores max_length" in run.warnings


def test_a_prompt_must_leave_room(packtrain, data):
    path = data({"prompt": "a"}, {"prompt": "a b " * 64})
    packtrain.refuses(
        f"{path}:2: the prompt leaves no room for a text in the model's 128 positions",
        command=["clm"],
        model_name_or_path=FIXTURES / "llama",
        test_file=path,
    )
