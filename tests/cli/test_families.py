"""What is particular to the newer families, and mean pooling. test_references.py compares their
heads with Transformers."""

import functools
import json

import numpy as np
import pytest
import stored_cases
from harness import FIXTURES, assert_same_change, parse_lines, read_json, read_weights
from samples import copy_model

CASES = stored_cases.load()
PAIRS = FIXTURES / "training/dev.jsonl"
TEXT = FIXTURES / "training/train.txt"


@pytest.mark.parametrize(
    ("family", "key", "value"),
    [
        ("deberta", "conv_kernel_size", 3),
        ("deberta", "embedding_size", 8),
        ("deberta", "attention_head_size", 4),
        ("deberta", "pooler_hidden_size", 8),
        ("deberta", "position_buckets", 30),
        ("deberta", "relative_attention", False),
        ("deberta", "share_att_key", "yes"),
        ("modernbert", "rope_scaling", {"type": "linear", "factor": 2}),
        ("modernbert", "rope_parameters", {"full_attention": {"rope_type": "yarn"}}),
        ("modernbert", "global_rope_theta", 0),
        ("modernbert", "layer_types", ["full_attention"]),
        ("modernbert", "layer_types", ["full_attention", "chunked_attention"]),
        ("modernbert", "local_attention", 1),
        ("modernbert", "num_attention_heads", 16),
        ("modernbert", "is_causal", True),
        ("modernbert", "classifier_pooling", "max"),
        ("mpnet", "pad_token_id", 0),
        ("mpnet", "relative_attention_num_buckets", 16),
    ],
)
def test_other_variants_are_refused(packtrain, tmp_path, family, key, value):
    model = copy_model(tmp_path / "model", FIXTURES / family, **{key: value})
    packtrain.refuses(
        "config.json", key, model_name_or_path=model, train_file=FIXTURES / CASES["bert"].train_file
    )


def test_modernbert_as_transformers_4_stored_it(packtrain, tmp_path):
    """The older keys, the tied table under the decoder's name, and a body without its root."""
    case = CASES["modernbert-mlm"]
    newer = case.assemble(tmp_path / "newer")
    weights = {name.removeprefix("model."): value for name, value in read_weights(newer).items()}
    weights["decoder.weight"] = weights.pop("embeddings.tok_embeddings.weight")
    keys = {"layer_types": None, "rope_parameters": None, "position_embedding_type": "sans_pos"}
    older = copy_model(tmp_path / "older", newer, weights, **keys, local_rope_theta=10_000)
    flags = *case.flags, *case.file_flags()
    run = packtrain.job("mlm", *flags, model_name_or_path=older, do_train=True, do_eval=False)
    assert_same_change(read_weights(newer), run.weights, case.stored("final/"))
    assert read_json(run.folder / "config.json")["global_rope_theta"] == 160_000


def test_modernbert_starts_from_a_cut_normal_distribution(packtrain):
    run = packtrain.job(
        "mlm",
        model_name_or_path=None,
        model_type="modernbert",
        tokenizer_name=FIXTURES / "modernbert",
        config_overrides="hidden_size=64,num_attention_heads=1,num_hidden_layers=1",
        train_file=TEXT,
        line_by_line=True,
        max_steps=1,
        learning_rate=0,
    )
    for name, deviation in (("Wi", 0.02), ("Wo", 0.02 / np.sqrt(2))):
        values = run.weights[f"model.layers.0.mlp.{name}.weight"] / deviation
        assert 1.99 < abs(values).max() <= 2.0001
        assert values.std() == pytest.approx(0.8796, rel=0.01)


def test_deberta_goes_past_its_positions_only_when_asked(packtrain, tmp_path, text):
    model = copy_model(tmp_path / "model", FIXTURES / "deberta")
    (model / "tokenizer_config.json").write_text("{}")  # as in v3, it sets no limit
    file = text("rain " * 200)

    def length(**settings):
        settings |= {"model_name_or_path": model, "train_file": file, "line_by_line": True}
        return len(parse_lines(packtrain.job("inspect", "mlm", **settings).stdout)[0]["input_ids"])

    assert (length(), length(max_seq_length=150)) == (64, 150)


