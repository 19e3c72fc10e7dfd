"""Writes relatives.json and byt5.json into tests/fixtures/text: small tokenizers of MPNet,
CamemBERT, mT5 and ByT5, with AutoTokenizer's ids."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tokenizer_subwords as subwords
import tokenizer_t5 as t5
from tokenizer import facts, token, write_cases
from transformers import AutoTokenizer

TEXTS = [*subwords.TEXTS[:20], "The <mask> a<s>b</s> [UNK] <unk><pad>", "☃ <0xE2> ▁<extra_id_0>"]
BYTE_TEXTS = [
    *("", " ", "Straße ☃ 😀\x01\x7f\xa0\xad", "two  spaces\n\ta . b 's", "the</s>", "the </s> "),
    *("</s> a </s>b <pad> <unk>", "a <extra_id_0> b<extra_id_2><extra_id_124><extra_id_125>"),
]


def folders() -> dict[str, dict[str, object]]:
    words = ["<s>", "<pad>", "</s>", "<unk>", "[UNK]", "the", "a", "b", "##a", "##b", "<mask>"]
    camembert: dict[str, object] = {
        "config.json": {"model_type": "camembert"},
        "sentencepiece.bpe.model": subwords.sentencepiece(t5.TABLE).SerializeToString(),
    }
    multilingual = t5.model_file(t5.TABLE)
    for byte in "☃".encode():
        multilingual.pieces.add(piece=f"<0x{byte:02X}>", type=6)
    multilingual.pieces.add(piece="▁<extra_id_0>", type=4)
    return {
        "MPNet": {"config.json": {"model_type": "mpnet"}, "vocab.txt": "\n".join(words)},
        "CamemBERT's model": camembert,
        "CamemBERT": {
            "tokenizer.json": subwords.load(camembert)[1].to_str(),
            "tokenizer_config.json": {"tokenizer_class": "CamembertTokenizerFast"},
        },
        "mT5's model": {
            "config.json": {"model_type": "mt5"},
            "spiece.model": multilingual.SerializeToString(),
            "tokenizer_config.json": {"extra_ids": 0},
        },
    }


def record(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files, backend, peer = subwords.load(contents)
    vocabulary = backend.get_vocab().items()
    starts = {
        id
        for each, id in vocabulary
        if (not each.startswith("##") if name == "MPNet" else each.startswith("▁"))
    }
    return {
        **facts(name, files, peer, backend, starts),
        "ids": peer(TEXTS).input_ids,
        "word_ids": peer([[text] for text in TEXTS], is_split_into_words=True).input_ids,
    }


def byte_folders() -> dict[str, dict[str, object]]:
    named = {"tokenizer_class": "ByT5Tokenizer"}
    whole = {
        f"{name}_token": token(content, "normalized") | {"__type": "AddedToken"}
        for name, content in zip(("pad", "eos", "unk"), t5.SPECIALS, strict=True)
    }
    listed = {"extra_ids": 3, "additional_special_tokens": t5.sentinels(3)}
    return {
        "ByT5": {"config.json": {"model_type": "t5", **named}},
        "ByT5 with settings": {"tokenizer_config.json": named | whole | listed},
    }


def record_bytes(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files = {file: json.dumps(value) for file, value in contents.items()}
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text)
        peer = AutoTokenizer.from_pretrained(folder)
    ids = peer(BYTE_TEXTS).input_ids
    broken = [row[start::step] for row in ids for start, step in ((0, 1), (0, 2), (1, 3))]
    decodings = [
        [row, *(peer.decode(row, True, clean_up_tokenization_spaces=on) for on in (False, True))]
        for row in broken
    ]
    return {"name": name, "files": files, "size": len(peer), "ids": ids, "decodings": decodings}


if __name__ == "__main__":
    write_cases("relatives.json", TEXTS, [record(*each) for each in folders().items()])
    write_cases("byt5.json", BYTE_TEXTS, [record_bytes(*each) for each in byte_folders().items()])
