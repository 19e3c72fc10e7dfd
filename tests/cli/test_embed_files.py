"""Which columns embed reads, the prompts that it adds, and the files and models that it refuses."""

import json

import pytest
from embedding import EMBED, MODULES, sentence_model
from harness import BERT, flags, parse_lines

A, B, C = "Tomas left the town today", "The ferry sailed at noon", "It rained in Oslo again"
D = "Anna drew a sign there"


@pytest.fixture
def inspect(packtrain):
    def run(file, split="train", status=0, **settings):
        words = flags(**{f"{split}_file": file} | settings)
        done = packtrain("inspect", "embed", *words, status=status)
        return done.error if status else parse_lines(done.stdout)[0]

    return run


def read_as(row):
    return tuple(row.get(key) for key in ("text", "text_pair", "negatives", "score"))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"positive": B, "anchor": A}, (A, B, None, None)),
        ({"Negative": C, "Positive": B, "Query": A, "id": 3}, (A, B, [C], None)),
        ({"query": A, "pos": [B], "neg": [C, "", D]}, (A, B, [C, D], None)),
        ({"query": A, "answer": B, "negative_1": C, "negative_2": D}, (A, B, [C, D], None)),
        ({"anchor": A, "positive": B, "score": 0.5}, (A, B, None, None)),
        ({"title": "Ferries", "context": B, "question": A, "year": 7}, (A, B, None, None)),
        ({"score": "4,5", "sentence2": B, "sentence1": A}, (A, B, None, 4.5)),
        ({"question1": A, "question2": B, "is_duplicate": True}, (A, B, None, 1)),
        ({"query": A, "document": B, "relevance": 2}, (A, B, None, 2)),
        ({"title": A, "body": B}, (A, B, None, None)),
        ({"word": "ferry", "synonym": "boat"}, ("ferry", "boat", None, None)),
    ],
)
def test_columns_by_name_and_then_by_order(inspect, data, row, expected):
    assert read_as(inspect(data(row, row))) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([f"{A},{B},4.5", f"{C},{D},1"], (A, B, None, 4.5)),
        ([f"{A},{B},{C}", f"{C},{D},{A}"], (A, B, [C], None)),
        (["anchor,positive,negative", f"{A},{B},{C}"], (A, B, [C], None)),
        (["query,pos,neg", f"""{A},['{B}'],"['{C}', '{D}']\""""], (A, B, [C, D], None)),
    ],
)
def test_tables(inspect, text, lines, expected):
    assert read_as(inspect(text(*lines, name="rows.csv"))) == expected


def test_the_flags_that_a_doubt_prints_settle_it(inspect, data):
    file = data({"asked": A, "good": B, "bad": C})
    error = inspect(file, status=2)
    pair = {"text_column_name": "asked", "text_pair_column_name": "good"}
    assert " ".join(flags(**pair)) in error and "--negative_column_names bad" in error
    assert read_as(inspect(file, **pair)) == (A, B, None, None)
    assert read_as(inspect(file, negative_column_names="bad", **pair)) == (A, B, [C], None)
    file = data({"sentence1": A, "sentence2": B, "grade": 2})
    assert "--label_column_name grade if it does, or --loss in_batch" in inspect(file, status=2)
    assert read_as(inspect(file, label_column_name="grade")) == (A, B, None, 2)
    assert read_as(inspect(file, loss="in_batch")) == (A, B, None, None)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (("anchor", "positive", "label"), (1, 0)),
        (("anchor", "positive", "score"), (0.9, 0.1)),
        (("question", "answer", "is_correct"), (True, False)),
        (("sentence1", "sentence2", "relation"), ("entailment", "contradiction")),
    ],
)
def test_a_column_that_may_deny_a_pair_is_not_ignored(inspect, data, names, values):
    file = data(*(dict(zip(names, (A, B, value), strict=True)) for value in 2 * values))
    assert f'"{names[2]}" could hold the pairs\' scores' in inspect(file, status=2)
    assert read_as(inspect(file, loss="in_batch")) == (A, B, None, None)


def test_ids_without_a_header_are_not_scores(inspect, text):
    file = text(*(f"{i},{A},{B}" for i in range(4)), name="ids.csv")
    assert '"column_1" could hold the pairs\' scores' in inspect(file, status=2)
    file = text(*(f"{1 - i % 2},{A},{B}" for i in range(4)), name="labels.csv")
    assert read_as(inspect(file)) == (A, B, None, 1)


