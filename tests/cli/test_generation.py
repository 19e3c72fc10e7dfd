"""Generated texts against those that Transformers stored; see tests/references/generations.py."""

import functools
import re

import pytest
from harness import FIXTURES, read_json
from samples import write_lines
from stored_cases import GENERATIONS

STORED = read_json(GENERATIONS)
SEARCHES = STORED["searches"]
FLAGS = {
    "max_length": "generation_max_length",
    "min_length": "generation_min_length",
    "early_stopping": "generation_early_stopping",
}


def search_flags(search):
    settings = SEARCHES[search]["settings"]
    return {FLAGS.get(key, key): str(value).lower() for key, value in settings.items()}


def texts(run):
    return [row["text"] for row in run.predictions]


def count_cut(run):
    found = re.search(r"(\d+) of \d+ outputs were cut", run.warnings)
    return int(found[1]) if found else 0


@pytest.fixture(scope="module")
def generate(packtrain, tmp_path_factory):
    """By default with fewer cache slots than sources, so that slots are used again."""
    file = tmp_path_factory.mktemp("sources") / "test.jsonl"
    write_lines(file, [{"source": source} for source in STORED["sources"]])

    @functools.cache
    def run(model, search, **changes):
        settings = {"test_file": file, "per_device_eval_batch_size": 5} | search_flags(search)
        return packtrain.job("seq2seq", model_name_or_path=FIXTURES / model, **settings | changes)

    return run


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("model", ["t5", "flan-t5"])
def test_same_texts_as_transformers(generate, model, search):
    run, expected = generate(model, search), SEARCHES[search][model]
    assert texts(run) == expected["texts"]
    assert count_cut(run) == expected["cut"]
    assert run.stats["programs"] == 2


@pytest.mark.parametrize(
    ("search", "devices", "slots"),
    [("greedy", 8, 1), ("beams, no 2-gram twice", 3, 2), ("4 beams", 1, None)],
)
def test_devices_and_slots_change_no_text(generate, search, devices, slots):
    run = generate("t5", search, num_devices=devices, per_device_eval_batch_size=slots)
    assert run.stats["devices"] == devices
    assert texts(run) == SEARCHES[search]["t5"]["texts"]


def test_fewer_sources_than_devices(generate):
    run = generate("t5", "greedy", num_devices=8, max_predict_samples=3)
    assert texts(run) == SEARCHES["greedy"]["t5"]["texts"][:3]
