"""Uploads go to a mock of the hub, and wandb runs offline. Nothing leaves this machine."""

import json
import signal
import sys
from pathlib import Path

import packtrain
import pytest
from mock_hub import READER, WRITER, MockHub
from pip_command import LABELLED, TRAINING, write_parquet
from python_samples import BERT, checkpoints, is_running, wait_until, weights


@pytest.fixture
def hub(monkeypatch):
    """It also stands at wandb's addresses, to show that they are not called."""
    with MockHub() as server:
        for name in ("HF_ENDPOINT", "WANDB_BASE_URL", "WANDB__STATS_COREWEAVE_METADATA_BASE_URL"):
            monkeypatch.setenv(name, server.url)
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        yield server
        server.shutdown()


@pytest.fixture
def training(command):
    data = write_parquet(
        command.folder / "private/clients.parquet", LABELLED, label=["bad", "good"]
    )
    return ["classify", *TRAINING, "--train_file", data, "--output_dir", command.folder / "out"]


def test_an_upload_has_only_the_model_and_is_retried(command, hub, training):
    out, data = command.folder / "out", training[-3]
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    flags = {"hub_token": WRITER, "push_to_hub": True, "hub_private_repo": True}
    (command.folder / "flags.json").write_text(json.dumps(flags | {"hub_revision": "v1"}))
    line = [
        training[0],
        "flags.json",
        *training[1:],
        "--validation_file",
        data,
        "--test_file",
        data,
    ]
    line += ["--eval_strategy", "steps", "--eval_steps", "6", "--load_best_model_at_end"]
    hub.takes_commits = False
    said = command(*line, status=1).stderr
    assert "The storage is full" in said and "the same command tries the upload again" in said
    hub.takes_commits = True
    again = command(*line).stderr
    assert "Training" not in again and f"Uploaded to {hub.url}/ada/out" in again
    files = hub.files["ada/out", "v1"]
    assert hub.is_private["ada/out"] and checkpoints(out) and (out / "predictions.jsonl").exists()
    assert sorted(files) == [
        *("README.md", "all_results.json", "config.json", "eval_results.json"),
        *("model.safetensors", "predict_results.json", "tokenizer.json", "tokenizer_config.json"),
        *("train_results.json", "trainer_state.json"),
    ]
    assert files["model.safetensors"] == weights(out)
    sent = b"".join(files.values()).replace(b"\\", b"").decode(errors="replace")
    for private in (WRITER, command.folder, BERT.parent, "private/", "Ravi Holm walked"):
        assert str(private) not in sent
    assert "--train_file clients.parquet" in sent and 'name = "ada/out"' in sent
    kept = b"".join(path.read_bytes() for path in out.rglob("*.*") if path.is_file())
    assert WRITER.encode() not in kept and WRITER not in said + again


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([], "hf auth login"),
        (["--hub_token", READER], "You need a write token"),
        (["--hub_token", WRITER, "--hub_private_repo"], "exists and is public"),
    ],
)
def test_the_token_and_repository_are_checked_first(command, hub, flags, advice):
    hub.is_private["team/old"], hub.files["team/old", "main"] = False, {}
    data = ["--train_file", BERT.parent / "training/train.conll"]
    pushing = ["--push_to_hub", "--hub_model_id", "team/old", *flags]
    said = command("ner", *TRAINING, *data, *pushing, status=2).stderr
    assert advice in said and "secret" not in said
    assert not (command.folder / "trainer_output").exists()


@pytest.fixture
def wandb_runs(hub, tmp_path, monkeypatch):
    """Gives each offline run's id, settings and history, as wandb stored them."""
    settings = {"MODE": "offline", "ERROR_REPORTING": "false", "PROJECT": "reviews"}
    for name, value in (
        settings | dict.fromkeys(("DIR", "CACHE_DIR", "CONFIG_DIR"), tmp_path)
    ).items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))

    def read():
        return [read_run(path) for path in sorted(tmp_path.glob("wandb/offline-*/*.wandb"))]

    yield read
    assert hub.requests == []