def test_the_ids_of_nli_classes_are_not_scores(inspect, data):
    file = data(*({"premise": A, "hypothesis": B, "label": label} for label in (2, 0, -1, 1)))
    assert "could be classes, as in NLI data" in inspect(file, status=2)
    assert read_as(inspect(file, label_column_name="label")) == (A, B, None, 2)
    file = data({"sentence1": A, "sentence2": B, "gold_label": "neutral"})
    assert read_as(inspect(file, "test")) == (A, B, None, None)


def test_a_file_may_be_of_another_kind_than_the_models(packtrain, inspect, text, data):
    def trained(file):
        return packtrain.job("embed", train_file=file, do_train=True, max_steps=1).folder

    model = trained(text(f"{A},{B},{C}", f"{C},{D},{A}", name="triplets.csv"))
    for lines, split, expected in [
        ([f"{A},{B},4.5", f"{C},{D},1"], "validation", (A, B, None, 4.5)),
        ([f"{A},{B},{C},{D}"] * 2, "validation", (A, B, [C, D], None)),
        ([f"7,{A}", f"8,{B}"], "test", (A, None, None, None)),
    ]:
        file = text(*lines, name="other.csv")
        assert read_as(inspect(file, split, model_name_or_path=model)) == expected
    model = trained(data(*[PAIR | {"negative_1": C}] * 2))
    file = data(PAIR | {"negative_1": C, "negative_2": D})
    assert read_as(inspect(file, model_name_or_path=model)) == (A, B, [C, D], None)
    file = data({"anchor": A, "passage": B})
    assert read_as(inspect(file, "test", model_name_or_path=model)) == (A, B, None, None)


def test_a_test_file_may_have_one_text(inspect, data):
    assert read_as(inspect(data({"positive": B, "label": 1}), "test")) == (B, None, None, None)
    file = data({"sentence1": A, "sentence2": "4711"})
    assert read_as(inspect(file, "test")) == (A, "4711", None, None)
    file = data({"question": A, "context": B})
    assert read_as(inspect(file, "test")) == (A, B, None, None)
    assert read_as(inspect(file, "test", text_column_name="context")) == (B, None, None, None)


SCORED = {"sentence1": A, "sentence2": B, "score": 1}
PAIR = {"anchor": A, "positive": B}


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ([{"text": A, "label": 1}], {}, "no column with the second text"),
        ([SCORED, SCORED | {"score": "high"}], {}, ':2: the score in "score" is "high"'),
        ([SCORED, SCORED], {}, "all pairs have the same score"),
        ([SCORED], {"class_names": '{"score": ["a", "b", "c"]}'}, "3 classes, and no scores"),
        ([SCORED], {"class_names": '{"score": ["entailment", "not_entailment"]}'}, "2 classes"),
        ([{"question": A, "answer": [B, C]}], {}, ':1: "answer" lists 2 texts'),
        ([PAIR, {"anchor": C}], {}, ':2: no column "positive" in this row'),
        ([PAIR, PAIR | {"positive": [B, C]}], {}, ':2: "positive" lists 2 texts'),
        ([PAIR | {"neg": [C] * 1001}], {}, ":1: the row has more than the limit of 1000"),
        ([PAIR, PAIR], {"loss": "cosent"}, "needs a score for each pair"),
        ([PAIR, PAIR], {"per_device_train_batch_size": 1}, "an update has only one pair"),
        ([PAIR, PAIR], {"prompts": '{"query": 3}'}, 'the prompt "query" is no text'),
        ([PAIR, PAIR], {"prompt_name": "query"}, "none of the model's prompts"),
    ],
)
def test_bad_data(packtrain, data, rows, settings, cause):
    packtrain.refuses(cause, command=["embed"], train_file=data(*rows), do_train=True, **settings)


def test_the_files_of_a_split_must_be_alike(packtrain, data):
    files = data(SCORED, name="a.json"), data(PAIR, name="b.json")
    packtrain.refuses(
        "b.json:1: this file has no scores", command=["embed", "--train_file", *files]
    )


