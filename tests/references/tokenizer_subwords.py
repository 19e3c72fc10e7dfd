"""Writes tests/fixtures/text/subwords.json: small BPE and Unigram tokenizers, and their ids.

The ids are those of the tokenizers package where there is a tokenizer.json, and otherwise those
of AutoTokenizer.
"""

import base64
import json
import random
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sentencepiece import sentencepiece_model_pb2
from tokenizer import facts, token, write_cases
from tokenizer_charsmap import charsmap
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]
PARTS = [
    *("a", "a", "b", "the", "The", "0", "0", "0", ".", "!", " ", " ", " ", "\t", "\n", "\r\n"),
    *("'", "'s", "'S", "'re", "'ll", "'d", "'t", "'m", "'ve", "\xa0", "\u3000", "\0", "▁", "é"),
    *("e", "\u0301", "Ａ", "①", "™", "\u200d", "\u200b", "中", "\u1112", "\u1161", "\u0600", "😀"),
    *("<mask>", "<s>", "<unk>", "<x>", "<y>"),
]
SEEDED = random.Random(0)
TEXTS = [
    *("", " ", "the theme  of\t\tthe  ", "a <mask> b<mask>", "it's 1000 o'clock", "a" * 701),
    *("ＡＢ① \u1112\u1161\u11ab か\u3099 e\u0301 e\u0301\u0301\u0301 \xa0\u0301", "0" * 7),
    "zzz zzzzz",
    *("".join(SEEDED.choices(PARTS, k=10)) for _ in range(40)),
]
MERGES = [
    *("Ġ t", "h e", "Ġt he", "a a", "aa a", "a b", "aa aa", "0 0", "Ġ a", "Ġ Ġ", "Ã ©", "' s"),
    *("' S", "r e", "' re", "l l", "' ll", "' d", "' t", "' m", "v e", "' ve", "Ġ '", "t he"),
    *("a 0", "0 .", ". !", "Ġ 0", "Ġ .", "č Ċ", "Ġ ĉ", "a Ġ", "a a"),
]
RULES = {
    **{"Ａ": "A", "①": "1", "™": "TM", "\xa0": " ", "\t": " ", "\r": " ", "\u200b": ""},
    **{"e\u0301": "é", "\u1112\u1161": "하", "か\u3099": "が", "\u0600": "b", "!": "0  0"},
}
PIECES = [
    *("▁", "▁a", "▁the", "the", "The", "a", "aa", "aaa", "b", "ab", "t", "h", "e", "é", "0", "00"),
    *("000", "▁0", "A", "1", "TM", "하", "が", "\u1112", "\u0301", "中", "'", "s", "▁▁", "a▁", "."),
    *("z", "zz"),
]


def bpe_ids(without: str = "") -> dict[str, int]:
    alphabet = sorted(set(pre_tokenizers.ByteLevel.alphabet()) - set(without))
    merged = dict.fromkeys(merge.replace(" ", "") for merge in MERGES)
    return {each: id for id, each in enumerate([*SPECIALS, *alphabet, *merged, "<mask>"])}


def bpe(prefix: bool = False, without: str = "", **settings: Any) -> dict[str, Any]:
    merges = [(left, right) for left, right in map(str.split, MERGES)]
    tokenizer = Tokenizer(models.BPE(bpe_ids(without), merges, **settings))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=prefix)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.add_special_tokens(SPECIALS)
    result: dict[str, Any] = json.loads(tokenizer.to_str())
    size = tokenizer.get_vocab_size()
    result["added_tokens"] += [
        token("<mask>", "lstrip", "normalized", "special", id=size - 1),
        token("<x>", "rstrip", id=size),
    ]
    return result


def sentencepiece(table: bytes) -> Any:
    model = sentencepiece_model_pb2.ModelProto()
    for piece, kind in (("<unk>", 2), ("<s>", 3), ("</s>", 3), ("<y>", 3)):
        model.pieces.add(piece=piece, type=kind)
    # With this seed, the last bit of a score decides how a run of "z" is split.
    scores = random.Random(32)
    for piece in PIECES:
        model.pieces.add(piece=piece, score=scores.uniform(-15, -9))
    model.trainer_spec.model_type = 1
    model.normalizer_spec.precompiled_charsmap = table
    return model


