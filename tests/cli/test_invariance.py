"""With dropout on, one global batch gives one result, however the work is spread."""

import functools

import numpy as np
import pytest
from harness import BERT, DEV, FIXTURES, TRAIN, assert_same_change, change_errors, read_weights
from samples import copy_model, read_conll, write_lines

START = read_weights(BERT)
UPDATES = 10  # two epochs of 39 examples, as one sentence takes two windows: 8, 8, 8, 8 and 7
RECIPE = {
    "train_file": TRAIN,
    "validation_file": DEV,
    "test_file": DEV,
    "per_device_train_batch_size": 8,
    "max_seq_length": 40,  # so that 8 examples only sometimes fit the slots of a batch of 4
    "num_train_epochs": 2,
    "train_sampling_strategy": "random",
    "learning_rate": 1e-3,
    "weight_decay": 0.1,
    "logging_steps": 1,
}
T5_RECIPE = {
    "train_file": FIXTURES / "training/train.seq2seq.jsonl",
    "per_device_train_batch_size": 8,
    "max_steps": UPDATES,
    "train_sampling_strategy": "sequential",
    "optim": "adafactor",
    "learning_rate": 1e-3,
    "logging_steps": 1,
}
VARIANTS = {
    "plain": {},
    "unpacked": {"packing": False},
    "devices": {"num_devices": 8, "per_device_train_batch_size": 1},
    "accumulated": {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 4},
    "mixed": {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2},
    "devices and accumulated": {
        "num_devices": 2,
        "per_device_train_batch_size": 1,
        "gradient_accumulation_steps": 4,
        "packing": False,
    },
}


@pytest.fixture(scope="module")
def train(packtrain, tmp_path_factory):
    model = copy_model(
        tmp_path_factory.mktemp("dropout") / "model",
        hidden_dropout_prob=0.1,
        attention_probs_dropout_prob=0.1,
        classifier_dropout=0.1,
    )

    @functools.cache
    def run(variant="plain", **changes):
        settings = {"model_name_or_path": model} | RECIPE | VARIANTS[variant] | changes
        return packtrain.ner(**settings)

    return run


