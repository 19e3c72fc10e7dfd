"""What long rows cost a small BERT with random weights, in classify: memory, and time."""

import random
from pathlib import Path

import generated
import records
from jobs import SEED

NAME = "long_rows"  # among the jobs
MODEL = "long-bert"
TASK = "classify"
SPECIAL_TOKENS = 2
SHORT_ROWS = 2000
SHORT_BATCH = 32

SHORTER, LONGER = "a row of 1,024 tokens", "a row of 8,192 tokens"
SHORT, OUTLIER, TOGETHER = "2,000 short rows", "a row of 4,000 tokens", "the two together"
# The number of short rows, and the tokens of the long one.
CASES = {
    SHORTER: (0, 1024),
    LONGER: (0, 8192),
    SHORT: (SHORT_ROWS, 0),
    OUTLIER: (0, 4000),
    TOGETHER: (SHORT_ROWS, 4000),
}


def flags(case: str, model: Path, folder: Path) -> list[str]:
    short_rows, long_tokens = CASES[case]
    rows = generated.draw_examples(TASK, short_rows)
    if long_tokens:
        generator = random.Random(SEED)
        text = generated.draw_text(long_tokens - SPECIAL_TOKENS, generator)
        rows.insert(short_rows // 2, generated.labelled(text, generator))
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "train.jsonl"
    records.write(file, rows)
    return [
        f"--model_name_or_path={model}",
        f"--train_file={file}",
        "--label_list=0,1",
        f"--max_seq_length={generated.MODELS[MODEL]['max_position_embeddings']}",
        f"--per_device_train_batch_size={SHORT_BATCH if short_rows else 1}",
        "--num_devices=1",
        "--num_train_epochs=1",
        "--save_strategy=no",
        "--logging_first_step",
        "--do_train",
    ]
