"""Entities in raw text, live against Transformers' pipeline."""

import json

import conll
import pytest
import raw_entities
from outputs import DEVICE, predict

ROWS = [
    {"text": "Pia Lund's bus left Lima/Lyon.", "label": [[0, 8, "PER"], [25, 29, "LOC"]]},
    {"text": "Omar is in\nPorto Alto", "label": [[0, 4, "PER"], [11, 21, "LOC"]]},
    {"text": "\U0001f600 to \u5317\u4eac, then home", "label": [[5, 7, "LOC"]]},
]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def places(entities):
    return [(entity["start"], entity["end"], entity["label"]) for entity in entities]


def test_a_published_tagger_finds_the_pipelines_entities(data, packtrain, tmp_path):
    model = "dslim/bert-base-NER"
    texts = [" ".join(each.words) for each in conll.read(data / "wnut17/emerging.dev.conll")]
    file = write_lines(tmp_path / "texts.jsonl", ({"text": text} for text in texts))
    found = [row["entities"] for row in predict(packtrain, model, file, tmp_path / "out")]
    pairs = zip(found, raw_entities.entities(model, texts), strict=True)
    alike = [(ours, theirs) for ours, theirs in pairs if places(ours) == places(theirs)]
    gaps = [abs(a["score"] - b["score"]) for pair in alike for a, b in zip(*pair, strict=True)]
    print(f"{len(alike)} of {len(texts)} agree; {len(gaps)} scores within {max(gaps):.1e}")
    assert len(alike) >= 0.99 * len(texts)
    assert len(gaps) > 500 and max(gaps) < 1e-4


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "modernbert", "deberta"])
def test_a_model_trained_on_spans_works_in_the_pipeline(family, packtrain, tmp_path):
    file, model = write_lines(tmp_path / "spans.jsonl", ROWS), tmp_path / "model"
    start = f"--model_name_or_path={raw_entities.FIXTURES / family}"
    schedule = "--max_steps=200", "--learning_rate=0.01"
    packtrain("ner", start, f"--train_file={file}", f"--output_dir={model}", *schedule, DEVICE)
    ours = predict(packtrain, model, file, tmp_path / "out")
    theirs = raw_entities.entities(model, [row["text"] for row in ROWS], "simple")
    for row, prediction, entities in zip(ROWS, ours, theirs, strict=True):
        assert places(prediction["entities"]) == list(map(tuple, row["label"]))
        # With some tokenizers, the pipeline's offsets take in the space before a word.
        assert [(e["text"].strip(), e["end"], e["label"]) for e in entities] == [
            (e["text"], e["end"], e["label"]) for e in prediction["entities"]
        ]