def read_run(path):
    """The file is a LevelDB log of wandb's records, after a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, pieces = path.read_bytes(), 7, b""
    run = {"config": {}, "summary": {}, "history": [], "bytes": data}

    def values(items):
        return {
            item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items
        }

    while at + 7 <= len(data):
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pieces, at = pieces + data[at + 7 : at + 7 + size], at + 7 + size
        at += -at % 32768 if -at % 32768 < 7 else 0
        if kind in (1, 4):  # a whole record, or its last piece
            record, pieces = Record.FromString(pieces), b""
            if record.HasField("run"):
                run["about"] = record.run
            run["config"] |= values(record.config.update)
            run["summary"] |= values(record.summary.update)
            run["history"] += [values(record.history.item)] if record.history.item else []
    return run


def steps_of(run):
    return [row["train/global_step"] for row in run["history"] if "train/loss" in row]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def test_a_signal_saves_and_the_wandb_run_continues(command, training, wandb_runs):
    line = [*training, "--validation_file", training[-3], "--report_to", "wandb", "--run_name"]
    line += ["first", "--token", WRITER, "--max_steps", "300"]
    with command.start(*line) as process:
        next(said for said in process.stderr if said.startswith("step 2 "))
        helpers = children(process.pid)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == -signal.SIGINT and checkpoints(command.folder / "out")
    assert len(helpers) == 1 and not is_running(helpers[0])
    results = json.loads(command(*line).stdout)
    first, second = wandb_runs()
    assert first["about"].run_id == second["about"].run_id
    assert (second["about"].project, second["about"].display_name) == ("reviews", "first")
    assert steps_of(first) + steps_of(second) == [*range(1, 301)]
    assert {"train/learning_rate", "train/grad_norm", "train/epoch"} <= first["history"][0].keys()
    assert second["history"][-1]["eval/accuracy"] == results["eval_accuracy"]
    assert second["summary"]["train_loss"] == pytest.approx(results["train_loss"])
    assert (second["config"]["learning_rate"], second["config"]["seed"]) == (1e-2, 42)
    assert WRITER.encode() not in first["bytes"] + second["bytes"]


def test_a_call_logs_to_the_users_own_wandb_run(train, wandb_runs):
    import wandb

    quiet = wandb.Settings(x_disable_meta=True, x_disable_stats=True, x_disable_machine_info=True)
    try:
        own = wandb.init(settings=quiet)
        train(report_to="all")
        train(report_to=["wandb"], restart=True)
        assert wandb.run is own
    finally:
        wandb.teardown()
    assert [steps_of(run) for run in wandb_runs()] == [[1, 2, 3, 4, 5, 6]]


def test_all_in_training_arguments_is_not_taken_for_wandb(monkeypatch):
    """TrainingArguments has already replaced it by the services that are installed."""
    from dataclasses import make_dataclass
    from types import SimpleNamespace

    installed = ["tensorboard", "wandb"]
    integrations = SimpleNamespace(get_available_reporting_integrations=lambda: installed)
    monkeypatch.setitem(sys.modules, "transformers.integrations", integrations)
    arguments = make_dataclass("TrainingArguments", [("report_to", list, None)])
    with pytest.warns(UserWarning, match='report_to="wandb"'):
        assert packtrain._flags.gather({}, arguments(installed)) == {"report_to": ["tensorboard"]}
    assert packtrain._flags.gather({}, arguments(["wandb"])) == {"report_to": ["wandb"]}


def test_missing_packages_are_named(train, monkeypatch, capsys):
    for package in ("wandb", "datasets", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(packtrain.InputError, match="pip install datasets"):
        train(None, dataset_name="imdb")
    with pytest.raises(packtrain.InputError, match="pip install huggingface_hub"):
        train(push_to_hub=True)
    assert train(report_to="wandb").finished
    assert "pip install wandb" in capsys.readouterr().err


def test_a_broken_wandb_does_not_end_a_run(train, tmp_path, monkeypatch, capsys):
    (tmp_path / "wandb.py").write_text("raise TypeError('Descriptors cannot be created')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "wandb", raising=False)
    assert train(report_to="wandb").finished
    assert "(Descriptors cannot be created); run `pip install wandb`" in capsys.readouterr().err


def test_python_ends_with_the_command(command, hub):
    """Here while it waits for the hub."""
    hub.answer = lambda *_: wait_until(lambda: process.poll() is not None) or (404, {})
    line = ["ner", *TRAINING, "--train_file", "t", "--push_to_hub", "--hub_token", WRITER]
    with command.start(*line) as process:
        wait_until(lambda: hub.requests)
        process.terminate()
        said = process.communicate()[1]  # which waits for all who have the pipe
    assert (process.returncode, said) == (-signal.SIGTERM, "")


def test_a_card_keeps_the_hubs_names_and_loses_folders(monkeypatch):
    from packtrain._local_paths import public_card

    assert public_card("  --fsdp_config /home/a/f.json", set(), "") == "  --fsdp_config f.json"
    monkeypatch.setenv("USER", "ada")
    assert (
        public_card("  --cache_dir /scratch/ada\n", {"cache_dir"}, "") == "  --cache_dir folder\n"
    )

    card = (
        "---\ntags:\n- packtrain\n---\nFrom the model in /home/ada/my\\_base.\n"
        'base = "/home/ada/my_base"\n'
        "  --tokenizer_name google-t5/t5-small \\\n  --dataset_name stanfordnlp/imdb \\\n"
        "  --test_file 'clients/a b.csv' clients/c.csv \\\n  --source_prefix 'either/or: '\n"
    )
    assert public_card(card, {"tokenizer_name", "test_file"}, "ada/out") == (
        '---\ndatasets:\n- "stanfordnlp/imdb"\ntags:\n- packtrain\n---\n'
        'From the model in my_base.\nbase = "my_base"\n'
        "  --tokenizer_name google-t5/t5-small \\\n  --dataset_name stanfordnlp/imdb \\\n"
        "  --test_file 'a b.csv' c.csv \\\n  --source_prefix 'either/or: '\n"
    )