def unigram(steps: list[Any], splitter: Any) -> dict[str, Any]:
    pieces = [(each.piece, each.score) for each in sentencepiece(b"").pieces[3:]]
    vocabulary = [*((each, 0.0) for each in SPECIALS), *pieces, ("<mask>", 0.0)]
    tokenizer = Tokenizer(models.Unigram(vocabulary, 3, False))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = splitter
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    tokenizer.add_special_tokens([*SPECIALS, "<mask>"])
    tokenizer.add_tokens(["Ａb"])
    result: dict[str, Any] = json.loads(tokenizer.to_str())
    return result


def folders() -> dict[str, dict[str, object]]:
    """Each case's files: bytes, text or JSON."""
    roberta = {"config.json": {"model_type": "roberta"}}
    xlmr = {"config.json": {"model_type": "xlm-roberta"}}
    older = {
        **roberta,
        "vocab.json": bpe_ids(),
        "merges.txt": "\n".join(["#version: 0.2", *MERGES]),
    }
    untyped = bpe()
    del untyped["model"]["type"]
    untyped["model"]["merges"] = MERGES
    table = normalizers.Precompiled(charsmap(RULES))
    short = normalizers.Precompiled(charsmap({"!": "0  0", "\t": " "}))
    marks = pre_tokenizers.Metaspace
    words = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), marks()])

    def runs(content: str) -> Any:
        return normalizers.Replace(Regex(" {2,}"), content)

    def stored(description: object, **more: object) -> dict[str, object]:
        return {**more, "tokenizer.json": description}

    def model(table: bytes, **settings: object) -> dict[str, object]:
        file = sentencepiece(table).SerializeToString()
        return {**xlmr, "sentencepiece.bpe.model": file, "tokenizer_config.json": settings}

    return {
        "RoBERTa": stored(untyped, **roberta),
        "description over settings": {
            **stored(bpe(prefix=True), **roberta),
            "tokenizer_config.json": {"add_prefix_space": False},
            "added_tokens.json": {"<y>": 999},
        },
        "dropped bytes": stored(bpe(without="ä¸"), **roberta),
        "unknown bytes": stored(bpe(without="ä¸", unk_token="<unk>"), **roberta),
        "fused bytes": stored(bpe(without="ä¸", unk_token="<unk>", fuse_unk=True), **roberta),
        "older BPE files": {**older},
        "older BPE files with settings": {
            **older,
            "merges.txt": "\r\n".join(MERGES) + "\r\n",
            "tokenizer_config.json": {"add_prefix_space": True},
            "special_tokens_map.json": {"mask_token": token("<mask>", "lstrip")},
            "added_tokens.json": {"<x>": len(bpe_ids())},
        },
        "XLM-R": stored(unigram([table], words), **xlmr),
        "runs to spaces": stored(unigram([short, runs(" ")], marks()), **xlmr),
        "runs to marks": stored(
            unigram([short, normalizers.Strip(False, True), runs("▁")], marks()), **xlmr
        ),
        "no table": stored(
            unigram([normalizers.Strip(), runs("▁")], marks(prepend_scheme="never", split=False)),
            **xlmr,
        ),
        "SentencePiece model": model(charsmap(RULES)),
        "empty table": model(b"", add_prefix_space=False, model_max_length=64),
    }


def load(contents: Mapping[str, object]) -> tuple[dict[str, str], Any, Any]:
    """The files as texts (Base64 for a model), the reference, and AutoTokenizer."""
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, value in contents.items():
            if isinstance(value, bytes):
                files[name] = base64.b64encode(value).decode()
            else:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                files[name], value = text, text.encode()
            Path(folder, name).write_bytes(value)
        peer = AutoTokenizer.from_pretrained(folder)
    text = files.get("tokenizer.json") or peer.backend_tokenizer.to_str()
    return files, Tokenizer.from_str(text), peer


def record(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files, reference, peer = load(contents)
    ids = [reference.encode(text).ids for text in TEXTS]
    is_bpe = isinstance(reference.model, models.BPE)
    vocabulary = reference.get_vocab()
    starts = {vocabulary[each] for each in vocabulary if each.startswith("Ġ" if is_bpe else "▁")}
    result = facts(name, files, peer, reference, starts)
    if is_bpe:
        reference.pre_tokenizer.add_prefix_space = True
    words = [reference.encode([text], is_pretokenized=True).ids for text in TEXTS]
    return {**result, "ids": ids, "word_ids": words}


if __name__ == "__main__":
    write_cases("subwords.json", TEXTS, [record(*each) for each in folders().items()])
