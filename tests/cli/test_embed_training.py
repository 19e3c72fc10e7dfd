"""embed against what sentence-transformers stored, on any layout, and with texts that repeat."""

import functools
import random
import shutil

import numpy as np
import pytest
from embedding import CASES, EMBED, bare_weights, relative_error, rows_of, sentence_model, vectors
from harness import BERT, assert_same_change, change_errors, read_json, read_weights
from safetensors.numpy import load_file
from samples import copy_model

RATE = 1024  # so high that the change of a weight keeps the digits of its gradient
ONE_PLAIN_STEP = {"optim": "sgd", "learning_rate": RATE, "max_steps": 1, "max_grad_norm": 0}
LAYOUTS = {
    "devices": {"num_devices": 8, "per_device_train_batch_size": 1},
    "micro-steps": {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 8},
    "all at once": {
        **{"num_devices": 2, "per_device_train_batch_size": 2, "gradient_accumulation_steps": 2},
        **{"outlier_length": 16, "shard_weights": True, "gradient_checkpointing": True},
    },
    "unpacked": {"packing": False},
}


def stored(name, prefix):
    tensors = load_file(EMBED / f"{name}.safetensors")
    return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}


def files_of(data):
    return {
        "train_file": EMBED / f"train.{data}.jsonl",
        "validation_file": EMBED / f"dev.{data}.jsonl",
    }


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return functools.cache(lambda name: sentence_model(tmp_path_factory.mktemp(name) / "m", name))


@pytest.fixture(scope="module")
def trained(packtrain, start):
    @functools.cache
    def run(name, **changes):
        settings = files_of(CASES[name]["data"]) | {"model_name_or_path": start(name)} | changes
        return packtrain.job("embed", *CASES[name]["flags"], logging_steps=1, **settings)

    return run


@pytest.mark.parametrize("name", CASES)
def test_ten_updates(trained, start, name):
    run, steps = trained(name), stored(name, "step_")
    assert_same_change(bare_weights(start(name)), run.weights, stored(name, "final/"))
    np.testing.assert_allclose(run.logged("loss"), steps["losses"], rtol=1e-4)
    np.testing.assert_allclose(run.logged("grad_norm"), steps["grad_norms"], rtol=1e-4)
    scores = {f"eval_{key}": value.item() for key, value in stored(name, "eval_").items()}
    assert len(scores) >= 2
    assert {key: run.results[key] for key in scores} == pytest.approx(scores, rel=1e-4)


@pytest.mark.parametrize("name", ["bert", "modernbert"])
def test_gradients(trained, start, name):
    run = trained(name, warmup_steps=0, weight_decay=0, **ONE_PLAIN_STEP)
    first = bare_weights(start(name))
    for key, expected in stored(name, "gradient/").items():
        if not key.endswith("key.bias"):
            assert relative_error((first[key] - run.weights[key]) / RATE, expected) < 1e-4, key


@pytest.mark.parametrize("name", CASES)
def test_vectors(packtrain, start, text, name):
    texts = [next(iter(row.values())) for row in rows_of(f"dev.{CASES[name]['data']}")]
    run = packtrain.job("embed", model_name_or_path=start(name), test_file=text(*texts))
    assert relative_error(vectors(run), stored(name, "vectors")[""]) < 1e-4
    assert list(run.predictions[0]) == ["embedding"]


def test_the_saved_model_keeps_its_pooling_and_prompts(packtrain, trained, start):
    run = trained("roberta")
    source, saved = (
        read_json(folder / "config_sentence_transformers.json")
        for folder in (start("roberta"), run.folder)
    )
    assert saved == source
    assert read_json(run.folder / "config.json")["architectures"] == ["RobertaModel"]
    assert read_json(run.folder / "1_Pooling/config.json") == {
        "word_embedding_dimension": 16,
        "include_prompt": False,
        "pooling_mode_mean_tokens": True,
        "pooling_mode_cls_token": False,
        "pooling_mode_lasttoken": False,
    }
    assert "SentenceTransformer(name)" in (run.folder / "README.md").read_text()
    for model in (run.folder, run.folder / "checkpoint-10"):
        again = packtrain.job(
            "predict", model_name_or_path=model, test_file=EMBED / "dev.pairs.jsonl"
        )
        assert again.results["predict_loss"] == pytest.approx(run.results["eval_loss"], rel=1e-5)
        np.testing.assert_allclose(np.linalg.norm(vectors(again), axis=1), 1, rtol=1e-5)


