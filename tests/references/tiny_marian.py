"""The tiny Marian model, with two SentencePiece models that split the same words differently.

Like the tiny T5 it is taught to copy words, badly. Run alone, this writes
tests/fixtures/training/marian.json: AutoTokenizer's ids and the texts of several searches.
"""

import io
import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from sentencepiece import sentencepiece_model_pb2

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import conll
import generations
import tiny_models
import tiny_t5
from stored_cases import FIXTURES

FOLDER = FIXTURES / "marian"
CODES = (">>deu<<", ">>fra<<")
# The second rule must win over the first, which starts it.
RULES = {
    "\uff21": "A",
    "\uff21\u0308": "Ö",
    "\ufb01": "fi",
    "\t": " ",
    "\u200b": "",
    "e\u0301": "é",
}
CONFIG: dict[str, Any] = {
    "d_model": 16,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 20,
    "activation_function": "swish",
    "scale_embedding": True,
    "max_position_embeddings": 128,
    "dropout": 0.0,
}
WEIGHTS = ((r"norm\.weight", 1.0, 0.2), (r"", 0.0, 0.25))
TEXTS = (
    "Marta  sailed\tto Oslo ",
    "  >>deu<< not at the start",
    ">>deu<< Oslo",
    ">>fra<<Oslo >>deu<< two",
    ">>no such code<< in <<",
    ">> unclosed",
    "one</s>>>fra<< two <pad> <unk>three <s>",
    "\uff21\u0308 \uff21 \ufb01ve cafe\u0301 Ö",
    "a\u200b \u200b b \u200b",
    "☃☃ ж ☃ж Ω x",
    "sss lllll ooo .....",
    "no\u00a0break\u2003space",
)
MAX_LENGTH = 12


def sentences() -> list[str]:
    return [" ".join(each.words) for each in conll.read(FIXTURES / "training/train.conll")]


def train_pieces(lines: list[str], size: int, path: Path) -> list[str]:
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch) / "rules.tsv"
        spell = " ".join
        rules.write_text(
            "".join(
                f"{spell(f'{ord(c):X}' for c in old)}\t{spell(f'{ord(c):X}' for c in new)}\n"
                for old, new in RULES.items()
            )
        )
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            vocab_size=size,
            character_coverage=1.0,
            normalization_rule_tsv=str(rules),
            minloglevel=2,
        )
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    proto.normalizer_spec.ClearField("normalization_rule_tsv")  # a path
    path.write_bytes(proto.SerializeToString())
    return [piece.piece for piece in proto.pieces]


def write_tokenizer() -> Any:
    """As in the published models, the ids follow neither file, and some pieces have none."""
    FOLDER.mkdir(exist_ok=True)
    source = train_pieces([*sentences(), "Ω Ö é"], 110, FOLDER / "source.spm")
    target = train_pieces([*sentences()[::2], "ж ж"], 80, FOLDER / "target.spm")
    pieces = sorted({*source, *target} - {"</s>", "<unk>", "Ω"})
    tokens = ["</s>", "<unk>", *pieces, *CODES, "<pad>"]
    (FOLDER / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (FOLDER / "tokenizer_config.json").write_text('{"target_lang": "de", "source_lang": "en"}')
    return transformers.MarianTokenizer.from_pretrained(FOLDER)


def draw_texts(counts: list[int], generator: random.Random) -> list[str]:
    words = sorted({word for line in sentences() for word in line.split() if len(word) <= 3})
    return [tiny_t5.draw_text(words, count, generator) for count in counts]


def write_model(name: str) -> None:
    tokenizer = write_tokenizer()
    pad = tokenizer.pad_token_id
    config = transformers.AutoConfig.for_model(
        name, **CONFIG, vocab_size=len(tokenizer), pad_token_id=pad, decoder_start_token_id=pad
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    tiny_models.randomize(model, WEIGHTS, seed=1)
    for stack in (model.model.encoder, model.model.decoder):
        stack.embed_positions.weight.copy_(stack.embed_positions.create_weight())
    model.final_logits_bias.normal_(generator=torch.Generator().manual_seed(1))
    generator = random.Random(0)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for _ in range(200):
        texts = draw_texts([generator.randint(1, 6) for _ in range(16)], generator)
        batch = tokenizer(texts, text_target=texts, padding=True, return_tensors="pt")
        batch["labels"].masked_fill_(batch["labels"] == pad, -100)
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.final_logits_bias[0, pad] += 9  # so that its ban matters
    model.generation_config.update(
        bad_words_ids=[[pad]], num_beams=4, max_length=128, renormalize_logits=True
    )
    model.save_pretrained(FOLDER)


def searches(tokenizer: Any, texts: list[str]) -> dict[str, dict[str, Any]]:
    """Each is a change to the model's own generation_config.json."""
    first = [row[:2] for row in tokenizer(text_target=texts[:6])["input_ids"]]
    pad = tokenizer.pad_token_id
    return {
        "its own": {},
        "greedy": {"num_beams": 1},
        "6 beams": {"num_beams": 6},
        "not renormalised": {"renormalize_logits": False},
        "no forced end": {"forced_eos_token_id": None},
        "no bad words": {"bad_words_ids": None},
        "longer bad words": {"bad_words_ids": [[pad], [0], [pad, first[0][0]], *first[1:]]},
    }


def main() -> None:
    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(FOLDER)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(FOLDER)
    sources = draw_texts([*range(1, 9)] * 3, random.Random(1))
    batch = tokenizer(sources, padding=True, return_tensors="pt")
    found: dict[str, Any] = {}
    for name, change in searches(tokenizer, sources).items():
        ids, noisy = (
            each.generate(**batch, **change, max_length=MAX_LENGTH)
            for each in (model, generations.with_noise(model))
        )
        assert ids.equal(noisy), "a close call; change the seed"
        texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
        assert not found or texts != found["its own"]["texts"], f"{name} changes nothing"
        cut = int(ids[:, 1 : MAX_LENGTH - 1].ne(tokenizer.eos_token_id).all(dim=1).sum())
        found[name] = {"change": change, "texts": texts, "at_limit": cut}
    encoded = tokenizer(list(TEXTS), text_target=list(TEXTS))
    stored = {
        "texts": TEXTS,
        "input_ids": encoded["input_ids"],
        "labels": encoded["labels"],
        "sources": sources,
        "max_length": MAX_LENGTH,
        "searches": found,
    }
    (FIXTURES / "training/marian.json").write_text(json.dumps(stored, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
