"""The tiny T5 models, with the tokenizer in tests/fixtures/text/t5.

A random T5 repeats one token for ever. These are trained briefly to copy words, and do it badly:
their outputs end at varying places, and leave a search real choices.
"""

import random
import shutil
from typing import Any

import conll
import tiny_models
import torch
import transformers
from stored_cases import FIXTURES

TOKENIZER = FIXTURES / "text/t5"
SPARE_ROWS = 3
STEPS = 400
BATCH = 16
MOST_WORDS = 12
SHARED = {
    "model_type": "t5",
    "d_model": 16,
    "num_heads": 3,
    "d_kv": 4,
    "d_ff": 20,
    "dropout_rate": 0.0,
    "decoder_start_token_id": 0,
}
# Transformers 5.27 cannot generate with a decoder that is deeper than its encoder.
FAMILIES: dict[str, dict[str, Any]] = {
    "t5": SHARED
    | {
        "num_layers": 2,
        "num_decoder_layers": 1,
        "relative_attention_num_buckets": 8,
        "relative_attention_max_distance": 12,
    },
    "flan-t5": SHARED
    | {
        "num_layers": 3,
        "num_decoder_layers": 2,
        "feed_forward_proj": "gated-gelu",
        "tie_word_embeddings": False,
    },
    "mt5": SHARED | {"model_type": "mt5", "num_layers": 1},
}
GENERATING = ("t5", "flan-t5")  # mT5 generates as v1.1 does
WEIGHTS = ((r"norm\.weight", 1.0, 0.2), (r"shared|bias", 0.0, 1.0), (r"", 0.0, 0.25))


def known_words(tokenizer: Any) -> list[str]:
    """Those of one token, and the short ones of the training sentences, which take several."""
    whole = {piece[1:] for piece in tokenizer.get_vocab() if piece.startswith("▁")}
    sentences = conll.read(FIXTURES / "training/train.conll")
    short = {word for sentence in sentences for word in sentence.words if len(word) <= 2}
    return sorted(filter(str.isalpha, whole | short))


def draw_text(words: list[str], count: int, generator: random.Random) -> str:
    """The first words are by far the commonest, so that a hesitant model repeats them."""
    weights = [1 / (rank + 2) for rank in range(len(words))]
    return " ".join(generator.choices(words[::-1], weights, k=count))


def teach_copying(model: Any, tokenizer: Any) -> None:
    generator, words = random.Random(0), known_words(tokenizer)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for _ in range(STEPS):
        texts = [
            draw_text(words, generator.randint(1, MOST_WORDS), generator) for _ in range(BATCH)
        ]
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        optimizer.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimizer.step()


def write_model(name: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZER)
    config = transformers.AutoConfig.for_model(
        **FAMILIES[name], vocab_size=len(tokenizer) + SPARE_ROWS
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if name != "t5":  # Transformers ties every new T5, whatever its config.
        model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.shared.weight))
    tiny_models.randomize(model, WEIGHTS, seed=1)
    if name in GENERATING:
        teach_copying(model, tokenizer)
    model.save_pretrained(FIXTURES / name)
    shutil.copytree(TOKENIZER, FIXTURES / name, dirs_exist_ok=True)
