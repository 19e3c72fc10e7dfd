"""Stand-ins for the jobs' models and data, for a machine that has neither.

The models have the real sizes and random weights. The texts are of made-up words, one token each,
and are about as long as the real ones. So a step takes the real time, but learns nothing.
"""

import itertools
import random
import string
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import conll
from jobs import SEED, TRANSLATION_PREFIX, Job
from sides import BENCH, output_of

TINY_BERT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
# The arguments of AutoConfig.for_model, whose defaults are the sizes of the jobs' models.
MODELS: dict[str, dict[str, Any]] = {
    "distilbert-base-uncased": {"model_type": "distilbert"},
    "bert-base-cased": {"model_type": "bert", "vocab_size": 28996},
    "google-t5/t5-small": {"model_type": "t5", "decoder_start_token_id": 0},
    "HuggingFaceTB/SmolLM2-135M-Instruct": {
        "model_type": "llama",
        "vocab_size": 49152,
        "hidden_size": 576,
        "intermediate_size": 1536,
        "num_hidden_layers": 30,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "tie_word_embeddings": True,
    },
    "long-bert": {  # BERT-Mini's sizes. A smaller one trains in less time than a shape compiles
        "model_type": "bert",
        "vocab_size": 1000,
        "hidden_size": 256,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "intermediate_size": 1024,
        "max_position_embeddings": 8192,
    },
}
TINY_SIZES: dict[str, dict[str, Any]] = {
    "distilbert": TINY_BERT | {"hidden_dim": 32},
    "bert": TINY_BERT | {"intermediate_size": 32},
    "llama": TINY_BERT | {"intermediate_size": 32, "num_key_value_heads": 1},
    "t5": {"d_model": 16, "num_layers": 1, "num_heads": 2, "d_kv": 8, "d_ff": 32},
}

# Words in a text, at every tenth of the real data, and then at 95%, 99% and the end.
SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
LENGTHS = {
    "ner": (2, 14, 19, 22, 26, 30, 33, 36, 41, 45, 50, 59, 73),
    "mlm": (1, 6, 8, 12, 40, 82, 108, 135, 172, 226, 272, 369, 510),
    "classify": (1, 2, 4, 5, 6, 8, 10, 13, 17, 24, 31, 43, 62),
    "seq2seq": (5, 11, 12, 13, 14, 16, 17, 18, 20, 23, 26, 32, 41),
    "clm": (24, 37, 44, 53, 68, 94, 103, 119, 136, 162, 215, 256, 298),
}
ROWS = {"ner": 3394, "mlm": 2891, "classify": 20000, "seq2seq": 20000, "clm": 3000}
PROMPT_SHARE = (0.2, 0.8)  # of a row's words
TARGET_WORDS_PER_SOURCE_WORD = (0.85, 1.47)
TAGS = ("O", *(f"{part}-{kind}" for kind in "abcdef" for part in "BI"))
VOCABULARY = 900  # of the texts; the rest of a model's embeddings only cost time
WORDS = [
    "".join(letters)
    for letters in itertools.islice(itertools.product(string.ascii_lowercase, repeat=3), VOCABULARY)
]
PREFIX_WORDS = TRANSLATION_PREFIX.split()
ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def draw_length(task: str, generator: random.Random) -> int:
    share = generator.random()
    above = next(index for index, bound in enumerate(SHARES) if bound > share)
    part = (share - SHARES[above - 1]) / (SHARES[above] - SHARES[above - 1])
    low, high = LENGTHS[task][above - 1 : above + 1]
    return round(low + part * (high - low))


def draw_text(count: int, generator: random.Random) -> str:
    return " ".join(generator.choices(WORDS, cum_weights=ZIPF, k=count))


def tagged(text: str, generator: random.Random) -> conll.Sentence:
    words = text.split()
    return conll.Sentence(words, generator.choices(TAGS, k=len(words)))


def labelled(text: str, generator: random.Random) -> dict[str, Any]:
    return {"sentence": text, "label": generator.randrange(2)}


def translated(text: str, generator: random.Random) -> dict[str, Any]:
    count = round(len(text.split()) * generator.uniform(*TARGET_WORDS_PER_SOURCE_WORD))
    return {"source": text, "target": draw_text(count, generator)}


def prompted(text: str, generator: random.Random) -> dict[str, Any]:
    words = text.split()
    count = round(len(words) * generator.uniform(*PROMPT_SHARE))
    return {"prompt": " ".join(words[:count]) + " ", "completion": " ".join(words[count:])}


EXAMPLES: dict[str, Callable[[str, random.Random], Any]] = {
    "ner": tagged,
    "mlm": lambda text, _: text,
    "classify": labelled,
    "seq2seq": translated,
    "clm": prompted,
}


def draw_examples(task: str, count: int) -> list[Any]:
    generator = random.Random(SEED)
    texts = (draw_text(draw_length(task, generator), generator) for _ in range(count))
    return [EXAMPLES[task](text, generator) for text in texts]


def with_generated_data(job: Job) -> Job:
    def split(_files: list[Path]) -> tuple[list[Any], list[Any]]:
        return draw_examples(job.task, ROWS[job.task]), draw_examples(job.task, 1)

    return replace(job, dataset=replace(job.dataset, files=(), split=split))


def make_model(name: str, size: str, parent: Path) -> Path:
    """In a process of its own, as it needs PyTorch. `size` is "real" or "tiny"."""
    folder = parent / f"{Path(name).name}-{size}"
    if not folder.is_dir():
        unfinished = folder.with_name(f"{folder.name}.part")
        output_of([sys.executable, str(BENCH / "random_model.py"), name, size, str(unfinished)])
        unfinished.rename(folder)
    return folder
