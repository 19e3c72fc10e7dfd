"""The tiny random model of each family, with a token head, and random heads for other tasks."""

import io
import json
import re
import string
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import conll
import sentencepiece
import tokenizer_styles as styles
import tokenizers
import torch
import transformers
from safetensors.numpy import load_file
from sentencepiece import sentencepiece_model_pb2
from stored_cases import FIXTURES

POSITIONS = 64
COMMON_PIECES = 110
MERGES = 90
UNIGRAM_PIECES = 140
TAGS = ("O", "B-PER", "I-PER", "B-LOC", "I-LOC")  # unsorted: a trainer must keep this order
BERT_SPECIALS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
ROBERTA_SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
# XLM-R's own table takes 230 kB. This one has its format, and a few of its rules.
NORMALISATION = {"Ｏ": "O", "ﬁ": "fi", "e\u0301": "é", "\u00a0": " ", "\t": " ", "…": "..."}
# Pattern, mean and deviation; the first match counts.
WEIGHTS = (
    (r"(layer\.1\.output.*|^head\.)norm\.weight", 0.4, 0.1),  # so that gradient norms straddle 1
    (r"norm\.weight", 1.0, 0.1),
    (r"bias$|classifier", 0.0, 0.1),
    (r"query|key|q_lin|k_lin|attn\.[qk]\.|wqkv|relative", 0.0, 0.4),
    (r"", 0.0, 0.25),
)
HEAD_WEIGHTS = ((r"norm\.weight", 1.0, 0.1), (r"bias", 0.0, 0.1), (r"", 0.0, 0.4))


@dataclass(frozen=True)
class Family:
    config: dict[str, Any]
    build_tokenizer: Callable[[list[str]], Any]  # from sentences
    seed: int


def word_piece(
    tokenizer_class: Any,
    sentences: list[str],
    lower_case: bool,
    specials: tuple[str, ...] = BERT_SPECIALS,
) -> Any:
    """From single characters and the commonest three-letter chunks of the sentences."""
    text = " ".join(sentences).lower() if lower_case else " ".join(sentences)
    chunks = Counter(
        ("##" if start else "") + word[start : start + 3]
        for word in filter(str.isalpha, text.split())
        for start in range(0, len(word), 3)
    )
    pieces = [
        *specials,
        *sorted(filter(str.isascii, set(text) - {" "})),
        *("##" + character for character in string.ascii_lowercase + string.digits),
        *(chunk for chunk, _ in chunks.most_common(COMMON_PIECES)),
    ]
    return tokenizer_class(
        vocab={piece: index for index, piece in enumerate(dict.fromkeys(pieces))},
        do_lower_case=lower_case,
        model_max_length=POSITIONS,
    )


def byte_level(sentences: list[str]) -> Any:
    learner = tokenizers.ByteLevelBPETokenizer(add_prefix_space=True)
    learner.train_from_iterator(
        sentences,
        vocab_size=len(ROBERTA_SPECIALS) + 256 + MERGES,
        special_tokens=list(ROBERTA_SPECIALS),
        show_progress=False,
    )
    model = json.loads(learner.to_str())["model"]
    return transformers.RobertaTokenizer(
        vocab=model["vocab"] | {"<mask>": len(model["vocab"])},
        merges=list(map(tuple, model["merges"])),
        mask_token=tokenizers.AddedToken("<mask>", lstrip=True, special=True),
        model_max_length=POSITIONS,
    )


def modernbert_byte_level(sentences: list[str]) -> Any:
    """With a space before each word, which packtrain adds in ner and Transformers does not."""
    learner = tokenizers.ByteLevelBPETokenizer(add_prefix_space=True, unicode_normalizer="nfc")
    learner.train_from_iterator(
        sentences,
        vocab_size=len(BERT_SPECIALS) + 256 + MERGES,
        special_tokens=list(BERT_SPECIALS),
        show_progress=False,
    )
    backend = tokenizers.Tokenizer.from_str(learner.to_str())
    backend.post_processor = styles.template(backend, "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=POSITIONS,
        add_prefix_space=True,
        **{f"{token.strip('[]').lower()}_token": token for token in BERT_SPECIALS},
    )


def code_points(text: str) -> str:
    return " ".join(f"{ord(character):X}" for character in text)


def unigram(
    tokenizer_class: Any, sentences: list[str], specials: tuple[str, ...], mask: str = "<mask>"
) -> Any:
    written = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch, "rules.tsv")
        rows = ("\t".join(map(code_points, rule)) + "\n" for rule in NORMALISATION.items())
        rules.write_text("".join(rows))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=written,
            vocab_size=UNIGRAM_PIECES,
            normalization_rule_tsv=str(rules),
            num_threads=1,
            minloglevel=2,
        )
    model = sentencepiece_model_pb2.ModelProto.FromString(written.getvalue())
    learnt = [(piece.piece, piece.score) for piece in model.pieces if piece.type == piece.NORMAL]
    return tokenizer_class(
        vocab=[*((token, 0.0) for token in specials), *learnt, (mask, 0.0)],
        _spm_precompiled_charsmap=model.normalizer_spec.precompiled_charsmap,
        model_max_length=POSITIONS,
    )


