"""Marian's tokenizer on real text, and its files in other forms, live against Transformers."""

import json
import shutil

import peer_generate
import pytest
import records
import sentencepiece
import torch
import transformers
from outputs import DEVICE, load_model, predict
from stored_cases import FIXTURES

MARIAN = FIXTURES / "marian"
SOURCES = json.loads((FIXTURES / "training/marian.json").read_bytes())["sources"]


def lines_of(path):
    return [line for line in path.read_text().split("\n") if line.strip()]


def test_ids_with_sentencepieces_own_normalization(packtrain, data, tmp_path):
    model = shutil.copytree(MARIAN, tmp_path / "model")
    lines = [line for path in sorted(data.glob("udhr/*.txt")) for line in lines_of(path)]
    pieces = set()
    for name, language in (("source", "en"), ("target", "de")):
        own = lines_of(data / f"multi30k/val.{language}")
        with (model / f"{name}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(own), model_writer=file, vocab_size=800, minloglevel=2
            )
        trained = sentencepiece.SentencePieceProcessor(str(model / f"{name}.spm"))
        pieces |= set(trained.id_to_piece(list(range(3, 800))))
        lines += own
    tokens = ["</s>", "<unk>", *sorted(pieces), "<pad>"]
    (model / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    config = json.loads((model / "config.json").read_bytes())
    config |= {"vocab_size": len(tokens), "max_position_embeddings": 4096}
    (model / "config.json").write_text(json.dumps(config))
    file = tmp_path / "lines.jsonl"
    records.write(file, [{"source": line, "target": line} for line in lines])
    flags = f"--model_name_or_path={model}", f"--train_file={file}", "--max_target_length=1024"
    printed = packtrain("inspect", "seq2seq", *flags).stdout
    rows = [json.loads(line) for line in printed.rstrip("\n").split("\n")]
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    expected = tokenizer(lines, text_target=lines, truncation=True, max_length=1024)
    for key in ("input_ids", "labels"):
        assert [row[key] for row in rows] == expected[key]


@pytest.mark.parametrize("form", ["pickle", "untied", "added token", "merged adapter"])
def test_other_forms_translate_the_same_after_training(form, packtrain, tmp_path):
    start, output = shutil.copytree(MARIAN, tmp_path / "start"), tmp_path / "output"
    flags = ["--max_steps=3", "--learning_rate=1e-3", "--generation_max_length=20"]
    if form in ("pickle", "untied"):
        weights = transformers.AutoModelForSeq2SeqLM.from_pretrained(start).state_dict()
        if form == "untied":
            weights["lm_head.weight"] = weights["lm_head.weight"] * 1.3
        torch.save(weights, start / "pytorch_model.bin")
        (start / "model.safetensors").unlink()
        old = json.loads((start / "config.json").read_bytes()) | {"num_beams": 4, "max_length": 99}
        (start / "config.json").write_text(json.dumps(old))
    elif form == "added token":
        tokenizer = transformers.AutoTokenizer.from_pretrained(start)
        tokenizer.add_tokens(["Oslo"])
        tokenizer.save_pretrained(start)
    else:
        flags += ["--use_peft", "--lora_target_modules=all-linear", "--merge_adapter"]
    folders = f"--model_name_or_path={start}", f"--output_dir={output}"
    file = f"--train_file={FIXTURES / 'training/train.seq2seq.jsonl'}"
    packtrain("seq2seq", *folders, file, DEVICE, *flags)
    model = load_model(transformers.AutoModelForSeq2SeqLM, output)
    assert (model.lm_head.weight is model.model.shared.weight) == (form != "untied")
    sources = [*SOURCES, "to Oslo in"]
    records.write(tmp_path / "test.jsonl", [{"source": source} for source in sources])
    rows = predict(packtrain, output, tmp_path / "test.jsonl", tmp_path / "predicted")
    tokenizer = transformers.AutoTokenizer.from_pretrained(output)
    assert [row["text"] for row in rows] == peer_generate.generate(model, tokenizer, sources).texts
