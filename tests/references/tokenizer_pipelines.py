"""Writes tests/fixtures/text/pipelines.json: small tokenizers that use every supported step, with
AutoTokenizer's ids, offsets and decoded texts."""

import json
import random
from collections.abc import Mapping, Sequence
from typing import Any

import tokenizer_styles as styles
from sentencepiece import sentencepiece_model_pb2
from tokenizer import facts, write_cases
from tokenizer_charsmap import charsmap
from tokenizer_subwords import load
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

LINES = [
    "The cat's in the garden, and the dogs aren't there.",
    "It's 1000 or 2024 metres to the other  station; they'll do not go.",
    "Ein schönes Café öffnet früh, und die Straße ist naß.\n\n",
    "北京 北京 かな 한국 한국 THE END!!!",
]
PARTS = [
    *("the", "The", "cat", "in", "a", "1", "2024", ".", ",", "!", "-", "_", "'s", "'LL", "n't"),
    *(" ", " ", " ", " ", "  ", "\t", "\n", "\r\n", "\xa0", "▁", "Ġ", "é", "e", "\u0301", "\u0323"),
    *(
        "İ",
        "ß",
        "Ａ",
        "½",
        "ﬁ",
        "Å",
        "北",
        "か\u3099",
        "\u1112\u1161\u11ab",
        "한",
        "😀",
        "\u0b95\u0bca",
    ),
    *("<s>", "<unk>", "<x>", "[MASK]", "a\x01", "\u0344"),
]
SEEDED = random.Random(0)
TEXTS = [
    *("", " ", *LINES[:2], "a  1 12345 [MASK] ☃☃<s>the <0x41>", " do not , it ' s"),
    *("".join(SEEDED.choices(PARTS, k=9)) for _ in range(24)),
]
TABLE = charsmap({"Ａ": "A", "ﬁ": "fi", "\t": " ", "\xa0": " ", "e\u0301": "é", "\x01": ""})


def decode(peer: Any, ids: Sequence[Sequence[int]], tidy: bool) -> Any:
    return [
        peer.decode(row, skip_special_tokens=True, clean_up_tokenization_spaces=tidy) for row in ids
    ]


def text_references(peer: Any, texts: Sequence[str]) -> dict[str, Any]:
    """Offsets are starts and ends in turn, in code points, without the special tokens around."""
    plain = peer(
        texts, add_special_tokens=False, return_offsets_mapping=True, return_attention_mask=False
    )
    return {
        "plain_ids": plain.input_ids,
        "offsets": [[at for span in row for at in span] for row in plain.offset_mapping],
        "decoded": decode(peer, plain.input_ids, False),
    }


def decoding_references(peer: Any, texts: Sequence[str], random_count: int) -> list[Any]:
    """Rows of ids with their plain and their tidy text. Random ids break characters apart."""
    seeded = random.Random(0)
    rows = peer(texts).input_ids
    pool = [id for row in rows for id in row]
    for index in range(random_count):
        rows.append(seeded.choices(pool if index % 2 else range(len(peer) + 4), k=index % 12))
    return [*zip(rows, decode(peer, rows, False), decode(peer, rows, True), strict=True)]


def with_steps(normalizer: Any, splitter: Any, decoder: Any, processor: Any = None) -> styles.Files:
    """Each character that it knows is a token, and "a" joins what follows, so every cut shows."""
    characters = sorted({*"".join([*PARTS, "fiÅ\u0308/⁄"])} - {"😀"})
    pieces = [*characters, *("a" + each for each in " .,1_"), "the", "..", "  ", "20", "24"]
    vocabulary = [("<unk>", 0.0), *((each, -1.0) for each in [*pieces, *styles.BYTE_TOKENS[128:]])]
    tokenizer = Tokenizer(models.Unigram(vocabulary, 0, True))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.decoder, tokenizer.post_processor = decoder, processor
    tokenizer.add_special_tokens(["<s>"])
    return styles.files_of(tokenizer, "unheard-of", tokenizer_class="UnheardOfTokenizer")


