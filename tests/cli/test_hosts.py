"""The same command on two hosts of a slice, each a process with a fake TPU of its own."""

import pytest
from fake_tpu import RECIPE, assert_nothing_saved, assert_same_run, dropout_model, on_hosts
from harness import DEV, TRAINING, read_json

HOLLOW = {"hollow": 1}


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return RECIPE | {"model_name_or_path": dropout_model(tmp_path_factory.mktemp("dropout"))}


@pytest.fixture(scope="module")
def hosts(packtrain, recipe):
    return on_hosts(packtrain, recipe | {"per_device_train_batch_size": 1})


def test_two_hosts_give_the_weights_scores_and_predictions_of_one_cpu(packtrain, recipe, hosts):
    assert_same_run(hosts[0], packtrain.ner(**recipe, per_device_train_batch_size=8))
    assert hosts[0].stats["devices"] == 8


def test_only_the_first_host_writes(hosts):
    first, second = hosts
    assert (first.folder / "model.safetensors").is_file()
    assert not second.folder.exists() or list(second.folder.iterdir()) == []


def test_four_hosts_make_the_same_launches(packtrain, tmp_path):
    reports = [tmp_path / f"{host}.json" for host in range(4)]
    settings = TRAINING | {"validation_file": DEV, "eval_strategy": "steps", "eval_steps": 3}
    on_hosts(packtrain, settings, variables=[HOLLOW | {"report": path} for path in reports])
    launches = {read_json(path)["launches"] for path in reports}
    assert len(launches) == 1 and launches.pop() >= 10 + 4


def test_a_failure_on_one_host_ends_both(packtrain):
    failing = HOLLOW | {"fault": "replica", "fault_at": 4}
    first, second = on_hosts(packtrain, TRAINING, status=1, variables=[HOLLOW, failing])
    assert "Core halted unexpectedly in launch 4" in second.error
    assert "host 1 left the slice" in first.error
    assert_nothing_saved(first)


def test_part_of_a_slice_is_refused(packtrain):
    for run in on_hosts(packtrain, TRAINING | {"num_devices": 4}, status=2):
        assert "a slice of 8 TPU devices" in run.error and "--num_devices" in run.error
