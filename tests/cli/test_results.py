"""The files that a run leaves."""

import resource
import signal

import numpy as np
import pytest
from harness import BERT, DEV, TRAIN, assert_only_report_was_added, parse_lines, read_json, snapshot
from safetensors import safe_open
from samples import copy_model

MODEL_FILES = {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"}
STATE_FILES = {"trainer_state.json", "packtrain_state.json"}
FILES = {
    "train": MODEL_FILES | STATE_FILES | {"train_results.json", "README.md"},
    "eval": {"eval_results.json"},
    "predict": {"predict_results.json", "predictions.txt", "predictions.jsonl"},
}
ALWAYS = {"all_results.json", "run_stats.json", "report.html", "packtrain_outputs.json"}
COMMON = ("loss", "runtime", "samples", "samples_per_second", "steps_per_second")
SCORES = ("precision", "recall", "f1", "accuracy")
STATE_KEYS = {
    *("best_global_step", "best_metric", "best_model_checkpoint", "epoch", "eval_steps"),
    *("global_step", "is_hyper_param_search", "is_local_process_zero", "is_world_process_zero"),
    *("log_history", "logging_steps", "max_steps", "num_input_tokens_seen", "num_train_epochs"),
    *("save_steps", "stateful_callbacks", "total_flos", "train_batch_size", "trial_name"),
    "trial_params",
}


@pytest.fixture(scope="module")
def run(packtrain):
    return packtrain.train(validation_file=DEV, test_file=DEV, logging_steps=5)


def test_files(run):
    assert snapshot(run.folder).keys() == ALWAYS.union(*FILES.values())
    with safe_open(run.folder / "model.safetensors", "numpy") as weights:
        assert weights.metadata() == {"format": "pt"}
    original = read_json(BERT / "config.json")
    assert original.items() <= read_json(run.folder / "config.json").items()


def test_result_keys(run):
    merged = {}
    for split in FILES:
        own = read_json(run.folder / f"{split}_results.json")
        names = COMMON if split == "train" else COMMON + SCORES
        others = {"epoch", "total_flos"} if split == "train" else {"epoch"}
        assert list(own) == sorted({f"{split}_{name}" for name in names} | others)
        merged |= own
    assert read_json(run.folder / "all_results.json") == merged
    assert run.results == pytest.approx(merged)
    assert (merged["epoch"], merged["train_samples"], merged["eval_samples"]) == (1, 38, 13)
    assert merged["train_samples_per_second"] == pytest.approx(38 / merged["train_runtime"])


def test_trainer_state(run):
    assert run.state.keys() == STATE_KEYS
    expected = {"global_step": 10, "max_steps": 10, "logging_steps": 5, "train_batch_size": 4}
    assert expected.items() <= run.state.items()
    *logs, closing = run.state["log_history"]
    assert [(row["step"], row["epoch"]) for row in logs] == [(5, 0.5), (10, 1)]
    assert logs[0].keys() == {"epoch", "step", "loss", "grad_norm", "learning_rate"}
    assert closing["train_loss"] == pytest.approx(np.mean([row["loss"] for row in logs]))


def test_run_stats(run, packtrain):
    examples = parse_lines(packtrain.inspect(TRAIN, model_name_or_path=BERT).stdout)
    stats = run.stats
    assert (stats["platform"], stats["devices"], stats["programs"]) == ("cpu", 1, 2)
    assert stats["real_tokens"] == sum(len(example["input_ids"]) for example in examples)
    assert stats["tokens_per_second"] > stats["real_tokens"] / run.results["train_runtime"]
    assert 0 <= stats["host_wait_share"] < 1
    assert stats["peak_rss_bytes"] > 10 << 20


def test_both_prediction_files_agree(run):
    lines = (run.folder / "predictions.txt").read_text().splitlines()
    assert [line.split(" ") for line in lines] == run.tags
    assert len(lines) == 13


@pytest.mark.parametrize("split", FILES)
def test_each_action_writes_only_its_own_files(packtrain, split):
    run = packtrain.train(validation_file=DEV, test_file=DEV, **{f"do_{split}": True})
    assert snapshot(run.folder).keys() == ALWAYS | FILES[split]
    assert run.stderr.count(" without --do_") == 2


def test_all_results_never_mixes_old_and_new(packtrain, data, tmp_path):
    def all_results():
        return read_json(tmp_path / "out/all_results.json")

    here = {"output_dir": tmp_path / "out"}
    trained = packtrain.train(validation_file=DEV, test_file=DEV, **here).results
    packtrain.ner(model_name_or_path=tmp_path / "out", test_file=data({"tokens": ["a"]}), **here)
    assert all_results()["eval_f1"] == pytest.approx(trained["eval_f1"])
    assert all_results()["predict_samples"] == 1
    assert "predict_f1" not in all_results()
    assert packtrain.train(overwrite_output_dir=True, **here).warnings == ""
    assert "eval_f1" not in all_results()
    assert not (tmp_path / "out/eval_results.json").exists()


def test_training_into_the_models_own_folder(run, packtrain, tmp_path):
    folder = copy_model(tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    packtrain.train(model_name_or_path=folder, output_dir=folder, overwrite_output_dir=True)
    saved = snapshot(folder)
    assert saved["notes.txt"] == b"mine"
    for name in MODEL_FILES:
        assert saved[name] == (run.folder / name).read_bytes(), name


def test_output_dir_and_its_parents_are_created(packtrain, tmp_path):
    assert packtrain.ner(validation_file=DEV, output_dir=tmp_path / "a/b c/é").stats
    packtrain.ner(validation_file=DEV, output_dir=None, process={"cwd": tmp_path})
    assert (tmp_path / "trainer_output/eval_results.json").is_file()


def test_a_failed_save_keeps_the_earlier_model(packtrain, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    folder = copy_model(tmp_path / "out")
    process = {"preexec_fn": limit_file_size}
    run = packtrain.train(output_dir=folder, overwrite_output_dir=True, status=1, process=process)
    assert "model.safetensors" in run.error and "too large" in run.error
    assert_only_report_was_added(folder, BERT)
