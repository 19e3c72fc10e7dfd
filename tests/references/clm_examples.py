"""Writes tests/fixtures/clm/examples.json: what Transformers makes of the cases in clm_cases.py."""

import json
import sys
from pathlib import Path
from typing import Any

import transformers

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import clm_cases
import peer_clm
from peer_inputs import UNSCORED, Example
from stored_cases import FIXTURES


def encode(tokenizer: Any, case: clm_cases.Rows, row: dict[str, Any]) -> Example:
    def render(messages: Any, **settings: Any) -> Any:
        settings |= row.get("chat_template_kwargs", {})
        return tokenizer.apply_chat_template(messages, tools=row.get("tools"), **settings)

    if "messages" in row:
        chat = render(row["messages"], return_assistant_tokens_mask=case.assistant_only_loss)
        ids = chat["input_ids"]
        marks = chat.get("assistant_masks", [1] * len(ids))
        labels = [token if mark else UNSCORED for token, mark in zip(ids, marks, strict=True)]
        return {"input_ids": ids, "labels": labels}
    if isinstance(row["prompt"], str):
        return peer_clm.completed(tokenizer, row["prompt"], row["completion"])
    prompt = render(row["prompt"], add_generation_prompt=True)["input_ids"]
    return peer_clm.scored_after(prompt, render(row["prompt"] + row["completion"])["input_ids"])


def examples(case: clm_cases.Rows) -> list[Example]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / case.family)
    if case.template:
        tokenizer.chat_template = (clm_cases.FOLDER / f"{case.template}.jinja").read_text()
    return [encode(tokenizer, case, row) for row in case.rows]


def blocks(case: clm_cases.Text) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(FIXTURES / case.family)
    lines = clm_cases.long_text().splitlines(keepends=case.keep_linebreaks)
    found = peer_clm.blocks_of(tokenizer, lines, case.block_size or tokenizer.model_max_length)
    return clm_cases.digest([block["input_ids"] for block in found])


def main() -> None:
    stored: dict[str, Any] = {name: examples(case) for name, case in clm_cases.ROWS.items()}
    stored |= {name: blocks(case) for name, case in clm_cases.TEXTS.items()}
    lines = ",\n".join(
        f"{json.dumps(name)}:{json.dumps(value, separators=(',', ':'))}"
        for name, value in stored.items()
    )
    clm_cases.EXAMPLES.write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
