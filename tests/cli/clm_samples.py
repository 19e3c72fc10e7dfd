"""Tiny decoders, chats, and the way to render those."""

import json
import sys

from harness import FIXTURES, ROOT, parse_lines

LLAMA = FIXTURES / "llama"
PAIRS = FIXTURES / "training/train.seq2seq.jsonl"
# What the Python package's command gives the program.
RENDERER = {
    "PACKTRAIN_CHAT_RENDERER": json.dumps([sys.executable, str(ROOT / "python/packtrain/_chat.py")])
}


def chat(*contents):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[i % 2], "content": c} for i, c in enumerate(contents)]}


def inspect(packtrain, command="clm", **settings):
    settings = {"model_name_or_path": LLAMA, "env": RENDERER} | settings
    return packtrain.job("inspect", command, **settings)


def examples(packtrain, **settings):
    return parse_lines(inspect(packtrain, **settings).stdout)


def scored(example):
    return [label for label in example["labels"] if label != -100]
