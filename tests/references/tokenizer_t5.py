"""Writes small T5 tokenizers into tests/fixtures/text, with AutoTokenizer's ids and decodings.

t5.json has a case for each way to store one. The folder t5 is the tokenizer of the tiny T5 models,
and t5_tiny.json holds its references.
"""

import json
import random
import string
from collections.abc import Mapping
from typing import Any

from sentencepiece import sentencepiece_model_pb2
from tokenizer import FIXTURES, facts, token, write_cases
from tokenizer_charsmap import charsmap
from tokenizer_subwords import PIECES, load
from tokenizer_subwords import TEXTS as SUBWORD_TEXTS
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from transformers import AutoTokenizer, T5Tokenizer

SPECIALS = ["<pad>", "</s>", "<unk>"]
TABLE = charsmap({"\t": " ", "!": "0  0"})
TEXTS = [
    *SUBWORD_TEXTS[:20],
    *("the</s>", "the </s>", "</s> a</s>b <pad>", "a<extra_id_0>b <extra_id_2> the <extra_id_3>"),
    *("<x> a<y>b <z> a\tb", "a . b ' a 's", *("z" * count for count in range(3, 12))),
]

TINY_SENTINELS = 4
TINY_CHARACTERS = string.ascii_letters + string.digits + "äöüÄÖÜß.,:;!?'\"-()/%&"
TINY_WORDS = (
    "a A the The and is are in on of to with man woman dog cat house red small runs sees "
    "ein Ein eine der die das und ist mit auf Mann Frau Hund Katze Haus rot klein läuft sieht "
    "translate English German summarize one two three four five eins zwei drei vier fünf"
)
TINY_ENDINGS = "er en es ed ing ch sch st th ei ie re ve"
TINY_TEXTS = [
    *("", " ", TINY_CHARACTERS, " ".join(TINY_CHARACTERS), "the dog</s>", "the dog </s>"),
    "translate English to German: The small dog runs.",
    "Ein Mann läuft über die Straße, 25 Äpfel\xa0(rot)!",
    "The <extra_id_0> sees<extra_id_3>a <extra_id_4> 中文 cat",
    "is it ? yes ! I 'm , we 're , it 's , they 've , do n't , a ' b . ' ' .",
]


def t5_references(peer: Any, texts: list[str], random_count: int) -> dict[str, Any]:
    """The ids of the texts, and rows of ids with their plain and their tidy text."""
    ids = peer(texts)["input_ids"]
    seeded = random.Random(0)
    size = len(peer)
    # A model has more rows than its tokenizer has tokens.
    rare = [*range(8), *range(size - 8, size + 4)]
    drawn = [
        [seeded.choice(rare if seeded.random() < 0.3 else range(size)) for _ in range(index % 16)]
        for index in range(random_count)
    ]

    def decode(row: list[int], tidy: bool) -> Any:
        return peer.decode(row, skip_special_tokens=True, clean_up_tokenization_spaces=tidy)

    return {
        "ids": ids,
        "decodings": [[row, decode(row, False), decode(row, True)] for row in [*ids, *drawn]],
    }


def sentinels(count: int) -> list[str]:
    return [f"<extra_id_{index}>" for index in range(count)]


def model_file(table: bytes) -> Any:
    model = sentencepiece_model_pb2.ModelProto()
    for piece, kind in (("<pad>", 3), ("</s>", 3), ("<unk>", 2), ("<y>", 3)):
        model.pieces.add(piece=piece, type=kind)
    # With this seed, the last bit of a score decides how a run of "z" is split.
    scores = random.Random(32)
    for piece in PIECES:
        model.pieces.add(piece=piece, score=scores.uniform(-15, -9))
    model.trainer_spec.model_type = 1
    model.normalizer_spec.precompiled_charsmap = table
    return model


def description() -> dict[str, Any]:
    """With steps that T5Tokenizer ignores, and none of those that it adds."""
    pieces = [(each.piece, each.score) for each in model_file(b"").pieces]
    tokenizer = Tokenizer(models.Unigram(pieces + [(each, 0) for each in sentinels(3)[::-1]], 2))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Strip(), normalizers.Precompiled(TABLE), normalizers.Replace(Regex("a"), "b")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.add_tokens(["<x>", "a\tb"])
    result: dict[str, Any] = json.loads(tokenizer.to_str())
    return result


def folders() -> dict[str, dict[str, object]]:
    t5 = {"config.json": {"model_type": "t5"}}
    stored = {**t5, "tokenizer.json": description()}
    older = {**t5, "spiece.model": model_file(b"").SerializeToString()}
    decoder = {1: token("</s>", "lstrip", "rstrip", "special"), 99: token("<z>", "normalized")}

    def configured(files: Mapping[str, object], **settings: object) -> dict[str, object]:
        return {**files, "tokenizer_config.json": settings}

    return {
        "T5": configured(stored, extra_ids=3, legacy=False, add_prefix_space=False),
        "T5 with listed tokens": configured(
            {**stored, "tokenizer.json": {**description(), "normalizer": None}},
            tokenizer_class="T5TokenizerFast",
            additional_special_tokens=["<x>", *sentinels(1)],
            added_tokens_decoder=decoder,
            model_max_length=512,
        ),
        "T5's model alone": {**t5, "spiece.model": model_file(TABLE).SerializeToString()},
        "T5's model with listed tokens": configured(
            older, extra_ids=3, additional_special_tokens=sentinels(3), eos_token="<z>"
        ),
        "T5's model with an empty list": configured(
            older, extra_ids=3, additional_special_tokens=[]
        ),
        "T5's model with a map": configured(
            {**older, "special_tokens_map.json": {"additional_special_tokens": ["<x>"]}},
            extra_ids=1,
        ),
    }


def record(name: str, contents: Mapping[str, object]) -> dict[str, Any]:
    files, _, peer = load(contents)
    backend = peer.backend_tokenizer
    starts = {id for each, id in backend.get_vocab().items() if each.startswith("▁")}
    return {
        **facts(name, files, peer, backend, starts),
        **t5_references(peer, TEXTS, 24),
        "word_ids": peer([[text] for text in TEXTS], is_split_into_words=True)["input_ids"],
    }


def write_tiny() -> None:
    pieces = ["▁", *("▁" + word for word in TINY_WORDS.split()), *TINY_ENDINGS.split()]
    vocabulary = [
        *((each, 0.0) for each in SPECIALS),
        *((each, -4 - rank / 64) for rank, each in enumerate([*pieces, *TINY_CHARACTERS])),
        *((each, 0.0) for each in sentinels(TINY_SENTINELS)[::-1]),
    ]
    tokenizer = T5Tokenizer(vocabulary, extra_ids=TINY_SENTINELS)
    settings = {
        "tokenizer_class": "T5Tokenizer",
        "extra_ids": TINY_SENTINELS,
        "model_max_length": 512,
    }
    folder = FIXTURES / "t5"
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(tokenizer.backend_tokenizer.to_str() + "\n", "utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps(settings) + "\n")
    peer = AutoTokenizer.from_pretrained(folder)
    references = {"name": "tiny T5", "texts": TINY_TEXTS, **t5_references(peer, TINY_TEXTS, 64)}
    (FIXTURES / "t5_tiny.json").write_text(json.dumps(references, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write_tiny()
    write_cases("t5.json", TEXTS, [record(*each) for each in folders().items()])