def step_folders() -> dict[str, styles.Files]:
    n, p, d = normalizers, pre_tokenizers, decoders
    trims = processors.ByteLevel(trim_offsets=True)
    return {
        "NFD": with_steps(n.NFD(), p.Whitespace(), None),
        "NFKC": with_steps(n.NFKC(), p.Punctuation("contiguous"), d.ByteFallback(), trims),
        "NFKD without accents": with_steps(
            n.Sequence([n.NFKD(), n.Sequence([n.StripAccents(), n.Lowercase()])]),
            p.Sequence([p.CharDelimiterSplit("_"), p.Digits()]),
            d.Sequence([d.Strip("a", 1, 0), d.Replace(Regex("[0-9]+"), "#")]),
        ),
        "prepending": with_steps(
            n.Sequence([n.Strip(), n.Prepend("_"), n.Replace(Regex(r"\s+|(?=!)"), "..")]),
            p.Split(Regex(r"[.,]|(?<=t)"), "merged_with_next"),
            d.Sequence([]),
        ),
        "first marks": with_steps(
            n.Strip(),
            p.Sequence([p.Split(",", "merged_with_previous"), p.Metaspace("_", "first")]),
            d.Metaspace("_", "first"),
        ),
        "inverted split": with_steps(
            n.BertNormalizer(),
            p.Split(Regex(r"\p{L}+|\d"), "removed", invert=True),
            d.WordPiece("a"),
        ),
    }


def deberta_model(description: Any) -> Any:
    model = sentencepiece_model_pb2.ModelProto()
    for id, (piece, score) in enumerate(description["model"]["vocab"]):
        kind = 3 if id < 3 else 2 if id == 3 else 6 if piece in styles.BYTE_TOKENS else 1
        model.pieces.add(piece=piece, score=score, type=kind)
    model.trainer_spec.unk_id = 3
    model.normalizer_spec.precompiled_charsmap = TABLE
    return model.SerializeToString()


def folders() -> dict[str, styles.Files]:
    deberta = styles.deberta(LINES, 80, TABLE)
    stored: Any = deberta["tokenizer.json"]
    qwen: Any = styles.qwen(LINES, 40)["tokenizer.json"]
    return {
        "ModernBERT": styles.modernbert(LINES, 40),
        "SmolLM2": styles.smollm2(LINES, 40),
        "Llama 3": styles.llama3(LINES, 40),
        "Llama 2": styles.llama2(LINES, 90),
        "Qwen": styles.qwen(LINES, 40),
        "Qwen's older files": {
            "config.json": {"model_type": "qwen2"},
            "vocab.json": qwen["model"]["vocab"],
            "merges.txt": "".join(" ".join(each) + "\n" for each in qwen["model"]["merges"]),
            "tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer"},
        },
        "Gemma": styles.gemma(LINES, 90),
        "DeBERTa": deberta,
        "DeBERTa with settings": {
            **deberta,
            "tokenizer.json": {**stored, "normalizer": None},
            "tokenizer_config.json": {
                "do_lower_case": True,
                "split_by_punct": True,
                "add_prefix_space": False,
            },
        },
        "DeBERTa's model": {
            "config.json": deberta["config.json"],
            "spm.model": deberta_model(stored),
        },
        "ELECTRA": {
            "config.json": {"model_type": "electra"},
            "vocab.txt": "\n".join(
                ["[UNK]", "the", "##the", *"ae1.,'s北", "##a", "##e", "do", "not"]
            ),
        },
        **step_folders(),
    }


def word_starts(backend: Any) -> set[int]:
    description = json.loads(backend.to_str())
    steps = json.dumps(description["pre_tokenizer"])
    vocabulary = backend.get_vocab()
    if isinstance(backend.model, models.WordPiece):
        return {id for each, id in vocabulary.items() if not each.startswith("##")}
    mark = "Ġ" if "ByteLevel" in steps else "_" if '"replacement": "_"' in steps else "▁"
    unknown = {id for each, id in vocabulary.items() if each == "<unk>"}
    return unknown | {id for each, id in vocabulary.items() if each.startswith(mark)}


def record(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files, _, peer = load(contents)
    backend = peer.backend_tokenizer
    result = {
        **facts(name, files, peer, backend, word_starts(backend)),
        "ids": peer(TEXTS).input_ids,
        **text_references(peer, TEXTS),
        "decodings": decoding_references(peer, TEXTS[:8], 24),
    }
    if isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel):
        backend.pre_tokenizer.add_prefix_space = True
    words = peer([[text] for text in TEXTS], is_split_into_words=True)
    return {**result, "word_ids": words.input_ids}


if __name__ == "__main__":
    write_cases("pipelines.json", TEXTS, [record(*each) for each in folders().items()])