@pytest.fixture(scope="module")
def with_dropout(packtrain, tmp_path_factory):
    rates = {"hidden_dropout_prob": 0.1, "attention_probs_dropout_prob": 0.1}
    model = copy_model(tmp_path_factory.mktemp("dropout") / "model", **rates)
    recipe = {"model_name_or_path": model, "per_device_train_batch_size": 8, "max_steps": 7}
    recipe |= {"learning_rate": 1e-3, "logging_steps": 1}

    @functools.cache
    def run(data, **changes):
        return packtrain.job("embed", **files_of(data) | recipe | changes)

    return run


@pytest.mark.parametrize(
    ("data", "layout"), [*(("triplets", name) for name in LAYOUTS), ("scored", "all at once")]
)
def test_any_layout_gives_the_same_model(with_dropout, data, layout):
    run, plain = with_dropout(data, **LAYOUTS[layout]), with_dropout(data)
    assert_same_change(bare_weights(BERT), run.weights, plain.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), plain.logged(key), rtol=1e-4)
    assert run.results["eval_loss"] == pytest.approx(plain.results["eval_loss"], rel=1e-4)
    assert plain.stats["micro_steps"] == 7
    assert run.stats["micro_steps"] >= 14 or layout in ("devices", "unpacked")


def test_dropout_is_on_there(with_dropout):
    runs = (with_dropout("triplets", seed=seed, data_seed=42).weights for seed in (1, 42))
    assert np.median(list(change_errors(bare_weights(BERT), *runs).values())) > 0.02


def test_a_resumed_run_ends_with_the_same_bits(with_dropout, tmp_path):
    settings = LAYOUTS["micro-steps"] | {"save_steps": 3}
    whole = with_dropout("triplets", **settings)
    shutil.copytree(whole.folder / "checkpoint-3", tmp_path / "checkpoint-3")
    resumed = with_dropout("triplets", output_dir=tmp_path, save_total_limit=1, **settings)
    assert "after update 3 of 7" in resumed.stderr
    np.testing.assert_equal(resumed.weights, whole.weights)
    folders = {path.name for path in tmp_path.iterdir() if path.is_dir()}
    assert folders == {"1_Pooling", "checkpoint-7"}


def draw_repeating_rows(count, pool_size, seed):
    """Any text may come again in any column, and rows have from no to two negatives."""
    generator = random.Random(seed)
    pool = [row["anchor"] for row in rows_of("train.pairs")][:pool_size]
    return [
        dict(zip(("anchor", "positive"), generator.sample(pool, 2), strict=True))
        | {"negatives": generator.choices(pool, k=generator.randrange(3))}
        for _ in range(count)
    ]


def unit_vectors(packtrain, text, rows):
    texts = sorted({t for row in rows for t in (row["anchor"], row["positive"], *row["negatives"])})
    found = vectors(packtrain.job("embed", test_file=text(*texts)))
    return dict(zip(texts, found / np.linalg.norm(found, axis=1, keepdims=True), strict=True))


def in_batch_loss(rows, candidates, unit):
    losses = []
    for row in rows:
        right = {other["positive"] for other in rows if other["anchor"] == row["anchor"]}
        wrong = [text for text in candidates if text not in right | {row["anchor"]}]
        logits = (
            20 * np.array([unit[text] for text in (row["positive"], *wrong)]) @ unit[row["anchor"]]
        )
        losses.append(np.logaddexp.reduce(logits) - logits[0])
    return np.mean(losses)