def test_half_a_pair_is_left_out_but_predicted(packtrain, text):
    lines = ["sentence1,sentence2,score", f"{A},{B},1", f"{C},{D},2", f"{A},{D},4"]
    file = text(*lines, "Total,,7", name="total.csv")
    run = packtrain.job("embed", validation_file=file, test_file=file)
    assert ":5: a text of the pair is empty; such rows are left out (1 in all)" in run.warnings
    assert run.results["eval_samples"] == 3 and len(run.predictions) == 4
    assert run.results["predict_loss"] == pytest.approx(run.results["eval_loss"], rel=1e-4)


def test_rows_without_a_score_are_counted(packtrain, data):
    file = data(SCORED, SCORED | {"score": None}, SCORED | {"score": 2}, SCORED | {"score": "NA"})
    run = packtrain.job("embed", validation_file=file)
    assert ":2: there is no label; such rows are left out (2 in all)" in run.warnings
    assert run.results["eval_samples"] == 2


@pytest.mark.parametrize(
    ("row", "split", "settings", "expected"),
    [
        (PAIR | {"negative": C}, "train", {}, ["Q ", "D ", "D "]),
        (SCORED, "train", {}, ["U ", "U "]),
        (SCORED, "train", {"prompts": '{"sentence2": "X "}'}, ["U ", "X "]),
        (PAIR, "train", {"prompts": '{"query": "X "}'}, ["X ", "D "]),
        ({"text": A}, "test", {}, ["U "]),
        ({"text": A}, "test", {"prompt_name": "passage"}, ["D "]),
    ],
)
def test_prompts(inspect, data, text, tmp_path, row, split, settings, expected):
    prompts = {"query": "Q ", "document": "", "passage": "D ", "usual": "U "}
    config = {"prompts": prompts, "default_prompt_name": "usual"}
    model = sentence_model(tmp_path / "m", "roberta", {"config_sentence_transformers.json": config})
    shown = inspect(data(row), split, model_name_or_path=model, **settings)
    plain = {"model_name_or_path": BERT.with_name("roberta"), "split": "test"}
    assert shown.get("windows", [shown["input_ids"]]) == [
        inspect(text(prompt + cell), **plain)["input_ids"]
        for prompt, cell in zip(expected, (A, B, C), strict=False)
    ]


DENSE = {"idx": 2, "name": "2", "path": "2_Dense", "type": "sentence_transformers.models.Dense"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("modules.json", [*MODULES[:2], DENSE], "module sentence_transformers.models.Dense"),
        ("modules.json", [MODULES[0], MODULES[1] | {"path": "../x"}], '"../x" is not supported'),
        ("modules.json", {}, "expected a JSON list"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "only one of the poolings"),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]}, "only one of the poolings"),
        ("sentence_bert_config.json", {"do_lower_case": True}, "a tokenizer that keeps the case"),
        ("sentence_bert_config.json", {"query_length": 32}, "query_length is not supported"),
    ],
)
def test_a_model_that_would_be_computed_otherwise(packtrain, text, tmp_path, name, content, cause):
    model = sentence_model(tmp_path / "model", "roberta", {name: content})
    packtrain.refuses(cause, command=["embed"], model_name_or_path=model, test_file=text(A))


def test_predict_knows_a_model_for_embeddings(packtrain, text, tmp_path):
    """Some name the head that they started from. The length and the width are the folder's."""
    files = {
        "sentence_bert_config.json": {"max_seq_length": 5},
        "config_sentence_transformers.json": {"truncate_dim": 4},
    }
    model = sentence_model(tmp_path / "m", "roberta", files, architectures=["RobertaForMaskedLM"])
    run = packtrain.job("predict", model_name_or_path=model, test_file=text(A))
    assert len(run.predictions[0]["embedding"]) == 4 and "cut at 5 tokens" in run.warnings


def test_another_task_leaves_none_of_its_files(packtrain):
    """They would make sentence-transformers take the new model for the old one."""
    file = EMBED / "train.scored.jsonl"
    settings = {"train_file": file, "do_train": True, "max_steps": 1, "save_strategy": "no"}
    first = packtrain.job("embed", **settings)
    assert json.loads((first.folder / "modules.json").read_text())[1]["path"] == "1_Pooling"
    packtrain.job("classify", output_dir=first.folder, overwrite_output_dir=True, **settings)
    assert not [*first.folder.glob("modules.json"), *first.folder.glob("1_Pooling")]
