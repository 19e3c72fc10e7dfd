"""Heads and settings that no stored case has, and published weights, live against Transformers."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny_models
import tiny_t5
import torch
import training
import transformers
from outputs import DEVICE, load_model, predict
from safetensors.torch import load_file
from stored_cases import FIXTURES

CASES = {case.name: case for case in training.ALL_CASES}
# So high that the change of a weight keeps the digits of its gradient.
RATE = 1024
ONE_PLAIN_STEP = (
    *("--optim=sgd", f"--learning_rate={RATE}", "--max_steps=1", "--warmup_steps=0"),
    *("--weight_decay=0", "--max_grad_norm=0"),
)
ZERO_GRADIENT = ("self.key.bias", "k_lin.bias", "attn.k.bias")
VARIANTS = {
    **{name: (name, {}) for name in training.LIVE_ONLY},
    "modernbert, first token": ("modernbert-classify", {"classifier_pooling": "cls"}),
    "modernbert, untied, with biases": (
        "modernbert-mlm",
        dict.fromkeys(("norm_bias", "mlp_bias", "classifier_bias"), True)
        | {"tie_word_embeddings": False, "decoder_bias": False, "classifier_activation": "silu"}
        | {"layer_types": ["sliding_attention", "full_attention"]},
    ),
    "deberta, own projections, no buckets": (
        "deberta-mlm",
        {"share_att_key": False, "position_buckets": -1, "norm_rel_ebd": "none", "legacy": False}
        | {"pos_att_type": ["p2c"]},
    ),
    "deberta, absolute positions too": (
        "deberta-classify",
        {"position_biased_input": True, "type_vocab_size": 2}
        | {"max_relative_positions": -1, "pos_att_type": ["c2p"], "pooler_hidden_act": "tanh"},
    ),
}


def assert_near(ours, theirs, tolerance):
    errors = {
        name: ((ours[name] - value).norm() / value.norm()).item()
        for name, value in theirs.items()
        if not name.endswith(ZERO_GRADIENT)
    }
    print(f"at most {max(errors.values()):.1e} in {len(errors)} tensors")
    assert {name: error for name, error in errors.items() if not error < tolerance} == {}


def change_by(packtrain, case, start, output, *flags):
    folders = f"--model_name_or_path={start}", f"--output_dir={output}"
    files = f"--train_file={FIXTURES / case.train_file}"
    whole = "--validation_split_percentage=0"  # or mlm would hold out its first rows
    packtrain(case.task, *folders, files, whole, *case.flags, "--do_train", DEVICE, *flags)
    first, last = (load_file(each / "model.safetensors") for each in (start, output))
    return {name: value - first[name] for name, value in last.items()}


def by_name(tensors, prefix):
    return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}


def check_gradients(packtrain, case, start, zero=(), dtype=torch.float32):
    """Returns the trainer, which has not trained yet, and what it computed."""
    trainer = training.build_trainer(case, start)
    trainer.model.to(dtype)
    before = training.before_training(trainer)
    change = change_by(packtrain, case, start, start.parent / "step", *ONE_PLAIN_STEP)
    gradients = {name: value / -RATE for name, value in change.items()}
    for name in [name for name in gradients if name.endswith(zero)]:
        assert max(before.pop(f"gradient/{name}").norm(), gradients[name].norm()) < 1e-6
    assert_near(gradients, by_name(before, "gradient/"), 1e-4)
    return trainer, before


def check_training(packtrain, case, start, zero=()):
    trainer, before = check_gradients(packtrain, case, start, zero)
    first, output = load_file(start / "model.safetensors"), start.parent / "trained"
    final = by_name(training.updates(trainer, before), "final/")
    expected = {name: value - first[name] for name, value in final.items()}
    assert_near(change_by(packtrain, case, start, output), expected, 1e-3)
    load_model(type(trainer.model), output)
    return output


@pytest.mark.parametrize("name", VARIANTS)
def test_an_encoder_learns_the_same(name, packtrain, tmp_path):
    case, overrides = CASES[VARIANTS[name][0]], VARIANTS[name][1]
    start = shutil.copytree(FIXTURES / case.family, tmp_path / "start")
    config = transformers.AutoConfig.from_pretrained(start)
    config = type(config).from_dict(config.to_dict() | case.config | overrides)
    model = getattr(transformers, config.architectures[0])(config)
    tiny_models.randomize(model, tiny_models.WEIGHTS, seed=1)
    model.save_pretrained(start)
    # Without p2c, these shift all of a query's scores alike.
    zero = ("key_proj.bias", "deberta.encoder.LayerNorm.bias")
    check_training(packtrain, case, start, zero if overrides.get("pos_att_type") == ["c2p"] else ())


def test_byt5_learns_and_generates_the_same(packtrain, tmp_path):
    """As in the real one, the encoder is deeper than the decoder."""
    start, tokenizer = tmp_path / "start", transformers.ByT5Tokenizer()
    config = transformers.AutoConfig.for_model(**tiny_t5.FAMILIES["flan-t5"], vocab_size=384)
    model = transformers.T5ForConditionalGeneration(config)
    model.lm_head.weight = torch.nn.Parameter(torch.empty_like(model.shared.weight))
    tiny_models.randomize(model, tiny_t5.WEIGHTS, seed=1)
    model.save_pretrained(start)
    tokenizer.save_pretrained(start)
    output = check_training(packtrain, CASES["flan-t5"], start)

    sources, file = ["Straße ☃", "the dog runs </s>", "a"], tmp_path / "sources.jsonl"
    file.write_text("".join(json.dumps({"source": text}) + "\n" for text in sources))
    rows = predict(packtrain, output, file, tmp_path / "texts", "--generation_max_length=24")
    saved = transformers.AutoTokenizer.from_pretrained(output)
    batch = saved(sources, padding=True, return_tensors="pt")
    assert batch.input_ids.tolist() == tokenizer(sources, padding=True).input_ids
    ids = load_model(type(model), output).generate(**batch, max_length=24)
    expected = [text.strip() for text in saved.batch_decode(ids, skip_special_tokens=True)]
    assert [row["text"] for row in rows] == expected and any(expected)


@pytest.mark.parametrize(
    "name", ["answerdotai/ModernBERT-base", "sentence-transformers/all-mpnet-base-v2"]
)
def test_published_weights_give_the_same_logits_and_gradients(name, packtrain, tmp_path):
    """The long text passes ModernBERT's window and MPNet's last bucket."""
    lines = (FIXTURES / "training/train.txt").read_text().splitlines()
    texts, labels = [*lines[1:4], " ".join(lines[4:21])], ("a", "b", "c")
    file, start = tmp_path / "rows.jsonl", tmp_path / "start"
    rows = ({"sentence": text, "label": labels[i % 3]} for i, text in enumerate(texts))
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    assert 140 < len(tokenizer(texts[-1]).input_ids) < 256
    tokenizer.save_pretrained(start)
    config = transformers.AutoConfig.from_pretrained(name, **tiny_models.label_config(labels))
    config.update({key: 0.0 for key in config.to_dict() if "dropout" in key})
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_pretrained(
        name, config=config, dtype=torch.float32
    ).save_pretrained(start)

    flags = [*training.RECIPE, "--max_seq_length=256"]
    case = replace(CASES["bert-classify"], flags=flags, train_file=file, validation_file=file)
    # In so many layers, PyTorch's own rounding in f32 would use up much of the tolerance.
    logits = check_gradients(packtrain, case, start, dtype=torch.float64)[1]["logits"].detach()
    predicted = predict(packtrain, start, file, tmp_path / "predicted", flags[-1])
    ours = torch.tensor(np.log([[row["scores"][key] for key in labels] for row in predicted]))
    centred = (each - each.mean(dim=1, keepdim=True) for each in (ours, logits))
    assert_near(*({"logits": each} for each in centred), 1e-4)


@pytest.mark.parametrize("family", ["bert", "deberta"])
def test_mean_pooling_is_ours_alone(family, packtrain, tmp_path):
    """Transformers must refuse the classifier, and its body and head must give our scores."""
    case, output = CASES[f"{family}-classify"], tmp_path / "output"
    start = case.assemble(tmp_path / "start")
    change_by(packtrain, case, start, output, "--pooling=mean")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(start)
    for loader in (transformers.AutoModelForSequenceClassification, type(model)):
        with pytest.raises(RuntimeError, match="mismatch"):
            loader.from_pretrained(output)

    weights = load_file(output / "model.safetensors")
    model.load_state_dict(weights | {"classifier.bias": weights["classifier.bias"].flatten()})
    body = transformers.AutoModel.from_pretrained(output)
    tokenizer = transformers.AutoTokenizer.from_pretrained(output)
    texts, file = ["Oslo .", "The sign said rain in Port Selby ."], tmp_path / "texts.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    rows = predict(packtrain, output, file, tmp_path / "predicted", "--text_column_name=text")
    for text, row in zip(texts, rows, strict=True):
        states = body(**tokenizer(text, return_tensors="pt")).last_hidden_state
        pooler = model.pooler if family == "deberta" else body.pooler
        scores = model.classifier(pooler(states.mean(dim=1, keepdim=True)))[0].softmax(dim=0)
        expected = {model.config.id2label[i]: score for i, score in enumerate(scores.tolist())}
        assert row["scores"] == pytest.approx(expected, rel=1e-4)