@pytest.fixture(scope="module")
def train_t5(packtrain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dropout")
    for name in ("t5", "flan-t5"):
        copy_model(folder / name, FIXTURES / name, dropout_rate=0.1)

    @functools.cache
    def run(name, variant="plain", **changes):
        settings = T5_RECIPE | VARIANTS[variant] | changes
        return packtrain.job("seq2seq", model_name_or_path=folder / name, **settings)

    return run


def assert_same_training(run, expected, start=START):
    assert_same_change(start, run.weights, expected.weights)
    for key in ("loss", "grad_norm"):
        np.testing.assert_allclose(run.logged(key), expected.logged(key), rtol=1e-4)
    for key in ("global_batch", "updates", "real_tokens"):
        assert run.stats[key] == expected.stats[key]


def typical_difference(run, other):
    return np.median(list(change_errors(START, run.weights, other.weights).values()))


@pytest.mark.parametrize("variant", list(VARIANTS)[1:])
def test_same_weights_scores_and_predictions(train, variant):
    run, plain = train(variant), train()
    assert_same_training(run, plain)
    for key in ("eval_loss", "eval_f1", "eval_accuracy", "eval_samples"):
        assert run.results[key] == pytest.approx(plain.results[key], rel=1e-5)
    assert run.tags == plain.tags
    assert list(map(len, run.tags)) == [len(record["tokens"]) for record in read_conll(DEV)]
    assert run.stats["programs"] <= 4


def test_the_variants_take_different_paths(train):
    stats = {variant: train(variant).stats for variant in VARIANTS}
    plain = stats["plain"]
    assert (plain["updates"], plain["micro_steps"], plain["devices"]) == (UPDATES, UPDATES, 1)
    assert stats["unpacked"]["rows"] == 8 > plain["rows"]
    assert stats["unpacked"]["occupancy"] < 0.5 < plain["occupancy"]
    assert stats["devices"]["devices"] == 8
    assert stats["accumulated"]["micro_steps"] >= 2 * UPDATES
    assert stats["devices and accumulated"]["devices"] == 2
    assert stats["devices and accumulated"]["micro_steps"] == 4 * UPDATES
    # Some updates take the fused program, and the others accumulate.
    assert UPDATES < stats["mixed"]["micro_steps"] < 2 * UPDATES
    assert stats["mixed"]["programs"] == 4


def test_occupancy_is_real_tokens_over_slots(train):
    for variant in VARIANTS:
        stats = train(variant).stats
        slots = stats["micro_steps"] * stats["devices"] * stats["rows"] * stats["row_length"]
        assert stats["occupancy"] == pytest.approx(stats["real_tokens"] / slots)


def test_the_balanced_order_is_the_default_and_as_invariant(train):
    default = train("unpacked", train_sampling_strategy=None)
    assert_same_training(
        train("devices and accumulated", train_sampling_strategy="balanced"), default
    )
    assert typical_difference(default, train("unpacked")) > 0.05


def test_the_seed_changes_the_order_and_the_dropout(train):
    """The order and the dropout are all that is random here, and --data_seed fixes the order."""
    first = train("unpacked")
    assert typical_difference(train("unpacked", seed=1, data_seed=42), first) > 0.05
    assert typical_difference(train("unpacked", seed=42, data_seed=1), first) > 0.05
    both = train("unpacked", seed=1, data_seed=1)
    assert typical_difference(train("unpacked", seed=1), both) == 0


def test_dropout_is_redrawn_each_epoch_and_off_in_evaluation(train, packtrain):
    still = train("unpacked", learning_rate=0, train_sampling_strategy="sequential")
    losses = np.array(still.logged("loss"))
    assert np.all(losses[:5] != losses[5:])
    without_dropout = packtrain.ner(
        validation_file=DEV, max_seq_length=RECIPE["max_seq_length"], packing=False
    )
    assert still.results["eval_loss"] == pytest.approx(without_dropout.results["eval_loss"], 1e-5)


def test_without_dropout_the_seed_changes_nothing(packtrain):
    assert typical_difference(packtrain.train(seed=1), packtrain.train(seed=2)) == 0


def test_long_rows_attend_in_blocks_and_learn_the_same(packtrain, tmp_path):
    """Packed, the shorter examples start in the middle of blocks; alone, they end in padding."""
    table = "bert.embeddings.position_embeddings.weight"
    start = START | {table: np.tile(START[table], (16, 1))}
    model = copy_model(
        tmp_path / "model",
        weights=start,
        max_position_embeddings=1024,
        hidden_dropout_prob=0.1,
        attention_probs_dropout_prob=0.1,
    )
    sentences = read_conll(TRAIN)
    words = {key: [each for row in sentences for each in row[key]] * 4 for key in sentences[0]}
    records = [
        {key: values[first : first + count] for key, values in words.items()}
        for first, count in enumerate([530, 150, 170, 20])
    ]
    settings = {
        "model_name_or_path": model,
        "train_file": write_lines(tmp_path / "long.jsonl", records),
        "max_seq_length": 800,
        "max_steps": 3,
        "optim": "sgd",
        "learning_rate": 1,
        "logging_steps": 1,
    }
    blocks = {"PACKTRAIN_CPU_KERNELS": "none"}
    packed = packtrain.ner(**settings, per_device_train_batch_size=4, env=blocks)
    by_kernel = packtrain.ner(
        **settings, per_device_train_batch_size=4, gradient_checkpointing=True
    )
    assert_same_training(by_kernel, packed, start)
    apart = packtrain.ner(
        **settings,
        env=blocks,
        per_device_train_batch_size=2,
        num_devices=2,
        packing=False,
        gradient_checkpointing=True,
    )
    assert_same_training(apart, packed, start)
    assert min(packed.stats["row_length"], apart.stats["row_length"]) > 768
    assert packed.stats["rows"] < 4


def test_bf16_stays_near_f32(train):
    run, plain = train(bf16=True), train()
    assert (run.stats["compute"], plain.stats["compute"]) == ("bf16", "f32")
    assert {value.dtype for value in run.weights.values()} == {np.dtype(np.float32)}
    assert 1e-3 < typical_difference(run, plain) < 0.2
    np.testing.assert_allclose(run.logged("loss"), plain.logged("loss"), rtol=0.01)
    assert run.results["eval_loss"] == pytest.approx(plain.results["eval_loss"], rel=0.01)


@pytest.mark.parametrize(
    ("name", "variant", "devices"),
    [("t5", "unpacked", 1), ("t5", "devices", 8), ("flan-t5", "devices and accumulated", 2)],
)
def test_t5_learns_the_same(train_t5, name, variant, devices):
    run, plain = train_t5(name, variant), train_t5(name)
    assert_same_training(run, plain, read_weights(FIXTURES / name))
    assert plain.stats["rows"] < 8 and plain.stats["micro_steps"] == UPDATES
    assert run.stats["devices"] == devices
    assert run.stats["occupancy"] < plain.stats["occupancy"]


@pytest.mark.parametrize("name", ["t5", "flan-t5"])
def test_t5_has_dropout(train_t5, name):
    """The order is fixed, so the seed can act through nothing else."""
    run, other = train_t5(name), train_t5(name, seed=1)
    errors = change_errors(read_weights(FIXTURES / name), run.weights, other.weights)
    assert min(errors.values()) > 0.02
