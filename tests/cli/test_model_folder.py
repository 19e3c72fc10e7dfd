"""No name or link among a model's files leads outside its folder. Nothing here is compiled."""

import json
import zipfile

import pytest
from harness import BERT, FIXTURES, TRAIN, read_json, read_weights
from samples import copy_model

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
SNAPSHOT = "hub/models--owner--model/snapshots/" + "1" * 40
OUTSIDE = "outside the model's folder"


def move_and_link(path, place, target=None):
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)
    path.symlink_to(target or place)


def check_opened(packtrain, model):
    """It gets as far as the device, which is looked for after the weights are matched."""
    run = packtrain.ner(model_name_or_path=model, train_file=TRAIN, device="tpu", status=1)
    assert "TPU" in run.error


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("folder", ["model", SNAPSHOT], ids=["folder", "snapshot"])
def test_a_link_may_not_leave(packtrain, tmp_path, folder, name):
    model = copy_model(tmp_path / folder)
    move_and_link(model / name, tmp_path / f"{folder}-sibling" / name)
    packtrain.refuses(model / name, OUTSIDE, "cp -rL", model_name_or_path=model, train_file=TRAIN)


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize("folder", ["model", SNAPSHOT], ids=["folder", "cache"])
def test_an_adapter_of_another_kind_is_refused_by_name(packtrain, tmp_path, folder, is_alone):
    model = copy_model(tmp_path / folder)
    for name in FILES if is_alone else []:
        (model / name).unlink()
    (model / "adapter_config.json").write_text('{"peft_type": "IA3"}')
    settings = {"model_name_or_path": model}
    if folder == SNAPSHOT:
        (model.parents[1] / "refs").mkdir()
        (model.parents[1] / "refs/main").write_text(model.name)
        settings = {"model_name_or_path": "owner/model", "cache_dir": tmp_path / "hub"}
    for command in ("ner", "predict"):
        fragments = ("adapter_config.json: peft_type is IA3", "merge_and_unload")
        packtrain.refuses(*fragments, command=[command], test_file=TRAIN, **settings)


def test_nor_by_way_of_another_link(packtrain, tmp_path):
    model = copy_model(tmp_path / SNAPSHOT)
    (model.parents[1] / "blobs").symlink_to(tmp_path / "private")
    move_and_link(model / FILES[0], tmp_path / "private/a", "../../blobs/a")
    packtrain.refuses(OUTSIDE, model_name_or_path=model, train_file=TRAIN)


def test_an_unused_file_is_not_carried_into_the_output(packtrain, tmp_path, text):
    model = copy_model(tmp_path / "model")
    (model / "vocab.txt").symlink_to(text("private"))
    packtrain.refuses("vocab.txt", OUTSIDE, tokenizer_name=model, train_file=TRAIN)


def test_links_inside_a_folder_and_to_it_are_followed(packtrain, tmp_path):
    model = copy_model(tmp_path / "model")
    for name in FILES:
        move_and_link(model / name, model / ".objects" / name, f".objects/{name}")
    (tmp_path / "latest").symlink_to(model)
    check_opened(packtrain, tmp_path / "latest")


def test_a_snapshots_links_to_the_caches_blobs_are_followed(packtrain, tmp_path):
    model = copy_model(tmp_path / SNAPSHOT)
    blobs = model.parents[1] / "blobs"
    for name in FILES:
        move_and_link(model / name, blobs / name, f"../../blobs/{name}")
    move_and_link(blobs / FILES[1], tmp_path / "hub/blobs/ab/abcd", "../../blobs/ab/abcd")
    check_opened(packtrain, model)


@pytest.mark.parametrize("index", ["model.safetensors.index.json", "pytorch_model.bin.index.json"])
@pytest.mark.parametrize("shard", ["../shard", "{}/shard", "inner/../../shard", "link"])
def test_an_index_names_only_its_neighbours(packtrain, tmp_path, index, shard):
    model = copy_model(tmp_path / "model")
    (model / "model.safetensors").rename(tmp_path / "shard")
    (model / "inner").mkdir()
    (model / "link").symlink_to("../shard")
    names = dict.fromkeys(read_weights(BERT), shard.format(tmp_path))
    (model / index).write_text(json.dumps({"weight_map": names}))
    cause = OUTSIDE if shard == "link" else "the model's own folder"
    packtrain.refuses(cause, model_name_or_path=model, train_file=TRAIN)


def test_paths_in_the_tokenizers_settings_are_not_opened(packtrain, tmp_path):
    model = copy_model(tmp_path / "model")
    other = copy_model(tmp_path / "other", FIXTURES / "roberta") / "tokenizer.json"
    keys = ("tokenizer_file", "vocab_file", "special_tokens_map_file", "name_or_path")
    settings = read_json(model / "tokenizer_config.json") | dict.fromkeys(keys, str(other))
    (model / "tokenizer_config.json").write_text(json.dumps(settings))
    ours, usual = (packtrain.inspect(TRAIN, model_name_or_path=path) for path in (model, BERT))
    assert ours.stdout == usual.stdout

    settings["fast_tokenizer_files"] = ["../other/tokenizer.json"]
    (model / "tokenizer_config.json").write_text(json.dumps(settings))
    packtrain.refuses("fast_tokenizer_files", model_name_or_path=model, train_file=TRAIN)


def test_zip_members_are_neither_unpacked_nor_looked_for_on_disk(packtrain, tmp_path):
    model = copy_model(tmp_path / "model")
    (model / "model.safetensors").unlink()
    with (
        zipfile.ZipFile(FIXTURES / "store/torch/zip/pytorch_model.bin") as source,
        zipfile.ZipFile(model / "pytorch_model.bin", "w") as archive,
    ):
        for name in source.namelist():
            inner = name.split("/", 1)[1]
            if inner.startswith("data/"):
                (tmp_path / inner).parent.mkdir(exist_ok=True)
                (tmp_path / inner).write_bytes(source.read(name))
            else:
                archive.writestr(f"../{inner}", source.read(name))
    before = sorted(tmp_path.rglob("*"))
    packtrain.refuses("pytorch_model.bin", "storage", model_name_or_path=model, train_file=TRAIN)
    assert sorted(tmp_path.rglob("*")) == before
