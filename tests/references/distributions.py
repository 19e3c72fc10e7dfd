"""Writes tests/fixtures/training/distributions.json: how likely the tiny T5 is to sample each text.

A case has a source, settings under the names of GenerationConfig, and each text's share. Those come
from the scores that generate processed or, with beams, from the count of its own `draws`.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import torch
import transformers

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import peer_generate
from stored_cases import DISTRIBUTIONS, FIXTURES, GENERATIONS

DRAWS = 10000
CASES: dict[str, dict[str, Any]] = {
    "all tokens": {"max_new_tokens": 1, "temperature": 2.0, "top_k": 0},
    "top-p of all": {"max_new_tokens": 1, "temperature": 4.0, "top_k": 0, "top_p": 0.8},
    "top-p of top-k, after a penalty and a ban": {
        "max_new_tokens": 2,
        "min_new_tokens": 2,
        "repetition_penalty": 1.3,
        "temperature": 3.0,
        "top_k": 6,
        "top_p": 0.8,
    },
    "beams": {"max_new_tokens": 2, "num_beams": 2, "temperature": 6.0, "top_k": 20, "top_p": 0.9},
}


def exact_shares(model: Any, tokenizer: Any, batch: Any, settings: Any) -> dict[str, float]:
    shares: dict[str, float] = defaultdict(float)
    waiting = [([model.config.decoder_start_token_id], 1.0)]
    while waiting:
        ids, share = waiting.pop()
        if len(ids) > settings["max_new_tokens"] or ids[-1] == tokenizer.eos_token_id:
            shares[peer_generate.decode(tokenizer, torch.tensor([ids]))[0]] += share
            continue
        bans_end = len(ids) <= settings.get("min_new_tokens", 0)
        step = model.generate(
            **batch,
            **settings | {"max_new_tokens": 1, "min_new_tokens": int(bans_end)},
            decoder_input_ids=torch.tensor([ids]),
            output_scores=True,
            return_dict_in_generate=True,
        )
        odds = step.scores[0][0].softmax(-1).tolist()
        waiting += [([*ids, token], share * p) for token, p in enumerate(odds) if p > 0]
    return shares


def drawn_shares(model: Any, tokenizer: Any, batch: Any, settings: Any) -> dict[str, float]:
    ids = model.generate(**{key: rows.repeat(DRAWS, 1) for key, rows in batch.items()}, **settings)
    return {text: n / DRAWS for text, n in Counter(peer_generate.decode(tokenizer, ids)).items()}


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / "t5")
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FIXTURES / "t5")
    source = min(json.loads(GENERATIONS.read_bytes())["sources"], key=len)
    batch = tokenizer([source], return_tensors="pt")
    cases = {}
    for name, changes in CASES.items():
        settings = {"do_sample": True} | changes
        draws = DRAWS if "num_beams" in settings else None
        shares = (drawn_shares if draws else exact_shares)(model, tokenizer, batch, settings)
        cases[name] = {
            "source": source,
            "settings": settings,
            "draws": draws,
            "shares": {text: float(f"{share:.4g}") for text, share in shares.items()},
        }
    DISTRIBUTIONS.write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
