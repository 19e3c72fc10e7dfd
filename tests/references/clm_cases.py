"""The files and flags for which clm_examples.py stores Transformers' tokens and labels."""

import hashlib
import json
import random
from typing import Any, NamedTuple

from stored_cases import FIXTURES

FOLDER = FIXTURES / "clm"
EXAMPLES = FOLDER / "examples.json"


def say(*contents: Any, first: str = "user") -> list[dict[str, Any]]:
    roles = ("user", "assistant") if first == "user" else ("assistant", "user")
    return [{"role": roles[i % 2], "content": content} for i, content in enumerate(contents)]


SYSTEM = {"role": "system", "content": "Be brief."}
CHATS = [
    {"messages": say("Where is Oslo?", "In Norway.")},
    {"messages": [SYSTEM, *say(" Où est le café ?\n", "Là. ☕", "And <b>then</b>?", " Left. ")]},
]
PARTS = [{"type": "image"}, {"type": "text", "text": " What is this? "}]
CALL = {"function": {"name": "find", "arguments": {"place": "<Tromsø>"}}}
THOUGHTS: list[dict[str, Any]] = [
    {
        "messages": say(
            "Who?", "<think>\nShe sailed.\n</think>\n\nMarta.", "When?", "<think>Hm</think>May"
        )
    },
    {"messages": [*say("Why?"), {"role": "assistant", "content": "Rain.", "reasoning": "Wet."}]},
    {
        "messages": [
            *say("Find it."),
            {"role": "assistant", "content": None, "tool_calls": [CALL]},
            *say("<result>North</result>", "It is north."),
        ],
        "tools": [{"name": "find", "description": "Finds <a> café"}],
    },
]
CHAT_PAIRS: list[dict[str, Any]] = [
    {"prompt": say("Where?", "Here.", "Who?"), "completion": say("Marta.", first="assistant")},
    {
        "prompt": say("When?"),
        "completion": say("In May.", first="assistant"),
        "chat_template_kwargs": {"enable_thinking": False},
    },
]
PAIRS = [
    {"prompt": "Marta sailed to", "completion": " Tallinn ."},
    {"prompt": "The rain in ", "completion": "the port"},  # a token spans the two
    {"prompt": "", "completion": "Oslo"},
    {"prompt": "She said", "completion": " no<|im_end|>"},
]


class Rows(NamedTuple):
    family: str
    rows: list[dict[str, Any]]
    template: str | None = None
    assistant_only_loss: bool = False


ROWS = {
    "pairs": Rows("llama", PAIRS),
    "pairs after a start token": Rows("gemma3", PAIRS),
    "the model's own template": Rows("llama", CHATS),
    "a default system turn": Rows("llama", CHATS, "system"),
    "alternating turns": Rows(
        "gemma3", [*CHATS, {"messages": say(PARTS, "A port.")}], "alternating"
    ),
    "thoughts and tools": Rows("qwen3", CHATS + THOUGHTS, "thinking"),
    "the assistant's turns": Rows("qwen3", CHATS + THOUGHTS, "thinking", True),
    "a chat as the prompt": Rows("qwen3", CHAT_PAIRS, "thinking"),
}


class Text(NamedTuple):
    family: str
    block_size: int | None = None
    keep_linebreaks: bool = True


TEXTS = {
    "the tokenizer's length": Text("llama"),
    "without line ends": Text("llama", 50, keep_linebreaks=False),
    "with start tokens": Text("gemma3", 33),
}


def long_text() -> str:
    """Several groups of lines, some of them blank. The last has no end."""
    lines = (FIXTURES / "training/train.txt").read_text(encoding="utf-8").split("\n")
    generator = random.Random(0)
    return "\n".join([*(lines[int(generator.random() * len(lines))] for _ in range(2300)), "Oslo"])


def digest(blocks: list[list[int]]) -> dict[str, Any]:
    return {"count": len(blocks), "sha256": hashlib.sha256(json.dumps(blocks).encode()).hexdigest()}
