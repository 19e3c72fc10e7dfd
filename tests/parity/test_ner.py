"""Token classification on hub models, live against Transformers."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import conll
import peer
import pytest
import score
import torch
import transformers

SAMPLE = Path(__file__).resolve().parents[2] / "examples/ner"
NO_DROPOUT = {
    "distilbert-base-uncased": {"dropout": 0.0, "attention_dropout": 0.0},
    "bert-base-cased": {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0},
}
UPDATES = 10
# Brisk enough that ten updates find entities.
# No weight decay: at this rate its step is so near the rounding of a weight that rounding would
# fill the tolerance. The stored references cover it.
RECIPE = (
    f"--train_file={SAMPLE / 'train.conll'}",
    "--train_sampling_strategy=sequential",
    "--per_device_train_batch_size=16",
    f"--max_steps={UPDATES}",
    "--learning_rate=2e-4",
    "--lr_scheduler_type=constant",
    "--logging_steps=1",
    "--save_strategy=no",
    "--do_train",
)
# Trainer runs on one CPU device, and the global batch must be the same.
DEVICE = "--device=cpu"
TOLERANCE = 1e-3
# Their true gradient is zero, and Adam turns its noise into full steps.
KEY_BIASES = ("attention.self.key.bias", "attention.k_lin.bias")
MAX_LENGTH = 512  # no sentence is longer; tests/cli covers the windows of those that are
AWKWARD_SENTENCES = [
    # Words without tokens: before an entity, at its start, and as the whole sentence.
    conll.Sentence(["In", "\u200b", "Lima", "."], ["O", "O", "B-LOC", "O"]),
    conll.Sentence(["Ask", "\u00ad", "Maria", "Silva"], ["O", "B-PER", "I-PER", "I-PER"]),
    conll.Sentence(["\u200b"], ["B-ORG"]),
    # Far longer than the rest.
    conll.Sentence(["from", "Oslo", "to", "Ouagadougou"] * 15, ["O", "B-LOC"] * 30),
]
WNUT_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}


class Run(NamedTuple):
    start: Path
    output: Path


def load_model(folder):
    model, report = transformers.AutoModelForTokenClassification.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values()), report
    return model


def logged(history, key):
    return [row[key] for row in history if "loss" in row]


def write_start(name, folder):
    """The hub model without dropout and with a head, so that nothing is left to chance."""
    tags = sorted({tag for each in conll.read(SAMPLE / "train.conll") for tag in each.tags})
    torch.manual_seed(0)
    transformers.AutoModelForTokenClassification.from_pretrained(
        name,
        id2label=dict(enumerate(tags)),
        label2id={tag: index for index, tag in enumerate(tags)},
        **NO_DROPOUT[name],
    ).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)


@pytest.fixture(scope="module", params=NO_DROPOUT)
def run(request, packtrain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ner")
    start, output = folder / "start", folder / "output"
    write_start(request.param, start)
    packtrain("ner", f"--model_name_or_path={start}", f"--output_dir={output}", *RECIPE, DEVICE)
    yield Run(start, output)
    shutil.rmtree(folder)  # pytest would keep a gigabyte of weights


def test_updates_agree(run, tmp_path):
    flags = [f"--model_name_or_path={run.start}", f"--output_dir={tmp_path}", *RECIPE]
    trainer = peer.build_trainer("ner", flags)
    trainer.train()

    history = json.loads((run.output / "trainer_state.json").read_bytes())["log_history"]
    assert logged(history, "step") == list(range(1, UPDATES + 1))
    for key in ("loss", "grad_norm", "learning_rate"):
        expected = logged(trainer.state.log_history, key)
        assert logged(history, key) == pytest.approx(expected, rel=TOLERANCE), key

    start, ours = load_model(run.start).state_dict(), load_model(run.output).state_dict()
    errors = {
        name: float((ours[name] - theirs).norm() / (theirs - start[name]).norm())
        for name, theirs in trainer.model.state_dict().items()
        if not name.endswith(KEY_BIASES)
    }
    # Written so that NaN fails.
    assert {name: error for name, error in errors.items() if not error <= TOLERANCE} == {}


def test_transformers_loads_the_output(run):
    before, after = load_model(run.start).config, load_model(run.output).config
    for key in ("architectures", "id2label", "label2id"):
        assert getattr(after, key) == getattr(before, key)

    text = "Zoë flew from Łódź to NEW YORK, unaccompanied."
    original, saved = map(transformers.AutoTokenizer.from_pretrained, run)
    assert saved(text) == original(text)
    assert saved.model_max_length == original.model_max_length


def check_scores_and_tags(packtrain, model, sentences, folder):
    file, output = folder / "sentences.conll", folder / "scored"
    conll.write(file, sentences)
    packtrain(
        "ner",
        f"--model_name_or_path={model}",
        f"--validation_file={file}",
        f"--test_file={file}",
        f"--max_seq_length={MAX_LENGTH}",
        f"--output_dir={output}",
        "--do_eval",
        "--do_predict",
        DEVICE,
    )
    tags = score.predict(str(model), sentences, MAX_LENGTH)
    lines = (output / "predictions.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["tags"] for line in lines] == tags

    expected = peer.entity_scores([sentence.tags for sentence in sentences], tags)
    assert 0 < expected["f1"] < 1, "a trivial score proves nothing"
    results = json.loads((output / "eval_results.json").read_bytes())
    assert {key: results[f"eval_{key}"] for key in expected} == pytest.approx(expected)


def test_scores_and_tags_agree_on_the_sample(run, packtrain, tmp_path):
    sentences = AWKWARD_SENTENCES + conll.read(SAMPLE / "validation.conll")
    check_scores_and_tags(packtrain, run.output, sentences, tmp_path)


def in_sample_types(tag):
    return tag[:2] + WNUT_TYPES[tag[2:]] if tag[2:] in WNUT_TYPES else "O"


def test_scores_and_tags_agree_on_wnut17(data, run, packtrain, tmp_path):
    """Ten updates on WNUT17 itself would find no entity, so its types are mapped to ours."""
    sentences = [
        conll.Sentence(words, list(map(in_sample_types, tags)))
        for words, tags in conll.read(data / "wnut17/emerging.test.annotated")[::16]
    ]
    check_scores_and_tags(packtrain, run.output, sentences, tmp_path)
