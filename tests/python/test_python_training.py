"""train, evaluate and plan: their keywords, results, callbacks and metrics."""

import dataclasses
import enum
import json
import subprocess
from types import SimpleNamespace

import numpy as np
import packtrain
import pytest
from python_samples import BERT, QUICK, REVIEWS, checkpoints, rounded, weights


def test_a_run_is_that_of_the_command(plain_run, environment, tmp_path):
    path = tmp_path / "reviews.json"
    path.write_text(json.dumps(REVIEWS))
    flags = [f"--{name}={value}" for name, value in QUICK.items()]
    flags += [f"--{split}_file={path}" for split in ("train", "validation", "test")]
    command = [environment, "classify", "--model_name_or_path", BERT, "--output_dir", tmp_path]
    results = json.loads(subprocess.run(command + flags, capture_output=True, check=True).stdout)

    assert weights(plain_run.output_dir) == weights(tmp_path)
    assert plain_run.finished
    assert plain_run.metrics.keys() == results.keys()
    assert plain_run.metrics["eval_loss"] == results["eval_loss"]
    lines = (tmp_path / "predictions.jsonl").read_text().splitlines()
    assert plain_run.predictions == [json.loads(line) for line in lines]
    assert [row["step"] for row in plain_run.log_history if "loss" in row] == [1, 2, 3, 4, 5, 6]
    assert (plain_run.model.task, plain_run.model.labels) == ("classify", ["bad", "good"])
    assert "<td>eval_accuracy</td>" in plain_run._repr_html_()
    assert "packtrain-data" not in (plain_run.output_dir / "README.md").read_text()
    assert "&lt;svg" in plain_run.report._repr_html_()


