"""Writes tests/fixtures/training/continuations.json: the texts that the tiny decoders generate.

It holds the prompts, and for each family and search the keys of a generation_config.json, the texts
of each prompt in turn, and how many first texts ended by themselves. A random model seldom writes
its own end token, so two tokens that it often writes serve as such. `starts` has the first
five tokens after the first prompt.
"""

import json
from collections import Counter
from typing import Any

import torch
import transformers
from generations import with_noise
from stored_cases import CONTINUATIONS, FIXTURES
from tiny_decoders import CONFIGS

# One has a single token, and the others are shorter and longer than the windows.
PROMPTS = [
    "a",
    "the man",
    "one red dog runs",
    "In Paris , the woman met the man who runs the house",
    "and and and and and",
    "It was a small house",
    "two three four five six",
    "Berlin",
    "no cat is here today , she said",
]
NEW_TOKENS = 12
SEARCHES: dict[str, dict[str, Any]] = {
    "greedy": {},
    "beams": {"num_beams": 3, "num_return_sequences": 2},
}
# A random model with a tied head repeats one token whatever it attends to, unless it is kept from
# that. These settings look at the prompt too.
AGAINST_REPEATS: dict[str, dict[str, Any]] = {
    "greedy": {"repetition_penalty": 3.0, "min_new_tokens": 3},
    "beams": {"repetition_penalty": 1.5, "no_repeat_ngram_size": 2},
}


def continuations(model: Any, tokenizer: Any, prompt: str, settings: Any) -> list[list[int]]:
    """Each up to its first end token."""
    batch = tokenizer(prompt, return_tensors="pt")
    ends = settings["eos_token_id"] or []
    rows = model.generate(**batch, **settings)[:, batch.input_ids.shape[1] :].tolist()
    return [row[: next((i + 1 for i, t in enumerate(row) if t in ends), None)] for row in rows]


def run_search(model: Any, tokenizer: Any, settings: dict[str, Any]) -> dict[str, Any]:
    found, noisy = (
        [continuations(one, tokenizer, prompt, settings) for prompt in PROMPTS]
        for one in (model, with_noise(model))
    )
    assert found == noisy, "a close call; change a prompt"
    ended = sum(rows[0][-1] in settings["eos_token_id"] for rows in found)
    texts = [tokenizer.decode(row, skip_special_tokens=True) for rows in found for row in rows]
    assert ended > 0 and max(len(row) for rows in found for row in rows) > 6
    return {"settings": settings, "texts": texts, "ended": ended}


def main() -> None:
    torch.set_num_threads(1)
    families: dict[str, Any] = {}
    starts = {}
    for family in CONFIGS:
        tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / family)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            FIXTURES / family, attn_implementation="eager"
        )
        plain: dict[str, Any] = {"max_new_tokens": 5, "eos_token_id": None}
        (start,) = continuations(model, tokenizer, PROMPTS[0], plain)
        starts[family] = tokenizer.decode(start, skip_special_tokens=True)
        families[family] = {}
        for name, search in SEARCHES.items():
            settings = plain | {"max_new_tokens": NEW_TOKENS} | search
            if model.config.tie_word_embeddings:
                settings |= AGAINST_REPEATS[name]
            texts = [continuations(model, tokenizer, prompt, settings)[0] for prompt in PROMPTS]
            late = Counter(token for text in texts for token in set(text) - set(text[:3]))
            settings["eos_token_id"] = sorted(late, key=lambda token: (-late[token], token))[:2]
            families[family][name] = run_search(model, tokenizer, settings)
    stored = {"prompts": PROMPTS, "families": families, "starts": starts}
    CONTINUATIONS.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
