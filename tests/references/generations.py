"""Writes tests/fixtures/training/generations.json: the texts that the tiny T5 models generate.

It holds the sources, and for each search its settings under the names of GenerationConfig, with
the texts of each model and how many of them were cut at the limit.
"""

import copy
import json
import random
import sys
from pathlib import Path
from typing import Any

import torch
import transformers

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import peer_generate
import tiny_t5
from stored_cases import FIXTURES, GENERATIONS

SEED = 1
WORD_COUNTS = (*range(1, 17), 3, 5, 7, 9, 21, 30)
MAX_LENGTH = 14
NOISE = 1e-5  # relative, and well above the rounding of f32

# A name, the search that it changes, and the change.
SEARCHES: tuple[tuple[str, str | None, dict[str, Any]], ...] = (
    ("greedy", None, {"max_length": MAX_LENGTH}),
    ("greedy, at least 7", "greedy", {"min_length": 7}),
    ("greedy, no 1-gram twice", "greedy", {"no_repeat_ngram_size": 1}),
    ("greedy, no 2-gram twice", "greedy", {"no_repeat_ngram_size": 2}),
    ("3 beams", "greedy", {"num_beams": 3}),
    ("4 beams", "3 beams", {"num_beams": 4}),
    ("penalty 0", "4 beams", {"length_penalty": 0.0}),
    ("penalty 0.6", "4 beams", {"length_penalty": 0.6}),
    ("penalty 2", "4 beams", {"length_penalty": 2.0}),
    ("stopping at once", "penalty 2", {"early_stopping": True}),
    ("never stopping early", "penalty 2", {"early_stopping": "never"}),
    ("beams, at least 7", "4 beams", {"min_length": 7}),
    ("beams, no 1-gram twice", "4 beams", {"no_repeat_ngram_size": 1}),
    ("beams, no 2-gram twice", "4 beams", {"no_repeat_ngram_size": 2}),
    ("beams, no 3-gram twice", "4 beams", {"no_repeat_ngram_size": 3}),
    ("greedy, repeats penalised", "greedy", {"repetition_penalty": 1.5}),
    ("beams, repeats penalised", "4 beams", {"repetition_penalty": 1.5}),
    ("the best 3 of 4 beams", "4 beams", {"num_return_sequences": 3}),
)


def with_noise(model: Any) -> Any:
    noisy, generator = copy.deepcopy(model), torch.Generator().manual_seed(SEED)
    for parameter in noisy.parameters():
        parameter.data *= 1 + NOISE * torch.randn(parameter.shape, generator=generator)
    return noisy


def run_search(model: Any, tokenizer: Any, sources: list[str], settings: dict[str, Any]) -> Any:
    batch = tokenizer(sources, padding=True, return_tensors="pt")
    ids = model.generate(**batch, **settings)
    assert ids.equal(with_noise(model).generate(**batch, **settings)), "a close call; change SEED"
    firsts = ids[:: settings.get("num_return_sequences", 1)].tolist()
    ends = [row.index(tokenizer.eos_token_id) for row in firsts if tokenizer.eos_token_id in row]
    assert len(set(ends)) > 2, "the outputs must end at various places"
    return {"texts": peer_generate.decode(tokenizer, ids), "cut": len(sources) - len(ends)}


def main() -> None:
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_t5.TOKENIZER)
    generator, words = random.Random(SEED), tiny_t5.known_words(tokenizer)
    counts = generator.sample(WORD_COUNTS, len(WORD_COUNTS))
    sources = [tiny_t5.draw_text(words, count, generator) for count in counts]
    models = {
        family: transformers.AutoModelForSeq2SeqLM.from_pretrained(FIXTURES / family)
        for family in tiny_t5.GENERATING
    }
    searches: dict[str, Any] = {}
    for name, base, change in SEARCHES:
        settings = (searches[base]["settings"] if base else {}) | change
        searches[name] = {"settings": settings}
        for family, model in models.items():
            found = searches[name][family] = run_search(model, tokenizer, sources, settings)
            if base:
                assert found["texts"] != searches[base][family]["texts"], f"{name} changes nothing"
            else:
                assert found["cut"] > 0, "some outputs must reach the limit"
    GENERATIONS.write_text(
        json.dumps({"sources": sources, "searches": searches}, separators=(",", ":")) + "\n"
    )


if __name__ == "__main__":
    main()
