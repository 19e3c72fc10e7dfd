"""Classification, live against Transformers, scikit-learn and SciPy."""

import class_scores
import numpy as np
import peer
import peer_classify
import pytest
import records
import transformers
from outputs import cases_of, load_model, predict, read_results, train
from stored_cases import FIXTURES

SST2_MODEL = "distilbert-base-uncased-finetuned-sst-2-english"


def read_predicted(folder, config):
    """Our labels, and our probabilities or values in the form of class_scores.from_logits."""
    rows = records.read(folder / "predictions.jsonl")
    labels = [row["label"] for row in rows]
    if config.problem_type == class_scores.REGRESSION:
        return labels, np.array(labels)
    names = [config.id2label[index] for index in range(config.num_labels)]
    return labels, np.array([[row["scores"][name] for name in names] for row in rows])


def decide(config, probabilities):
    if config.problem_type == class_scores.MULTI_LABEL:
        return [config.id2label[index] for index in np.flatnonzero(probabilities > 0.5)]
    return config.id2label[probabilities.argmax()]


def check_predictions_and_scores(output, prefix, flags):
    """`output` holds our scores and predictions for the validation file in the peer's `flags`."""
    trainer = peer.build_trainer("classify", [*flags, f"--output_dir={output / 'peer'}"])
    config, theirs = trainer.model.config, trainer.predict(trainer.eval_dataset)
    expected = class_scores.from_logits(config.problem_type, theirs.predictions)
    labels, predicted = read_predicted(output, config)
    np.testing.assert_allclose(predicted, expected, atol=1e-4)
    assert len(set(map(str, labels))) > 1, "a constant prediction proves nothing"
    if config.problem_type != class_scores.REGRESSION:
        assert labels == [decide(config, row) for row in expected]

    gold = peer_classify.hard_labels(config, theirs.label_ids)
    scores = class_scores.compute(config.problem_type, gold, predicted)
    results = read_results(output)
    assert {key: results[f"{prefix}_{key}"] for key in scores} == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("case", cases_of("classify"))
def test_transformers_predicts_the_same_from_the_output(case, packtrain, tmp_path):
    """Trains harder than the stored recipe, and scores the training rows, so that labels vary."""
    file = FIXTURES / case.train_file
    flags = "--max_steps=60", "--learning_rate=1e-2", f"--validation_file={file}"
    output = train(
        packtrain, case, tmp_path, *flags, f"--test_file={file}", "--do_eval", "--do_predict"
    )
    config = load_model(transformers.AutoModelForSequenceClassification, output).config
    assert config.problem_type == case.config["problem_type"]
    assert config.label2id == case.config["label2id"]
    peer_flags = [f"--model_name_or_path={output}", *case.flags, *flags]
    check_predictions_and_scores(output, "eval", peer_flags)


def test_a_published_classifier_predicts_the_same(data, packtrain, tmp_path):
    """SST-2 has the class numbers, and the model has names for them."""
    file, output = data / "sst2/dev.tsv", tmp_path / "out"
    predict(packtrain, SST2_MODEL, file, output)
    peer_flags = [f"--model_name_or_path={SST2_MODEL}", f"--validation_file={file}"]
    check_predictions_and_scores(output, "predict", peer_flags)
    assert read_results(output)["predict_accuracy"] == pytest.approx(0.9106, abs=5e-5)
