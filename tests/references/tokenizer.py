"""Records what Transformers' tokenizers do.

Writes src/text/unicode_tables.h, the character classes and case mappings of the tokenizers
package, and tests/fixtures/text, small tokenizers with the ids that AutoTokenizer gives.
"""

import json
import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import AddedToken, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures/text"
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

# As in src/text/unicode.h.
CONTROL, SPACE, PUNCTUATION, ACCENT, IDEOGRAPH, WORD, NORMALIZES = (1 << bit for bit in range(7))


def only(step: str) -> Any:
    """A BertNormalizer with one step on, as a function."""
    steps = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**{name: name == step for name in steps}).normalize_str


def word_characters() -> set[str]:
    """Those that keep a single_word token beside them from matching."""
    tokenizer = tokenizers.Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.add_tokens([AddedToken("<>", single_word=True)])
    return {each for each in CHARACTERS if 1 not in tokenizer.encode("<>" + each).ids}


def class_runs() -> list[tuple[int, int]]:
    """(first code point, classes) wherever the classes change."""
    clean, apart, strip = only("clean_text"), only("handle_chinese_chars"), only("strip_accents")
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    decompose = normalizers.NFD().normalize_str
    words = word_characters()
    runs: list[tuple[int, int]] = []
    for each in CHARACTERS:
        pieces = len(split(f"a{each}a"))
        # Between marks of the highest and the lowest class, any other mark is reordered.
        probe = f"\u0345{each}\u0334"
        classes = (
            CONTROL * (clean(each) == "")
            + SPACE * (pieces == 2)
            + PUNCTUATION * (pieces == 3)
            + ACCENT * (decompose(each) == each and strip(each) == "")
            + IDEOGRAPH * (apart(each) != each)
            + WORD * (each in words)
            + NORMALIZES * (decompose(probe) != probe)
        )
        if not runs or runs[-1][1] != classes:
            runs.append((ord(each), classes))
    return [*runs, (0x110000, 0)]


def lower_runs() -> list[list[int]]:
    """[first, last, step, shift] of the characters that have a lower case."""
    lower = only("lowercase")
    runs: list[list[int]] = []
    for each in CHARACTERS:
        lowered = lower(each)
        code, shift = ord(each), ord(lowered[0]) - ord(each)
        if not shift:
            continue
        assert code < 0x20000 and (len(lowered) == 1 or each == "İ"), "the C code assumes these"
        first, last, step, last_shift = runs[-1] if runs else (0, 0, 0, 0)
        if shift == last_shift and code - last in ((1, 2) if first == last else (step,)):
            runs[-1] = [first, code, code - last, shift]
        else:
            runs.append([code, code, 1, shift])
    return runs


def c_table(fields: str, name: str, rows: Iterable[str]) -> str:
    body = textwrap.fill(" ".join(rows), 100, break_on_hyphens=False)
    return f"static const struct {{ {fields} }} {name}[] = {{\n{body}\n}};\n"


def write_tables() -> None:
    classes = (f"{{{first:#x},{bits}}}," for first, bits in class_runs())
    lower = (f"{{{a:#x},{b:#x},{step},{shift}}}," for a, b, step, shift in lower_runs())
    (ROOT / "src/text/unicode_tables.h").write_text(
        f"/* Written by tests/references/tokenizer.py from tokenizers {tokenizers.__version__}."
        " Only for unicode.c. */\n#include <stdint.h>\n\n// clang-format off\n\n"
        "/* A run lasts until the next one starts. */\n"
        + c_table("int32_t first; uint8_t classes;", "CLASS_RUNS", classes)
        + "\n/* Every step-th character from first to last is lowered by adding shift. */\n"
        + c_table("int32_t first, last, step, shift;", "LOWER_RUNS", lower)
    )


if __name__ == "__main__":
    write_tables()
