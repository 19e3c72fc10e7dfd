"""Decoders' heads and settings that no stored case has, and published weights, live against
Transformers."""

import json
import shutil
from dataclasses import replace

import pytest
import tiny_decoders
import tiny_models
import torch
import training
import training_data
import transformers
from outputs import DEVICE, load_model, predict
from safetensors.torch import load_file
from stored_cases import FIXTURES
from test_families import (
    CASES,
    ONE_PLAIN_STEP,
    RATE,
    assert_near,
    change_by,
    check_gradients,
    check_training,
)

LINES = (FIXTURES / "training/train.txt").read_text().splitlines()
# The family, the task, and what replaces keys of config.json.
VARIANTS = {
    "qwen3": ("qwen3", "clm", {"attention_bias": True, "tie_word_embeddings": False}),
    "gemma3": ("gemma3", "clm", {"attn_logit_softcapping": 1.0}),
    "llama, biases": ("llama", "ner", {"attention_bias": True, "mlp_bias": True}),
    "qwen2, no bias in the head": ("qwen2", "ner", {"token_classification_bias": False}),
    "gemma2": ("gemma2", "classify", {"attn_logit_softcapping": None}),
    "gpt2, other scales": (
        "gpt2",
        "clm",
        {"scale_attn_weights": False, "scale_attn_by_inverse_layer_idx": True},
    ),
}


def random_model(family, config, folder):
    shutil.copytree(FIXTURES / family, folder)
    stored = transformers.AutoConfig.from_pretrained(folder)
    config = type(stored).from_dict(stored.to_dict() | config)
    model = getattr(transformers, config.architectures[0])(config)
    tiny_models.randomize(model, tiny_decoders.WEIGHTS, seed=1)
    model.save_pretrained(folder)
    return folder


def with_rows(case, file, rows, *flags):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return replace(case, flags=[*case.flags, *flags], train_file=file, validation_file=file)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_decoder_learns_the_same(name, packtrain, tmp_path):
    family, task, config = VARIANTS[name]
    if task == "classify":
        case = training.classify_case(family, task, training_data.CLASSES)
    else:
        labels = tiny_models.label_config(tiny_models.TAGS) if task == "ner" else {}
        case = training.make_case(name, family, task, **labels)
    start = random_model(family, case.config | config, tmp_path / "start")
    if (family, task) == ("llama", "ner"):  # packtrain gives each word its space
        transformers.AutoTokenizer.from_pretrained(start, add_prefix_space=True).save_pretrained(
            start
        )
    output = check_training(packtrain, case, start)
    before, after = map(transformers.AutoConfig.from_pretrained, (start, output))
    assert after.architectures == before.architectures
    assert getattr(after, "rope_parameters", None) == getattr(before, "rope_parameters", None)


def test_long_rows_and_a_large_vocabulary(packtrain, tmp_path):
    """Attention goes in blocks, with a window and a cap, and the loss in chunks."""
    config = {"max_position_embeddings": 1024, "sliding_window": 200, "vocab_size": 70_000}
    start = random_model("gemma2", config, tmp_path / "start")
    rows = [{"prompt": LINES[1], "completion": " ".join(LINES[2:] * 2)}]
    flags = "--max_seq_length=1024", "--per_device_train_batch_size=1"
    case = with_rows(CASES["gemma2-clm"], tmp_path / "rows.jsonl", rows, *flags)
    assert len(check_gradients(packtrain, case, start)[1]["logits"]) > 2**26 / 70_000


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"])
def test_published_weights_give_the_same_gradients(name, packtrain, tmp_path):
    """Transformers runs in f64. In f32, its own gradients are up to 2e-4 from those."""
    start = tmp_path / "start"
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(start)
    config = transformers.AutoConfig.from_pretrained(name)
    config.update({key: 0.0 for key in config.to_dict() if key.endswith("pdrop")})
    loader = transformers.AutoModelForCausalLM
    loader.from_pretrained(name, config=config, dtype=torch.float32).save_pretrained(start)
    rows = [{"prompt": LINES[i], "completion": " " + LINES[i + 1]} for i in (1, 3)]
    case = with_rows(CASES["llama-clm"], tmp_path / "rows.jsonl", rows)
    change = change_by(packtrain, case, start, tmp_path / "step", *ONE_PLAIN_STEP)

    trainer = training.build_trainer(case, start)
    model, batch = trainer.model.double(), training.first_batch(trainer)
    labels = batch.pop("labels")  # the model's own loss would be in f32
    logits = model(**batch).logits
    torch.nn.functional.cross_entropy(logits[:, :-1].transpose(1, 2), labels[:, 1:]).backward()
    expected = {key: value.grad for key, value in model.named_parameters()}
    assert_near({key: value.div_(-RATE) for key, value in change.items()}, expected, 1e-4)


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_classifier_from_a_model_without_a_pad_token(pooling, packtrain, tmp_path):
    """Transformers gives our scores for a padded batch, or refuses the model."""
    case = training.classify_case("gpt2", "classify", training_data.CLASSES)
    output, file = tmp_path / "output", tmp_path / "texts.jsonl"
    folders = f"--model_name_or_path={FIXTURES / 'gpt2'}", f"--output_dir={output}"
    packtrain(
        "classify",
        *folders,
        *case.flags,
        case.file_flags()[0],
        "--do_train",
        f"--pooling={pooling}",
        "--learning_rate=0.03",
        DEVICE,
    )
    texts = ["Oslo<|endoftext|>", "The sign<|endoftext|> said rain in Port Selby .", "a"]
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = predict(packtrain, output, file, tmp_path / "predicted", "--text_column_name=text")
    batch = transformers.AutoTokenizer.from_pretrained(output)(
        texts, padding=True, return_tensors="pt"
    )
    loader = transformers.AutoModelForSequenceClassification
    if pooling == "mean":
        with pytest.raises(RuntimeError, match="mismatch"):
            loader.from_pretrained(output)
        model, mask = (
            transformers.AutoModel.from_pretrained(output),
            batch.attention_mask[..., None],
        )
        means = (model(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
        logits = means @ load_file(output / "model.safetensors")["score.weight"][:, 0].T
    else:
        model = load_model(loader, output)
        logits = model(**batch).logits
    for row, scores in zip(rows, logits.softmax(dim=1).tolist(), strict=True):
        expected = {model.config.id2label[i]: score for i, score in enumerate(scores)}
        assert row["scores"] == pytest.approx(expected, rel=1e-4)
