"""The keywords of a Trainer tutorial. Transformers' objects have stand-ins here."""

import copy
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import datasets
import packtrain
import pytest
from python_samples import BERT, QUICK, REVIEWS, TEXTS, config, weights

NUMBERED = [{"text": text, "label": i % 2} for i, text in enumerate(TEXTS)]


def stock(name, **fields):
    return type(name, (), {"__module__": "transformers.data.data_collator", **fields})()


class Tokenizer:
    """The fixture's, with another length limit."""

    def __init__(self):
        self.folders = []

    def get_vocab(self):
        raise NotImplementedError

    def save_pretrained(self, folder):
        self.folders.append(Path(folder))
        Path(folder).mkdir()
        shutil.copy(BERT / "tokenizer.json", folder)
        settings = json.loads((BERT / "tokenizer_config.json").read_text())
        Path(folder, "tokenizer_config.json").write_text(
            json.dumps(settings | {"model_max_length": 31})
        )


def with_class_names(names):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=names)
    )
    return datasets.Dataset.from_list(NUMBERED, features)


def test_a_tutorial_trains_the_same_model(train, plain_run, capsys):
    tokenizer = Tokenizer()
    keywords = {
        "num_labels": 2,
        "id2label": {"1": "good", "0": "bad"},
        "label2id": {"bad": 0, "good": 1},
        "processing_class": tokenizer,
        "data_collator": stock("DataCollatorWithPadding"),
    }
    result = train(NUMBERED, **keywords)
    assert config(result.output_dir)["id2label"] == {"0": "bad", "1": "good"}
    assert weights(result.output_dir) == weights(plain_run.output_dir)
    saved = json.loads((result.output_dir / "tokenizer_config.json").read_text())
    assert saved["model_max_length"] == 31
    assert "packtrain-data" not in (result.output_dir / "README.md").read_text()
    train(NUMBERED, **keywords)
    assert "holds this run, finished" in capsys.readouterr().err
    assert not any(folder.parent.exists() for folder in tokenizer.folders)


def test_a_loaded_model_keeps_its_tokenizer_object():
    tokenizer = Tokenizer()
    model = packtrain.load(BERT, device="cpu", tokenizer=tokenizer)
    answer = model.predict(TEXTS[0])
    assert model.predict(TEXTS[0]) == answer and len(tokenizer.folders) == 1
    model = copy.deepcopy(model)
    assert not tokenizer.folders[0].exists() and model.predict(TEXTS[0]) == answer


def test_id2label_renames_a_datasets_classes(train, plain_run):
    result = train(with_class_names(["neg", "good"]), id2label={0: "bad", 1: "good"})
    assert weights(result.output_dir) == weights(plain_run.output_dir)


def test_one_label_is_a_regression(train):
    result = train(NUMBERED, num_labels=1, max_steps=1)
    assert config(result.output_dir)["problem_type"] == "regression"


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (REVIEWS, {"num_labels": 3}, 'num_labels is 3, but the training data has 2: "bad", "good"'),
        (REVIEWS, {"id2label": {0: "bad", 1: "fine"}}, r'\[1\]: the label "good" is not in id2l'),
        (
            [*NUMBERED, {"text": "a", "label": 2}],
            {"label2id": {"a": 0, "b": 1}},
            r"\[8\].*label2id",
        ),
        (with_class_names(["a", "b"]), {"id2label": {0: "b", 1: "a"}}, 'gives "a" the id 1, but'),
        (REVIEWS, {"id2label": {1: "bad", 2: "good"}}, "must have the ids 0, 1 and so on"),
        (REVIEWS, {"label2id": {"bad": 0, "good": 0}}, "must have the ids 0, 1 and so on"),
        (REVIEWS, {"id2label": {0: "a", 1: "b"}, "label2id": {"a": 1, "b": 0}}, "contradicts id2l"),
        (REVIEWS, {"id2label": {0: "a", 1: "b"}, "num_labels": 3}, "but id2label has 2"),
        (REVIEWS, {"tokenizer": "a", "tokenizer_name": "b"}, "tokenizer contradicts tokenizer_n"),
        (
            REVIEWS,
            {"data_collator": stock("DataCollatorForLanguageModeling", mlm=True)},
            "masks no tokens",
        ),
        (REVIEWS, {"data_collator": stock("DataCollatorForSeq2Seq", label_pad_token_id=0)}, "-100"),
    ],
)
def test_contradictions(train, tmp_path, data, keywords, message):
    with pytest.raises(packtrain.InputError, match=message):
        train(data, **keywords)
    assert not (tmp_path / "out").exists()


def test_a_masking_collator_becomes_flags(tmp_path):
    def run(name, **keywords):
        keywords |= QUICK | {"max_steps": 1, "line_by_line": True, "output_dir": tmp_path / name}
        return weights(packtrain.train("mlm", BERT, TEXTS, **keywords).output_dir)

    collator = stock("DataCollatorForLanguageModeling", mlm=True, mlm_probability=0.5)
    assert run("a", data_collator=collator) == run("b", mlm_probability=0.5)
    with pytest.raises(packtrain.InputError, match="data_collator contradicts mlm_probability"):
        run("c", data_collator=collator, mlm_probability=0.3)


FLAGS_THAT_CANNOT_WORK = {"neftune_noise_alpha": 5, "learning_rate": -1, "num_beams": 4}


@pytest.mark.parametrize("is_alone", [True, False])
def test_all_that_cannot_work_is_named_at_once(is_alone):
    others = {
        "lerning_rate": 1,
        "compute_loss_func": print,
        "data_collator": lambda rows: rows,
        "processing_class": 3,
        "seed": [1, 2],
        "callbacks": [SimpleNamespace(on_step_end=print)],
    }
    keywords = FLAGS_THAT_CANNOT_WORK | ({} if is_alone else others)
    with pytest.raises(packtrain.InputError) as raised:
        packtrain.train("classify", BERT if is_alone else object(), REVIEWS, **keywords)
    title, *lines = str(raised.value).split("\n- ")
    names = [*keywords] + ([] if is_alone else ["the model must be"])
    assert title == f"{len(names)} things in this call cannot work:" and len(lines) == len(names)
    for name in names:
        assert any(name.replace("callbacks", "callback") in line for line in lines)
    assert "--" not in str(raised.value)
