"""Generated texts against those that Transformers stored; see tests/references/generations.py."""

import functools
import math
import re
from collections import Counter

import pytest
from harness import FIXTURES, read_json
from samples import write_lines
from stored_cases import DISTRIBUTIONS, GENERATIONS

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
    """Of each row in turn."""
    assert all(row["text"] == row["texts"][0] for row in run.predictions if "texts" in row)
    return [text for row in run.predictions for text in row.get("texts", [row["text"]])]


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


SAMPLED = read_json(DISTRIBUTIONS)
SAMPLING = {"do_sample": True, "top_p": 0.95, "temperature": 1.5, "num_return_sequences": 3}


@pytest.mark.parametrize("case", SAMPLED)
def test_samples_have_the_distribution_of_transformers(packtrain, data, case):
    stored, count = SAMPLED[case], 2048
    returned = 1 if "num_beams" in stored["settings"] else 512
    run = packtrain.job(
        "seq2seq",
        model_name_or_path=FIXTURES / "t5",
        test_file=data(*[{"source": stored["source"]}] * (count // returned)),
        per_device_eval_batch_size=256,
        num_return_sequences=returned,
        **stored["settings"],
    )
    found, shares = Counter(texts(run)), stored["shares"]
    if stored["draws"] is None:
        assert found.keys() <= shares.keys()
    # Pearson's test, with the rare texts as one.
    common = [text for text, share in shares.items() if share * count >= 8]
    cells = [(found[text], shares[text] * count) for text in common]
    cells.append((count - sum(n for n, _ in cells), count - sum(n for _, n in cells)))
    statistic = sum((n - expected) ** 2 / max(expected, 1) for n, expected in cells)
    statistic /= 1 + count / (stored["draws"] or math.inf)
    assert len(common) >= 4 and statistic < len(common) + 4 * math.sqrt(2 * len(common))


def test_a_sample_depends_only_on_the_seed_the_row_and_its_number(generate):
    usual = texts(generate("t5", "greedy", **SAMPLING))
    assert len(set(usual)) > 0.8 * len(usual)
    spread = generate("t5", "greedy", **SAMPLING, num_devices=3, per_device_eval_batch_size=2)
    assert texts(spread) == usual
    assert texts(generate("t5", "greedy", **SAMPLING | {"num_return_sequences": 1})) == usual[::3]
    other = texts(generate("t5", "greedy", **SAMPLING, seed=1))
    assert sum(a == b for a, b in zip(usual, other, strict=True)) < 0.2 * len(usual)