def test_the_same_call_recalls_a_finished_run(plain_run, train, capsys):
    again = train(eval_dataset=REVIEWS, test_dataset=REVIEWS, output_dir=plain_run.output_dir)
    assert "finished; restart=True would train it again" in capsys.readouterr().err
    assert again.log_history == plain_run.log_history
    assert again.predictions == plain_run.predictions
    with pytest.raises(packtrain.InputError, match=r"examples of train_dataset.* packtrain\.load "):
        train(REVIEWS[::-1], output_dir=plain_run.output_dir)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"lerning_rate": 1}, "unknown keyword lerning_rate; did you mean learning_rate?"),
        ({"epochs": 1}, "did you mean num_train_epochs?"),
        ({"vintage": "mean"}, "vintage; `packtrain --help` lists them"),
        ({"processing_class": object()}, "must be a hub name, a folder or a tokenizer"),
        ({"target": "v2-8"}, "^target is for packtrain.plan;"),
        ({"learning_rate": -1}, "^learning_rate must be"),
        ({"seed": [1, 2]}, "seed takes one value"),
        ({"run_name": "a\0b"}, "run_name holds a NUL"),
        ({"fp16": True, "bf16": True}, "fp16=True contradicts bf16=True"),
        ({"do_predict": True}, "do_predict=True needs test_dataset"),
        ({"train_file": "a.csv"}, "train_dataset cannot go with train_file"),
        ({"callbacks": [3]}, "a callback must be a function"),
        ({"callbacks": [SimpleNamespace(on_step_end=print)]}, "has on_step_end"),
        ({"args": {"seed": 1}}, "args must be a TrainingArguments"),
    ],
)
def test_wrong_keywords(train, tmp_path, keywords, message):
    with pytest.raises(packtrain.InputError, match=message):
        train(**keywords)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((BERT, REVIEWS), "the first argument is the task"),
        (("text-classification", BERT), "the first argument is the task"),
        (("classify", REVIEWS), "a folder or a hub name, not a list$"),
        (("classify", SimpleNamespace(save_pretrained=print)), "write it to a folder"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(packtrain.InputError, match=message):
        packtrain.train(*arguments)


def test_two_readings_come_with_keywords_that_can_be_pasted(train):
    rows = [{"it's": row["text"], "b": row["text"], "label": row["label"]} for row in REVIEWS]
    with pytest.raises(packtrain.InputError) as stop:
        train(rows)
    pair = """text_column_name="it's", text_pair_column_name='b', label_column_name='label' for"""
    assert pair in str(stop.value) and "--" not in str(stop.value)


def test_a_cut_is_a_warning_when_predicting(plain_run, capsys):
    plain_run.model.predict(["in Oslo " * 300, "in Oslo"])
    assert "1 of 2 texts are cut at" in capsys.readouterr().err


def test_a_missing_device_is_a_run_error(train):
    with pytest.raises(packtrain.RunError, match="TPU"):
        train(device="tpu")


def test_plan_takes_arguments_in_an_object():
    class Schedule(enum.Enum):
        COSINE = "cosine_with_min_lr"

    @dataclasses.dataclass
    class Arguments:
        gradient_accumulation_steps: int = 1
        per_device_train_batch_size: int = 8
        lr_scheduler_type: object = "linear"
        lr_scheduler_kwargs: dict = dataclasses.field(default_factory=dict)
        do_predict: bool = False
        unknown_but_untouched: int = 0

    args = Arguments(2, 64, Schedule.COSINE, {"min_lr": np.float32(0)}, do_predict=True)
    keywords = QUICK | {"per_device_train_batch_size": np.int64(2), "class_weights": {"bad": 2}}
    plan = packtrain.plan("classify", BERT, REVIEWS, args=args, **keywords)
    assert (plan["fits"], plan["global_batch"]) == (True, 4)


def test_callbacks_see_every_row_and_can_end_training(train):
    rows, evaluated = [], []

    class Stopper:
        def on_evaluate(self, args, state, control, metrics=None, **kwargs):
            evaluated.append((state.global_step, args.eval_steps, "eval_accuracy" in metrics))
            control.should_training_stop = state.global_step == 4

    callbacks = [rows.append, Stopper()]
    result = train(eval_dataset=REVIEWS, eval_strategy="steps", eval_steps=2, callbacks=callbacks)
    assert evaluated == [(2, 2, True), (4, 2, True)]
    assert rows == [pytest.approx(row) for row in result.log_history[:-1]]
    assert result.finished and rows[-1]["step"] == 4

    result = train(callbacks=[lambda row: row["step"] == 3], restart=True)
    assert result.finished and result.log_history[-1]["step"] == 3


def test_trainers_callbacks_find_defaults_and_hear_what_is_ignored(train):
    seen = []

    def on_log(args, state, control, **kwargs):
        seen.append((args.seed, args.adam_epsilon, args.fp16, args.eval_steps, state.max_steps))
        control.should_save = not control.should_evaluate

    with pytest.warns(UserWarning, match="control.should_save has no effect"):
        train(callbacks=[SimpleNamespace(on_log=on_log)], max_steps=None, num_train_epochs=1)
    assert seen == [(42, 1e-8, False, None, 2)] * 2


def test_a_metric_gets_trainers_arrays_and_picks_the_best_model(train):
    seen = []

    def compute_metrics(prediction):
        logits, labels = prediction
        assert logits is prediction.predictions and labels is prediction.label_ids
        seen.append(logits)
        assert labels.tolist() == [0, 1] * 4
        right = (logits.argmax(-1) == labels).mean()
        return {"right": right, "own": {"peak": np.float32(len(seen) == 2)}}

    result = train(
        eval_dataset=REVIEWS,
        compute_metrics=compute_metrics,
        eval_strategy="steps",
        eval_steps=2,
        metric_for_best_model="own_peak",
        load_best_model_at_end=True,
    )
    assert weights(result.output_dir) == weights(result.output_dir / "checkpoint-4")
    assert result.metrics["eval_right"] == result.metrics["eval_accuracy"]
    chances = np.exp(seen[1]) / np.exp(seen[1]).sum(-1, keepdims=True)
    loss = -np.log(chances[np.arange(8), [0, 1] * 4]).mean()
    scores = packtrain.evaluate(result.model, REVIEWS, compute_metrics=compute_metrics)
    assert scores["eval_loss"] == pytest.approx(loss, rel=1e-5)
    assert scores["eval_right"] == scores["eval_accuracy"]


@pytest.mark.parametrize("culprit", ["callbacks", "compute_metrics"])
def test_an_exception_in_the_users_code_loses_no_work(train, plain_run, tmp_path, culprit):
    def fail(given):
        if culprit == "compute_metrics" or given["step"] == 3:
            raise ZeroDivisionError("mine")

    keywords = {"eval_dataset": REVIEWS, "eval_strategy": "steps", "eval_steps": 3}
    with pytest.raises(ZeroDivisionError, match="mine"):
        train(**keywords, **{culprit: fail})
    assert checkpoints(tmp_path / "out") == ["checkpoint-3"]
    rows = []
    result = train(**keywords, callbacks=[rows.append])
    assert [row["step"] for row in rows if "loss" in row] == [4, 5, 6]
    assert weights(result.output_dir) == weights(plain_run.output_dir)


def test_an_exception_at_the_last_row_loses_no_work(train, plain_run):
    def fail(row):
        if row["step"] == 6:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(callbacks=[fail], save_strategy="no")
    rows = []
    result = train(callbacks=[rows.append], save_strategy="no")
    assert not any("loss" in row for row in rows)
    assert weights(result.output_dir) == weights(plain_run.output_dir)


def test_a_metric_must_give_numbers(plain_run):
    with pytest.raises(packtrain.InputError, match='returned a str for "report"'):
        packtrain.evaluate(plain_run.model, REVIEWS, compute_metrics=lambda _: {"report": "fine"})


def test_max_time_leaves_an_unfinished_result(train):
    result = train(test_dataset=REVIEWS, max_time=0.001)
    assert (result.finished, result.predictions) == (False, None)


def test_a_finished_run_does_not_recall_what_other_calls_wrote(train):
    splits = {"eval_dataset": REVIEWS[:4], "test_dataset": REVIEWS[:5]}
    first = train(**splits)
    first.model.predict(["x"], output_dir=first.output_dir)
    packtrain.evaluate(first.model, REVIEWS, output_dir=first.output_dir)
    again = train(**splits)
    assert again.predictions == first.predictions
    for key in ("eval_samples", "eval_loss", "train_runtime"):
        assert again.metrics[key] == first.metrics[key]


def test_a_note_does_not_put_a_value_on_an_idle_keyword(train, capsys):
    train(dataloader_pin_memory=False)
    assert "dataloader_pin_memory has no effect" in "".join(capsys.readouterr())


def test_a_recipe_for_several_targets(train):
    rows = [
        {"text": row["text"], "V": 2 + index % 3, "A": index / 2, "w": 1 + index % 2}
        for index, row in enumerate(REVIEWS)
    ]
    seen = []

    def compute_metrics(output):
        seen.append(np.sqrt(((output.predictions - output.label_ids) ** 2).mean(axis=0)))
        return {}

    result = train(
        rows,
        eval_dataset=rows,
        compute_metrics=compute_metrics,
        label_column_names=["V", "A"],
        weight_column="w",
        truncation_side="left",
        config_overrides={"hidden_dropout_prob": 0.2, "tie_word_embeddings": False},
        layerwise_lr_decay=0.9,
        reinit_layers=1,
        ema_decay=0.5,
    )
    assert result.metrics["eval_mcrmse"] == pytest.approx(seen[-1].mean(), rel=1e-5)
    config = json.loads((result.output_dir / "config.json").read_text())
    assert (config["hidden_dropout_prob"], config["tie_word_embeddings"]) == (0.2, False)
    prediction = result.model.predict(rows[0]["text"], output_logits=True)
    assert prediction["label"] == dict(zip("VA", prediction["logits"], strict=True))


@pytest.mark.parametrize("cells", [(1.0, 0.0), (True, False)])
def test_a_fold_need_not_be_an_integer(tmp_path, cells):
    rows = [row | {"part": cells[index < 3]} for index, row in enumerate(REVIEWS)]
    result = packtrain.train(
        "classify", BERT, rows, fold_column="part", output_dir=tmp_path, **QUICK
    )
    assert [row["fold"] for row in result.oof_predictions] == [0] * 3 + [1] * 5


def test_folds_and_their_mean(train):
    result = train(test_dataset=REVIEWS, num_folds=2)
    (result.output_dir / "oof_predictions.jsonl").unlink()  # as the next run in that folder does
    losses = {row["fold"]: row["train_loss"] for row in result.log_history if "train_loss" in row}
    assert result.metrics["train_loss"] == pytest.approx((losses[0] + losses[1]) / 2)
    assert (
        result.finished and sorted(r["fold"] for r in result.oof_predictions) == [0] * 4 + [1] * 4
    )
    pairs = zip(result.oof_predictions, REVIEWS, strict=True)
    right = [found["label"] == row["label"] for found, row in pairs]
    assert result.metrics["eval_accuracy"] == sum(right) / 8
    listed = packtrain.load([result.output_dir / f"fold-{i}" for i in (0, 1)], device="cpu")
    for model in (result.model, listed):
        assert model.predict(REVIEWS) == rounded(result.predictions)
    assert (
        packtrain.evaluate(listed, REVIEWS)["eval_accuracy"] == result.metrics["predict_accuracy"]
    )