# The larger update compares its anchors in chunks.
@pytest.mark.parametrize(("count", "pool_size"), [(12, 7), (700, 38)])
def test_a_text_that_repeats_is_not_its_own_negative(packtrain, data, text, count, pool_size):
    rows = draw_repeating_rows(count, pool_size, seed=count)
    unit, file = unit_vectors(packtrain, text, rows), data(*rows)
    settings = {"per_device_train_batch_size": count // 4, "gradient_accumulation_steps": 4}
    run = packtrain.job(
        "embed", train_file=file, validation_file=file, max_steps=1, eval_on_start=True, **settings
    )
    candidates = [text for row in rows for text in (row["positive"], *row["negatives"])]
    expected = in_batch_loss(rows, candidates, unit)
    assert run.results["train_loss"] == pytest.approx(expected, rel=1e-4)
    distinct = in_batch_loss(rows, set(candidates), unit)
    assert run.logged("eval_loss")[0] == pytest.approx(distinct, rel=1e-4)

    recalls, reciprocals = [], []
    for query in {row["anchor"] for row in rows}:
        right = {row["positive"] for row in rows if row["anchor"] == query}
        order = sorted(set(candidates) - {query}, key=lambda text: -unit[text] @ unit[query])
        recalls.append(len(right & set(order[:5])) / len(right))
        reciprocals.append(max((text in right) / (1 + i) for i, text in enumerate(order[:10])))
    assert run.logged("eval_cosine_recall@5")[0] == pytest.approx(np.mean(recalls))
    assert run.logged("eval_cosine_mrr@10")[0] == pytest.approx(np.mean(reciprocals))


def test_only_distinct_queries_count_for_the_limit(packtrain, data):
    rows = [{"anchor": first, "positive": second} for first, second in ("ab", "cd", "ef", "gh")]
    few, many = (
        packtrain.job("embed", validation_file=data(*rows * times), per_device_eval_batch_size=64)
        for times in (1, 5001)
    )
    for key in ("eval_loss", "eval_cosine_ndcg@10"):
        assert many.results[key] == pytest.approx(few.results[key], rel=1e-4)


def test_gradients_in_chunks(packtrain, data):
    """A small plain step lowers the loss by its rate times the squared norm of the gradient."""
    file = data(*draw_repeating_rows(700, 38, seed=700))
    settings = {"train_file": file, "do_train": True, "per_device_train_batch_size": 175}
    settings |= {"gradient_accumulation_steps": 4, "logging_steps": 1} | ONE_PLAIN_STEP
    step = 1e-4
    run = packtrain.job("embed", **settings | {"learning_rate": step})
    after = packtrain.job("embed", model_name_or_path=run.folder, **settings)
    fall = run.results["train_loss"] - after.results["train_loss"]
    norms = run.logged("grad_norm")[0] * after.logged("grad_norm")[0]
    assert fall == pytest.approx(step * norms, rel=0.01)


def test_the_validation_loss_of_scored_pairs(packtrain):
    run = packtrain.job("embed", test_file=EMBED / "dev.scored.jsonl")
    cosines = np.array([row["similarity"] for row in run.predictions])
    scores = np.array([row["score"] for row in rows_of("dev.scored")])
    gaps = 20 * np.subtract.outer(cosines, cosines)[np.less.outer(scores, scores)]
    assert run.results["predict_loss"] == pytest.approx(np.log1p(np.exp(gaps).sum()), rel=1e-5)
    pair = vectors(run)[0], vectors(run, "pair_embedding")[0]
    assert cosines[0] == pytest.approx(np.dot(*pair) / np.prod(np.linalg.norm(pair, axis=1)))


def test_an_adapter_merges_and_the_pooler_stays(packtrain, tmp_path):
    pooler = {"pooler.dense.weight": np.eye(16, dtype="f"), "pooler.dense.bias": np.ones(16, "f")}
    weights = read_weights(BERT) | {f"bert.{name}": value for name, value in pooler.items()}
    base = copy_model(tmp_path / "base", weights=weights)
    settings = files_of("pairs") | {"use_peft": True, "learning_rate": 1e-2, "max_steps": 3}
    adapter = packtrain.job("embed", model_name_or_path=base, pooling="cls", **settings)
    assert read_json(adapter.folder / "adapter_config.json")["task_type"] == "FEATURE_EXTRACTION"
    names = load_file(adapter.folder / "adapter_model.safetensors")
    assert all(name.startswith("base_model.model.encoder.layer.") for name in names)
    merged = packtrain.job("embed", model_name_or_path=adapter.folder, merge_adapter=True)
    np.testing.assert_equal({name: merged.weights[name] for name in pooler}, pooler)
    for model in (adapter.folder, merged.folder):
        run = packtrain.job(
            "predict", model_name_or_path=model, test_file=EMBED / "dev.pairs.jsonl"
        )
        assert run.results["predict_loss"] == pytest.approx(adapter.results["eval_loss"], rel=1e-4)