def test_the_dropout_of_distances_follows_the_seed_and_the_update(packtrain, tmp_path):
    """Where it drops a value of the table in both layers, an update leaves that value alone."""
    case = CASES["deberta-classify"]
    start = case.assemble(tmp_path / "start")
    model = copy_model(tmp_path / "model", start, hidden_dropout_prob=0.5, norm_rel_ebd="none")
    name = "deberta.encoder.rel_embeddings.weight"

    def untouched(**settings):
        settings |= {"optim": "sgd", "learning_rate": 1, "warmup_steps": 0, "weight_decay": 0}
        run = packtrain.job(
            "classify", *case.flags, model_name_or_path=model, train_file=PAIRS, **settings
        )
        # In the last layer only the first token counts, and it has no token before it.
        return (run.weights[name] == read_weights(model)[name])[:9]

    first = untouched(max_steps=1)
    assert first.mean() == pytest.approx(1 / 4, abs=0.08)
    assert (first != untouched(max_steps=1, seed=1)).mean() > 0.25
    assert untouched(max_steps=2).mean() == pytest.approx(1 / 16, abs=0.05)


def test_byt5_reads_bytes(packtrain, tmp_path, data):
    model = copy_model(tmp_path / "model", FIXTURES / "flan-t5", vocab_size=384)
    (model / "tokenizer.json").unlink()
    (model / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "ByT5Tokenizer"}))
    file = data({"source": "é a", "target": "b</s>"})
    run = packtrain.job("inspect", "seq2seq", model_name_or_path=model, train_file=file)
    row = parse_lines(run.stdout)[0]
    assert row["input_ids"] == [*(byte + 3 for byte in "é a".encode()), 1]
    assert row["labels"] == [ord("b") + 3, 1]


@pytest.fixture(scope="module")
def pooled(packtrain, tmp_path_factory):
    @functools.cache
    def run(family, pooling):
        case = CASES[f"{family}-classify"]
        start = case.assemble(tmp_path_factory.mktemp(family) / "model")
        flags = *case.flags, *case.file_flags(), "--do_train", "--do_eval"
        return packtrain.job("classify", *flags, model_name_or_path=start, pooling=pooling)

    return run


def test_a_mean_pooled_bert_says_so_and_keeps_its_pooling(pooled, packtrain):
    """tests/parity/test_families.py checks its scores, and that Transformers refuses it."""
    run = pooled("bert", "mean")
    first_token = CASES["bert-classify"].stored()["eval_loss"].item()
    assert run.results["eval_loss"] != pytest.approx(first_token, rel=1e-3)
    assert run.weights["classifier.bias"].shape == (3, 1)
    assert "Transformers has no mean pooling for BERT" in run.stderr
    assert "import pipeline" not in (run.folder / "README.md").read_text()
    settings = {"model_name_or_path": run.folder, "validation_file": PAIRS}
    again = packtrain.job("classify", **settings)
    assert again.results["eval_loss"] == pytest.approx(run.results["eval_loss"], rel=1e-5)
    packtrain.refuses("--pooling cls", "mean", command=("classify",), pooling="cls", **settings)


def test_training_with_the_first_token_again_gives_an_ordinary_model(pooled, packtrain):
    case = CASES["bert-classify"]
    flags = *case.flags, f"--train_file={FIXTURES / case.train_file}", "--pooling=cls"
    run = packtrain.job("classify", *flags, model_name_or_path=pooled("bert", "mean").folder)
    assert run.weights["classifier.bias"].shape == (3,)
    assert "packtrain_pooling" not in read_json(run.folder / "config.json")
    assert "import pipeline" in (run.folder / "README.md").read_text()


def test_modernbert_saves_its_pooling_as_transformers_does(pooled):
    run = pooled("modernbert", "cls")
    mean = CASES["modernbert-classify"].stored()["eval_loss"].item()
    assert run.results["eval_loss"] != pytest.approx(mean, rel=1e-2)
    assert read_json(run.folder / "config.json")["classifier_pooling"] == "cls"
    assert run.weights["classifier.bias"].shape == (3,)
