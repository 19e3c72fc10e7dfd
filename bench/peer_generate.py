"""The peer's generation: a plain loop over `model.generate`, behind packtrain's command line.

The sources are the first column of the test file. The output folder gets predictions.jsonl, and
all_results.json with predict_runtime: the seconds in `generate`, without loading or tokenizing.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import records
import torch
import transformers


class Generated(NamedTuple):
    texts: list[str]
    seconds: float


def decode(tokenizer: Any, ids: Any) -> list[str]:
    """As in packtrain's predictions.jsonl, which keeps any space before punctuation."""
    texts = tokenizer.batch_decode(
        ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
    return [text.strip() for text in texts]


def generate(
    model: Any, tokenizer: Any, sources: list[str], batch_size: int = 32, **search: Any
) -> Generated:
    """Pads each batch to its longest source. `search` has the keys of GenerationConfig."""
    texts, seconds = [], 0.0
    for start in range(0, len(sources), batch_size):
        batch = tokenizer(sources[start : start + batch_size], padding=True, return_tensors="pt")
        started = time.perf_counter()
        with torch.no_grad():
            ids = model.generate(**batch, **search)
        seconds += time.perf_counter() - started
        texts += decode(tokenizer, ids)
    return Generated(texts, seconds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("task", choices=["seq2seq"])
    add("--model_name_or_path", required=True)
    add("--test_file", type=Path, required=True)
    add("--output_dir", type=Path, required=True)
    add("--source_prefix", default="")
    add("--num_beams", type=int, default=1)
    add("--generation_max_length", type=int, default=128)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    name = options.model_name_or_path
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32)
    rows = records.read(options.test_file)
    texts, seconds = generate(
        model,
        transformers.AutoTokenizer.from_pretrained(name),
        [options.source_prefix + next(iter(row.values())) for row in rows],
        num_beams=options.num_beams,
        max_length=options.generation_max_length,
    )
    options.output_dir.mkdir(parents=True, exist_ok=True)
    records.write(options.output_dir / "predictions.jsonl", [{"text": text} for text in texts])
    stats = {"threads": torch.get_num_threads(), "attention": model.config._attn_implementation}
    for file, content in (("all_results", {"predict_runtime": seconds}), ("run_stats", stats)):
        (options.output_dir / f"{file}.json").write_text(json.dumps(content, indent=4) + "\n")


if __name__ == "__main__":
    main()