BERT = {
    "model_type": "bert",
    "num_hidden_layers": 2,
    "hidden_size": 16,
    "num_attention_heads": 2,
    "intermediate_size": 24,
    "max_position_embeddings": POSITIONS,
    "hidden_act": "gelu",
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
    "classifier_dropout": 0.0,
}
DISTILBERT = {
    "model_type": "distilbert",
    "n_layers": 2,
    "dim": 16,
    "n_heads": 2,
    "hidden_dim": 24,
    "max_position_embeddings": POSITIONS,
    "activation": "gelu",
    "dropout": 0.0,
    "attention_dropout": 0.0,
    "qa_dropout": 0.0,
    "seq_classif_dropout": 0.0,
}
ROBERTA = BERT | {
    "model_type": "roberta",
    "max_position_embeddings": POSITIONS + 2,
    "type_vocab_size": 1,
    "layer_norm_eps": 1e-5,
}
ELECTRA = BERT | {"model_type": "electra", "embedding_size": 12}
MPNET = {key: value for key, value in BERT.items() if key != "classifier_dropout"} | {
    "model_type": "mpnet",
    "max_position_embeddings": POSITIONS + 2,
}
# Sentences are longer than the exact buckets, and than all of them.
DEBERTA = MPNET | {
    "model_type": "deberta-v2",
    "max_position_embeddings": POSITIONS,
    "max_relative_positions": 16,
    "position_buckets": 8,
    "relative_attention": True,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "pos_att_type": "p2c|c2p",
    "position_biased_input": False,
}
# A global layer, and a local one whose window is shorter than the sentences.
MODERNBERT = {
    "model_type": "modernbert",
    "num_hidden_layers": 2,
    "hidden_size": 16,
    "num_attention_heads": 2,
    "intermediate_size": 24,
    "max_position_embeddings": POSITIONS,
    "local_attention": 8,
    "classifier_pooling": "mean",
    "pad_token_id": 0,
    **dict.fromkeys(("bos_token_id", "cls_token_id"), 2),
    **dict.fromkeys(("eos_token_id", "sep_token_id"), 3),
}
CAMEMBERT_SPECIALS = ("<s>NOTUSED", "<pad>", "</s>NOTUSED", "<unk>", "<unk>NOTUSED", "<s>", "</s>")
DEBERTA_SPECIALS = ("[PAD]", "[CLS]", "[SEP]", "[UNK]")
MPNET_SPECIALS = (*ROBERTA_SPECIALS, "[UNK]", "<mask>")
FAMILIES = {
    "bert": Family(BERT, lambda text: word_piece(transformers.BertTokenizer, text, False), seed=7),
    "distilbert": Family(
        DISTILBERT, lambda text: word_piece(transformers.DistilBertTokenizer, text, True), seed=1
    ),
    "roberta": Family(ROBERTA, byte_level, seed=3),
    "xlm-roberta": Family(
        ROBERTA | {"model_type": "xlm-roberta"},
        lambda text: unigram(transformers.XLMRobertaTokenizer, text, ROBERTA_SPECIALS),
        seed=1,
    ),
    "electra": Family(
        ELECTRA, lambda text: word_piece(transformers.ElectraTokenizer, text, True), seed=1
    ),
    "camembert": Family(
        ROBERTA | {"model_type": "camembert"},
        lambda text: unigram(transformers.CamembertTokenizer, text, CAMEMBERT_SPECIALS),
        seed=1,
    ),
    "mpnet": Family(
        MPNET,
        lambda text: word_piece(transformers.MPNetTokenizer, text, True, MPNET_SPECIALS),
        seed=1,
    ),
    "deberta": Family(
        DEBERTA,
        lambda text: unigram(transformers.DebertaV2Tokenizer, text, DEBERTA_SPECIALS, "[MASK]"),
        seed=1,
    ),
    "modernbert": Family(MODERNBERT, modernbert_byte_level, seed=1),
}


def label_config(names: tuple[str, ...]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(names)),
        "label2id": {name: index for index, name in enumerate(names)},
    }


def randomize(model: Any, rules: tuple[tuple[str, float, float], ...], seed: int) -> None:
    """Fresh models have even attention, zero biases and unit norms, which would hide mistakes."""
    generator = torch.Generator().manual_seed(seed)
    for name, parameter in model.named_parameters():
        mean, deviation = next(rule[1:] for rule in rules if re.search(rule[0], name.lower()))
        parameter.data.normal_(mean, deviation, generator=generator)


def write_model(name: str) -> None:
    family = FAMILIES[name]
    sentences = conll.read(FIXTURES / "training/train.conll")
    tokenizer = family.build_tokenizer([" ".join(sentence.words) for sentence in sentences])
    config = transformers.AutoConfig.for_model(
        **family.config, vocab_size=len(tokenizer), **label_config(TAGS)
    )
    model = transformers.AutoModelForTokenClassification.from_config(config)
    randomize(model, WEIGHTS, family.seed)
    model.save_pretrained(FIXTURES / name)
    tokenizer.save_pretrained(FIXTURES / name)


def saved_weights(model: Any) -> dict[str, Any]:
    """Each parameter under its name in a checkpoint. XLM-R lists a tied one as the decoder's."""
    named = model.named_parameters(remove_duplicate=False)
    return {name: value for name, value in named if name not in model.all_tied_weights_keys}


def random_head(name: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """What the architecture in `overrides` saves beyond the family's body, as NumPy arrays."""
    stored = load_file(FIXTURES / name / "model.safetensors")
    body = {key for key in stored if not key.startswith("classifier.")}
    config = transformers.AutoConfig.from_pretrained(FIXTURES / name)
    config = type(config).from_dict(config.to_dict() | overrides)
    model = getattr(transformers, config.architectures[0])(config)
    randomize(model, HEAD_WEIGHTS, FAMILIES[name].seed if name in FAMILIES else 1)
    saved = saved_weights(model).items()
    return {key: value.detach().numpy() for key, value in saved if key not in body}
