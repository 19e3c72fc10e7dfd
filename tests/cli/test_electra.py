"""What is particular to ELECTRA. test_references.py compares its heads with Transformers."""

from dataclasses import replace

import numpy as np
import stored_cases
from harness import FIXTURES, read_json, read_weights

CASE = stored_cases.load()["electra-classify"]
DISCRIMINATOR_HEAD = {
    "discriminator_predictions.dense.weight": np.ones((16, 16), np.float32),
    "discriminator_predictions.dense.bias": np.ones(16, np.float32),
    "discriminator_predictions.dense_prediction.weight": np.ones((1, 16), np.float32),
    "discriminator_predictions.dense_prediction.bias": np.ones(1, np.float32),
}


def test_a_discriminator_starts_a_classifier(packtrain, tmp_path):
    config = {"architectures": ["ElectraForPreTraining"], "id2label": None, "label2id": None}
    model = replace(CASE, config=config).assemble(tmp_path / "model", DISCRIMINATOR_HEAD)
    run = packtrain.job(
        "classify",
        *CASE.flags,
        model_name_or_path=model,
        train_file=FIXTURES / CASE.train_file,
        max_steps=1,  # the first of the warm-up, whose rate is 0
    )
    body = read_weights(model).keys() - DISCRIMINATOR_HEAD.keys()
    assert "electra.embeddings_project.weight" in body
    assert run.weights.keys() == body | CASE.stored("initial/").keys()
    for name in body:
        np.testing.assert_array_equal(run.weights[name], read_weights(model)[name])
    saved = read_json(run.folder / "config.json")
    assert saved["architectures"] == ["ElectraForSequenceClassification"]


def test_embeddings_of_the_hidden_size_are_not_projected(packtrain):
    run = packtrain.job(
        "mlm",
        model_name_or_path=None,
        model_type="electra",
        tokenizer_name=FIXTURES / "electra",
        config_overrides="embedding_size=8,hidden_size=8,num_hidden_layers=1,intermediate_size=8",
        train_file=FIXTURES / "training/train.txt",
        line_by_line=True,
        max_steps=1,
    )
    assert run.weights["electra.embeddings.word_embeddings.weight"].shape[1] == 8
    assert not [name for name in run.weights if "embeddings_project" in name]
