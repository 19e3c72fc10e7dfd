"""Trains tokenizers with the steps, special tokens and class of well-known models."""

import json
from collections.abc import Sequence
from typing import Any

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
Files = dict[str, object]


def files_of(tokenizer: Any, model_type: str, **settings: object) -> Files:
    return {
        "config.json": {"model_type": model_type},
        "tokenizer.json": json.loads(tokenizer.to_str()),
        "tokenizer_config.json": settings,
    }


def template(tokenizer: Any, single: str, pair: str) -> Any:
    specials = [each for each in dict.fromkeys(single.split()) if each != "$A"]
    ids = [(each, tokenizer.token_to_id(each)) for each in specials]
    return processors.TemplateProcessing(single=single, pair=pair, special_tokens=ids)


def byte_level(lines: Sequence[str], size: int, *before: Any, splits: bool, lacks: str = "") -> Any:
    tokenizer = Tokenizer(models.BPE())
    last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=splits)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*before, last]) if before else last
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = sorted(set(pre_tokenizers.ByteLevel.alphabet()) - set(lacks))
    trainer = trainers.BpeTrainer(
        vocab_size=256 + size, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def modernbert(lines: Sequence[str], size: int) -> Files:
    tokenizer = byte_level(lines, size, splits=True)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens([" " * count for count in (4, 3, 2)])
    tokenizer.add_special_tokens(["[CLS]", "[SEP]", AddedToken("[MASK]", lstrip=True)])
    tokenizer.post_processor = template(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]")
    return files_of(
        tokenizer, "modernbert", tokenizer_class="PreTrainedTokenizerFast", mask_token="[MASK]"
    )


def smollm2(lines: Sequence[str], size: int) -> Files:
    """Its class drops the first step, and it has no token for the bytes 1 and 4."""
    digits = pre_tokenizers.Digits(individual_digits=True)
    tokenizer = byte_level(lines, size, digits, splits=True, lacks="\u0101\u0104")
    tokenizer.add_special_tokens(["<|endoftext|>", "<s>"])
    return files_of(tokenizer, "llama", tokenizer_class="GPT2Tokenizer", pad_token="<s>")


def llama3(lines: Sequence[str], size: int) -> Files:
    split = pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", r"\p{N}{1,3}")), "isolated")
    tokenizer = byte_level(lines, size, split, splits=False)
    tokenizer.model.ignore_merges = True
    tokenizer.add_special_tokens(["<s>", "<|end_of_text|>"])
    tokenizer.post_processor = processors.Sequence(
        [
            processors.ByteLevel(trim_offsets=False),
            template(tokenizer, "<s> $A", "<s> $A <s>:1 $B:1"),
        ]
    )
    # As in the real one, some tokens are out of the merges' reach.
    description = json.loads(tokenizer.to_str())
    del description["model"]["merges"][::5]
    files = files_of(tokenizer, "llama", tokenizer_class="PreTrainedTokenizerFast", bos_token="<s>")
    return {**files, "tokenizer.json": description}


def qwen(lines: Sequence[str], size: int) -> Files:
    split = pre_tokenizers.Split(Regex(WORDS.replace("DIGITS", r"\p{N}")), "isolated")
    tokenizer = byte_level(lines, size, split, splits=False)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
    tokenizer.add_special_tokens(["<|endoftext|>", "<s>"])
    tokenizer.add_tokens([AddedToken("<x>", normalized=False)])
    return files_of(tokenizer, "qwen3", tokenizer_class="Qwen2Tokenizer", unk_token=None)


def byte_fallback(lines: Sequence[str], size: int, specials: list[str]) -> Any:
    """BPE over characters. It has too few of them, so that rare ones fall back on bytes."""
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=size, limit_alphabet=size // 3, special_tokens=specials, show_progress=False
    )
    trained.train_from_iterator(lines, trainer)
    model = json.loads(trained.to_str())["model"]
    ids = {each: id for id, each in enumerate([*model["vocab"], *BYTE_TOKENS])}
    merges = [tuple(each) for each in model["merges"]]
    tokenizer = Tokenizer(
        models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.add_special_tokens(specials)
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    return tokenizer


def gemma(lines: Sequence[str], size: int) -> Files:
    tokenizer = byte_fallback(lines, size, ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"])
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    tokenizer.add_tokens([AddedToken(each, normalized=False) for each in ("\n\n", "▁▁")])
    tokenizer.post_processor = template(tokenizer, "<bos> $A", "<bos> $A <bos>:1 $B:1")
    return files_of(tokenizer, "gemma3_text", tokenizer_class="GemmaTokenizer", add_bos_token=True)


def llama2(lines: Sequence[str], size: int) -> Files:
    tokenizer = byte_fallback(lines, size, ["<unk>", "<s>", "</s>"])
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    tokenizer.post_processor = template(tokenizer, "<s> $A", "<s> $A <s>:1 $B:1")
    return files_of(tokenizer, "llama", tokenizer_class="LlamaTokenizerFast", legacy=False)


def deberta(lines: Sequence[str], size: int, table: bytes) -> Files:
    """The file asks for byte fallback, and the class turns it off."""
    trained = Tokenizer(models.Unigram())
    trained.normalizer = normalizers.Precompiled(table)
    trained.pre_tokenizer = pre_tokenizers.Metaspace()
    trained.train_from_iterator(
        lines, trainers.UnigramTrainer(vocab_size=size, show_progress=False)
    )
    specials = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    pieces = [tuple(each) for each in json.loads(trained.to_str())["model"]["vocab"][1:]]
    vocabulary = [*((each, 0.0) for each in [*specials, *BYTE_TOKENS]), *pieces]
    tokenizer = Tokenizer(models.Unigram(vocabulary, 3, True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Strip(), trained.normalizer, normalizers.Replace(Regex(" {2,}"), " ")]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace()])
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens([*specials, "[MASK]"])
    tokenizer.post_processor = template(tokenizer, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
    return files_of(tokenizer, "deberta-v2", do_lower_case=False, vocab_type="spm")
