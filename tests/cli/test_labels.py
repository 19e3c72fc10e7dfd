"""Which classes the head gets, in which order, and when it is replaced."""

import numpy as np
import pytest
from harness import BERT, DEV, TRAIN, read_json, read_weights
from samples import LABELS, copy_model, read_conll, retag

START = read_weights(BERT)
SORTED = sorted(LABELS)
UNNAMED = {str(index): f"LABEL_{index}" for index in range(len(LABELS))}


@pytest.fixture
def bare(tmp_path):
    """A pretrained body, without a head or labels."""
    body = {name: value for name, value in START.items() if name.startswith("bert.")}
    return copy_model(
        tmp_path / "bare", weights=body, id2label=None, label2id=None, architectures=["BertModel"]
    )


@pytest.fixture
def retagged(data):
    return lambda change, path=TRAIN: data(*retag(read_conll(path), change), name=path.stem)


def changed_tensors(run):
    return {name for name, value in run.weights.items() if not np.array_equal(value, START[name])}


def test_the_models_order_wins_for_the_same_set(packtrain):
    run = packtrain.train(learning_rate=0)
    assert run.labels == LABELS
    assert changed_tensors(run) == set()
    assert "Newly initialised weights: none" in run.stderr
    assert "the learning rate is zero at every update" in run.warnings


def test_a_new_head_takes_the_sorted_training_tags(packtrain, bare):
    run, again, other = (
        packtrain.train(model_name_or_path=bare, learning_rate=0, seed=seed) for seed in (1, 1, 2)
    )
    config = read_json(run.folder / "config.json")
    assert run.labels == SORTED
    assert config["label2id"] == {label: index for index, label in enumerate(SORTED)}
    assert config["architectures"] == ["BertForTokenClassification"]
    assert "Newly initialised weights: classifier.weight, classifier.bias" in run.stderr
    head = run.weights["classifier.weight"]
    assert head.std() == pytest.approx(config["initializer_range"], rel=0.3)
    assert np.array_equal(head, again.weights["classifier.weight"])
    assert not np.array_equal(head, other.weights["classifier.weight"])


def test_a_new_head_learns_its_examples(packtrain, bare):
    run = packtrain.train(model_name_or_path=bare, learning_rate=0.005, max_steps=500)
    scored = packtrain.ner(model_name_or_path=run.folder, validation_file=TRAIN)
    assert scored.results["eval_f1"] > 0.9


def test_fewer_labels_replace_only_the_head(packtrain, retagged):
    path = retagged(lambda tag: tag.replace("PER", "LOC"))
    run = packtrain.train(train_file=path, learning_rate=0)
    assert run.labels == ["B-LOC", "I-LOC", "O"]
    assert changed_tensors(run) == {"classifier.weight", "classifier.bias"}
    assert "classifier.weight ([3, 16] replaces [5, 16])" in run.stderr


def test_evaluating_on_fewer_labels_keeps_the_head(packtrain, lookup, data):
    path = data("L/B-LOC P")
    run = packtrain.ner(
        model_name_or_path=lookup, train_file=path, validation_file=path, do_eval=True
    )
    assert (run.results["eval_precision"], run.results["eval_recall"]) == (1 / 2, 1)
    assert "--train_file is not trained on without --do_train" in run.stderr


def test_as_many_other_labels_get_a_new_head(packtrain, retagged):
    path = retagged(lambda tag: tag.replace("PER", "ORG"))
    run = packtrain.train(train_file=path, learning_rate=0)
    assert run.labels == ["B-LOC", "B-ORG", "I-LOC", "I-ORG", "O"]
    assert changed_tensors(run) == {"classifier.weight", "classifier.bias"}
    assert "classifier.weight (the stored one is for other classes)" in run.stderr


def test_evaluation_never_uses_a_random_head(packtrain, bare):
    settings = {"model_name_or_path": bare, "validation_file": DEV, "do_eval": True}
    packtrain.refuses("has no labels", "--do_train", **settings)
    packtrain.refuses("classifier.weight", "--do_train", train_file=TRAIN, **settings)
    packtrain.refuses(
        "is not fine-tuned", command=["predict"], model_name_or_path=bare, test_file=DEV
    )


def test_unnamed_classes_take_their_names_from_the_training_file(packtrain, tmp_path):
    model = copy_model(tmp_path / "model", id2label=UNNAMED)
    run = packtrain.ner(model_name_or_path=model, train_file=TRAIN, test_file=DEV, do_predict=True)
    named = packtrain.ner(test_file=DEV)
    assert run.tags == [[SORTED[LABELS.index(tag)] for tag in tags] for tags in named.tags]


def test_a_validation_tag_must_be_a_class_in_some_letter_case(packtrain, tmp_path):
    path = tmp_path / "dev.conll"
    path.write_text("a\tO\n\nin\tb-loc\nAcme\tB-ORG\n")
    cause = f'{path}:4: the label "B-ORG" is not in the training file'
    packtrain.refuses(cause, train_file=TRAIN, validation_file=path)


def test_an_unknown_test_tag_is_scored_as_missed(packtrain, lookup, data):
    run = packtrain.ner(model_name_or_path=lookup, test_file=data("L/B-LOC", "a/B-ORG"))
    assert 'data.json:2: the label "B-ORG" is not in' in run.warnings
    assert (run.results["predict_recall"], run.results["predict_accuracy"]) == (1 / 2, 1 / 2)


def test_tags_that_differ_in_case_need_a_word_from_the_user(packtrain, retagged):
    path = retagged(lambda tag: tag.replace("I-PER", "b-per"))
    packtrain.refuses('"b-per" and "B-PER" differ only in letter case', train_file=path)
    assert packtrain.train(train_file=path, label_list=",".join(LABELS)).labels == LABELS


@pytest.mark.parametrize("spell", [int, float, str])
def test_numbers_are_the_models_class_ids(packtrain, retagged, spell):
    def number(tag):
        return spell(LABELS.index(tag))

    run = packtrain.train(train_file=retagged(number), validation_file=retagged(number, DEV))
    named = packtrain.train(validation_file=DEV)
    assert run.labels == LABELS
    for key in ("train_loss", "eval_loss", "eval_f1"):
        assert run.results[key] == named.results[key]
    assert "0 is O and 4 is I-LOC" in run.warnings


def test_numbers_are_the_ids_of_unnamed_classes_too(packtrain, retagged, tmp_path):
    model = copy_model(tmp_path / "model", id2label=UNNAMED)
    run = packtrain.ner(model_name_or_path=model, test_file=retagged(LABELS.index, DEV))
    named = packtrain.ner(test_file=DEV)
    for key in ("predict_loss", "predict_accuracy"):
        assert run.results[key] == named.results[key]
    assert '"LABEL_0" is not written like O, B-PER' in run.warnings


def test_other_numbers_are_classes_in_numeric_order(packtrain, retagged):
    def number(tag):
        return 3 * LABELS.index(tag)

    run = packtrain.train(train_file=retagged(number), validation_file=retagged(number, DEV))
    assert run.labels == ["0", "3", "6", "9", "12"]
    assert '"0" is not written like O, B-PER' in run.warnings
