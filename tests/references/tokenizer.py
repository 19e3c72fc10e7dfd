"""Records what Transformers' tokenizers do.

Writes the character classes, categories and case mappings of the tokenizers package into two
headers of src/text, and tests/fixtures/text, small tokenizers with AutoTokenizer's ids.
"""

import hashlib
import json
import tempfile
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import tokenizers
from tokenizer_charsmap import charsmap
from tokenizers import AddedToken, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures/text"
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

# As in src/text/common/unicode.h.
CONTROL, SPACE, PUNCTUATION, ACCENT, IDEOGRAPH, WORD, NORMALIZES = (1 << bit for bit in range(7))
COMPATIBLE, NUMBER, JOINS_PREVIOUS, JOINS_NEXT, JOINS_NONE = (1 << bit for bit in range(7, 12))
MARK = 1 << 12
CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co Cn"
)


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
    decompose_fully = normalizers.NFKD().normalize_str
    strip_marks = normalizers.StripAccents().normalize_str
    split_digits = pre_tokenizers.Digits().pre_tokenize_str
    # A grapheme of under six bytes that starts with a rule's character is replaced as a whole.
    replace = normalizers.Precompiled(charsmap({"a": "X", "\u0340": "Y"})).normalize_str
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
            + COMPATIBLE * (decompose_fully(each) != decompose(each))
            + NUMBER * (len(split_digits(f"1{each}")) == 1)
            + MARK * (strip_marks(each) == "")
            + JOINS_PREVIOUS * (replace(f"a{each}") == "X")
            + JOINS_NEXT * (not replace(f"{each}a\u0301\u0301").endswith("X"))
            + JOINS_NONE * replace(f"{each}\u0340\u0301").endswith("Y")
        )
        if not runs or runs[-1][1] != classes:
            runs.append((ord(each), classes))
    return [*runs, (0x110000, 0)]


def category_runs() -> list[tuple[int, int]]:
    """(first code point, category) wherever it changes, as the regular expressions see it."""
    everything = "".join(CHARACTERS)
    found = dict.fromkeys(range(0xD800, 0xE000), CATEGORIES.split().index("Cs"))
    for index, name in enumerate(CATEGORIES.split()):
        keep = normalizers.Replace(tokenizers.Regex(rf"\P{{{name}}}+"), "")
        found |= dict.fromkeys(map(ord, keep.normalize_str(everything)), index)
    starts = (code for code in range(0x110000) if found[code] != found.get(code - 1))
    return [*((code, found[code]) for code in starts), (0x110000, 0)]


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


def c_heading(user: str) -> str:
    return (
        f"/* Written by tests/references/tokenizer.py from tokenizers {tokenizers.__version__}."
        f" Only for {user}. */\n#include <stdint.h>\n\n// clang-format off\n\n"
        "/* A run lasts until the next one starts. */\n"
    )


def write_tables() -> None:
    categories = (f"{{{first:#x},{index}}}," for first, index in category_runs())
    names = textwrap.fill(" ".join(f'"{name}",' for name in CATEGORIES.split()), 100)
    (ROOT / "src/text/pipeline/category_table.h").write_text(
        c_heading("pattern.c")
        + c_table("int32_t first; uint8_t category;", "CATEGORY_RUNS", categories)
        + f"\nstatic const char *const CATEGORY_NAMES[] = {{\n{names}\n}};\n"
    )
    classes = (f"{{{first:#x},{bits}}}," for first, bits in class_runs())
    lower = (f"{{{a:#x},{b:#x},{step},{shift}}}," for a, b, step, shift in lower_runs())
    (ROOT / "src/text/common/unicode_tables.h").write_text(
        c_heading("unicode.c")
        + c_table("int32_t first; uint16_t classes;", "CLASS_RUNS", classes)
        + "\n/* Every step-th character from first to last is lowered by adding shift. */\n"
        + c_table("int32_t first, last, step, shift;", "LOWER_RUNS", lower)
    )


VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<unk>", "<s>", "</s>"),
    *("the", "The", "un", "##aff", "##able", "##a", "@@ble", "@@a", "riga", "Riga", "Rīga"),
    *("rīga", "łodz", "Łódź", "hue", "Huế", "izmir", "İzmir", "i\u0307zmir", "οδοσ", "mask"),
    *(
        "中",
        "文",
        "##文",
        "\u8c48",
        "한",
        "\u1112",
        "##\u1161",
        "##\u11ab",
        "か",
        "が",
        "ａｂ",
        "##①",
    ),
    *("a", "b", "x", "##b", "##x", "##\U0001d165", "##\U0001d16d", *"[]<>#.,'$—"),
]
IDS = {token: index for index, token in enumerate(VOCABULARY)}
TEXTS = [
    "",
    " \u200b\ufffd\0 ",
    "The unaffable, unable unaffz. a'b $a—b ##a",
    "Rīga Łódź Huế İzmir ΟΔΟΣ",
    unicodedata.normalize("NFD", "Rīga Łódź Huế İzmir"),
    "a中文b \uf900 한 \u1112\u1161\u11ab が か\u3099 ＡＢ①",
    "a\tb\r\na\x0bb a\x85b a\xa0b a\u2028b a\xadb a\ue000b a\0b",
    # A mark and a punctuation sign that are newer than the package's tables.
    "a\u1ac0 a\u2e4fb",
    "a\U0001d16d\u0301\U0001d165 a\U0001d16d\u034f\U0001d165",
    "a" * 100 + " " + "a" * 101,
    "a[MASK]b [mask] [CLS][SEP] [MA\u200bSK] <s><unk> [PAD]",
    "<x> <X> a<x>b <x>b <y> <Y> <x><y> <z>",
    "Néw  York néw york NEW YORK xnew york",
    "xx axx xxa xx_ xx. éxx a  <x>  b",
]
FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def token(content: str, *flags: str, **more: object) -> dict[str, object]:
    return {"content": content, **{flag: flag in flags for flag in FLAGS}, **more}


def description(**changes: object) -> dict[str, Any]:
    """A cased tokenizer.json."""
    tokenizer = tokenizers.Tokenizer(models.WordPiece(IDS, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> [CLS] $A </s>",
        special_tokens=[(each, IDS[each]) for each in ("<s>", "[CLS]", "</s>")],
    )
    tokenizer.add_special_tokens(["[UNK]", "[CLS]", "<y>"])
    return {**json.loads(tokenizer.to_str()), **changes}


def folders() -> dict[str, dict[str, object]]:
    """Each case's files. A string is a file's text, anything else its JSON."""
    lines = "\n".join(VOCABULARY) + "\n"
    bert = {"config.json": {"model_type": "bert"}}
    old = {**bert, "vocab.txt": lines}
    plain = {"tokenizer_class": "PreTrainedTokenizerFast"}
    end = len(VOCABULARY)
    decoder = {
        end + 9: token("xx", "single_word"),
        end: token("<x>", "lstrip", "rstrip"),
        end + 1: token("<x>b"),
        end + 2: token("new york", "normalized"),
        end + 3: token(" b"),
        4: token("[MASK]", "normalized", "special"),
    }
    legacy = {
        "special_tokens_map.json": {
            "cls_token": "<s>",
            "sep_token": {"content": "</s>", "lstrip": True},
            "unk_token": "<unk>",
            "additional_special_tokens": ["<z>", "<y>"],
        },
        "added_tokens.json": {"<y>": end + 1, "<x>": end, "Néw York": end + 5},
    }
    model = description()["model"]
    untyped = {key: value for key, value in model.items() if key != "type"}
    unclean = {**description()["normalizer"], "clean_text": False, "strip_accents": True}

    def configured(files: Mapping[str, object], **settings: object) -> dict[str, object]:
        return {**files, "tokenizer_config.json": settings}

    return {
        "vocabulary alone": {**old},
        "line ends and repeats": {**bert, "vocab.txt": lines.replace("\n", " \r\n") + "\r\na"},
        "cased": configured(old, do_lower_case=False, max_len=48),
        "cased without accents": configured(old, do_lower_case=False, strip_accents=True),
        "uncased with accents": configured(
            old, strip_accents=False, tokenize_chinese_chars=False, model_max_length=int(1e30)
        ),
        "older token files": {**old, **legacy},
        "decoder over older files": configured({**old, **legacy}, added_tokens_decoder=decoder),
        "split special tokens": configured(
            old, added_tokens_decoder=decoder, split_special_tokens=True
        ),
        "named tokens": configured(
            old,
            mask_token=None,
            image_token="<y>",
            bos_token=token("<x>", "normalized", **{"__type": "AddedToken"}),
            extra_special_tokens={"sound_token": "<z>"},
        ),
        "class over description": {
            "config.json": {"model_type": "distilbert"},
            "tokenizer.json": description(model=untyped),
        },
        "description alone": {"tokenizer.json": description()},
        "plain class": configured(
            {
                **bert,
                "tokenizer.json": description(
                    normalizer=unclean,
                    post_processor=None,
                    model={
                        **model,
                        "continuing_subword_prefix": "@@",
                        "max_input_chars_per_word": 6,
                    },
                ),
            },
            **plain,
            mask_token="[MASK]",
        ),
        "no normalizer": configured({"tokenizer.json": description(normalizer=None)}, **plain),
    }


def load(files: Mapping[str, str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode())
        return AutoTokenizer.from_pretrained(folder)


def facts(
    name: str, files: Mapping[str, str], peer: Any, backend: Any, starts: set[int]
) -> dict[str, Any]:
    """What a case holds beside its ids. `starts` are the vocabulary's ids that start a word."""
    vocabulary = backend.get_vocab()
    pair = backend.encode("a", "the b")
    # DistilBERT has no token types, and ignores those that AutoTokenizer gives it.
    distilled = "distilbert" in files.get("config.json", "")
    typed = "token_type_ids" in peer.model_input_names and not distilled
    return {
        "name": name,
        "files": files,
        "size": max(vocabulary.values()) + 1,
        "max_length": peer.model_max_length if peer.model_max_length < 2**31 else 0,
        "mask": vocabulary.get(peer.special_tokens_map.get("mask_token"), -1),
        "pad": vocabulary.get(peer.special_tokens_map.get("pad_token"), -1),
        "pair": pair.ids,
        "types": [each * typed for each in pair.type_ids],
        "continuing": sorted(
            {*vocabulary.values()} - starts - {*backend.get_added_tokens_decoder()}
        ),
    }


def write_cases(name: str, texts: list[str], cases: list[dict[str, Any]]) -> None:
    rows = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (FIXTURES / name).write_text(f'{{"texts": {json.dumps(texts)}, "cases": [\n{rows}\n]}}\n')


def record(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files = {
        file: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for file, value in contents.items()
    }
    peer = load(files)
    backend = peer.backend_tokenizer
    prefix = backend.model.continuing_subword_prefix
    starts = {id for each, id in backend.get_vocab().items() if not each.startswith(prefix)}
    return {
        **facts(name, files, peer, backend, starts),
        "ids": peer(TEXTS)["input_ids"],
        "word_ids": peer([[text] for text in TEXTS], is_split_into_words=True)["input_ids"],
    }


def sweep(step: Callable[[str], bytes]) -> str:
    """The digest of what a step makes of every character, among marks and among letters."""
    digest = hashlib.sha256()
    for each in CHARACTERS:
        digest.update(step(f"a\U0001d16d{each}\U0001d165 a{each}a"))
    return digest.hexdigest()


def sweep_normalizer(**settings: bool) -> dict[str, object]:
    normalizer = normalizers.BertNormalizer(**settings)
    return {
        "normalizer": {"type": "BertNormalizer", **settings},
        "sha256": sweep(lambda text: normalizer.normalize_str(text).encode()),
    }


def sweep_pattern(expression: str) -> dict[str, object]:
    """The digest of the characters that match, in order."""
    keep = normalizers.Replace(tokenizers.Regex(f"(?!{expression})[\\s\\S]"), "")
    matching = keep.normalize_str("".join(CHARACTERS))
    return {"expression": expression, "sha256": hashlib.sha256(matching.encode()).hexdigest()}


def write_fixtures() -> None:
    cases = [record(name, files) for name, files in folders().items()]
    backend = load(cases[-1]["files"]).backend_tokenizer

    def encode(text: str) -> bytes:
        return bytes(backend.encode(text, add_special_tokens=False).ids)

    sweeps = {
        "normalizers": [
            sweep_normalizer(
                clean_text=on, handle_chinese_chars=on, strip_accents=on, lowercase=True
            )
            for on in (True, False)
        ],
        "patterns": [
            sweep_pattern(each) for each in (r"\p{L}", r"\p{N}|\s", r"[\p{Lu}\p{M}\p{P}]")
        ],
        "ids": {"files": cases[-1]["files"], "sha256": sweep(encode)},
    }
    write_cases("cases.json", TEXTS, cases)
    (FIXTURES / "sweeps.json").write_text(json.dumps(sweeps, indent=1) + "\n")


if __name__ == "__main__":
    write_tables()
    write_fixtures()
