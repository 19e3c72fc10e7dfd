"""Data sets by name, Parquet files and workbooks."""

import csv
import datetime
import decimal
import json
import os
import random
import re
import signal
import stat
import time

import datasets
import openpyxl
import packtrain
import pandas
import pytest
from pip_command import LABELLED, TRAINING, write_data_set, write_parquet
from python_samples import BERT, QUICK, TEXTS, config, wait_until, weights

NAMES = ["bad", "good"]
REVIEWS = {"text": TEXTS, "label": [0, 1] * 4}  # those of `plain_run`


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    """`datasets` read its settings when it was imported."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def test_a_data_set_trains_as_its_rows_do_and_is_copied_once(train, plain_run, tmp_path, capsys):
    photos = {"photo": [{"bytes": b"\x89PNG", "path": None}] * 8}
    hidden = REVIEWS | {"label": [-1] * 8}
    splits = {"train": REVIEWS | photos, "dev": REVIEWS | photos, "test": hidden | photos}
    name = write_data_set(tmp_path / "reviews", splits, label=NAMES)
    result = train(None, dataset_name=name, test_split_name="test")
    assert weights(result.output_dir) == weights(plain_run.output_dir)
    assert result.model.labels == NAMES and result.predictions == plain_run.predictions
    assert result.metrics["eval_loss"] == plain_run.metrics["eval_loss"]
    said = capsys.readouterr().err
    assert f"{name}[dev]: 8 examples" in said and "no text: photo" in said
    for file in ("README.md", "report.html"):
        text = (result.output_dir / file).read_text()
        assert str(name) in text and "packtrain/rows" not in text
    rows = re.findall(r'class="line">(\d+)</td><td class="text"[^>]*>([^<]*)', text)
    assert "<td>Row</td>" in text and {int(row): shown for row, shown in rows} == dict(
        enumerate(TEXTS)
    )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets.Dataset, "iter", None)
        again = train(None, dataset_name=name, test_split_name="test")
    assert again.metrics["train_runtime"] == result.metrics["train_runtime"]
    write_parquet(name / "default/train.parquet", LABELLED | photos, label=NAMES)
    with pytest.raises(packtrain.InputError, match="differs in the examples"):
        train(None, dataset_name=name, test_split_name="test")


def test_other_splits_are_matched_to_a_model_by_name(plain_run, tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), label=datasets.ClassLabel(names=NAMES[::-1])
    )
    rows = datasets.Dataset.from_dict(LABELLED, features)
    datasets.DatasetDict(test=rows).save_to_disk(tmp_path / "saved")
    rows.to_parquet(tmp_path / "rows.parquet")
    for data in (
        {"dataset_name": tmp_path / "saved", "validation_split_name": "test"},
        {"eval_dataset": tmp_path / "rows.parquet"},
    ):
        scores = packtrain.evaluate(plain_run.model, **data)
        assert scores["eval_loss"] == pytest.approx(plain_run.metrics["eval_loss"], rel=1e-5)
    write_parquet(tmp_path / "capitals.parquet", LABELLED, label=["GOOD", "BAD"])
    scores = packtrain.evaluate(plain_run.model, tmp_path / "capitals.parquet")
    assert scores["eval_loss"] == pytest.approx(plain_run.metrics["eval_loss"], rel=1e-5)
    answers = plain_run.model.predict(tmp_path / "rows.parquet")
    assert [row["label"] for row in answers] == [row["label"] for row in plain_run.predictions]
    plain_run.model.close()


def test_mnli_has_matched_and_mismatched_splits(train, tmp_path, monkeypatch):
    def pairs(count, labels):
        return {"premise": TEXTS[:count], "hypothesis": TEXTS[-count:], "label": labels[:count]}

    known, hidden = [0, 1, 2] * 3, [-1] * 8
    splits = {"train": pairs(8, known)}
    splits |= {"validation_matched": pairs(2, known), "validation_mismatched": pairs(3, known)}
    splits |= {"test_matched": pairs(2, hidden), "test_mismatched": pairs(3, hidden)}
    names = ["entailment", "neutral", "contradiction"]
    write_data_set(tmp_path / "nyu-mll/glue", splits, "mnli", label=names)
    monkeypatch.chdir(tmp_path)
    result = train(None, task_name="MNLI", do_predict=True, max_steps=1)
    out, metrics = result.output_dir, result.metrics
    assert (metrics["eval_samples"], metrics["eval_samples_mm"]) == (2, 3)
    assert "eval_accuracy_mm" in json.loads((out / "all_results.json").read_text())
    assert list(config(out)["id2label"].values()) == names and "predict_loss" not in metrics
    assert len(result.predictions) == 2
    assert len((out / "mnli-mm/predictions.jsonl").read_text().splitlines()) == 3


def test_glues_test_labels_count_unless_they_are_hidden(plain_run, tmp_path):
    name = write_data_set(tmp_path / "glue", {"test": REVIEWS}, "mrpc", label=NAMES)
    data = {"dataset_name": name, "dataset_config_name": "mrpc", "validation_split_name": "test"}
    loss = packtrain.evaluate(plain_run.model, **data)["eval_loss"]
    assert loss == pytest.approx(plain_run.metrics["eval_loss"], rel=1e-5)
    pairs = {"sentence1": TEXTS, "sentence2": TEXTS[::-1], "label": [0.5, 4.2] * 4}
    write_data_set(name, {"train": pairs, "test": pairs | {"label": [-1.0] * 8}}, "stsb")
    data = {"dataset_name": name, "dataset_config_name": "stsb", "do_predict": True}
    result = packtrain.train("embed", BERT, output_dir=tmp_path / "out", **data, **QUICK)
    assert len(result.predictions) == 8 and "predict_spearman_cosine" not in result.metrics


@pytest.mark.parametrize("labels", [NAMES, [0, 1]])
def test_a_data_set_is_scored_beside_a_training_file(train, plain_run, tmp_path, labels):
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows([("text", "label"), *zip(TEXTS, labels * 4, strict=True)])
    name = write_data_set(tmp_path / "reviews", {"dev": REVIEWS}, label=NAMES)
    result = train(tmp_path / "a.csv", dataset_name=name, do_eval=True)
    assert result.metrics["eval_loss"] == plain_run.metrics["eval_loss"]


def test_slices_are_of_the_saved_splits(train, plain_run, tmp_path, capsys):
    """load_dataset would take both of these folders for `train`."""
    rows = datasets.Dataset.from_dict(REVIEWS).cast_column(
        "label", datasets.ClassLabel(names=NAMES)
    )
    splits = datasets.DatasetDict(train=rows, train_more=rows.select(range(7, 1, -1)))
    splits.save_to_disk(tmp_path / "saved")
    slices = {"train_split_name": "train[:25%]+train[-6:]", "validation_split_name": "train[1:4]"}
    result = train(None, dataset_name=tmp_path / "saved", **slices)
    assert weights(result.output_dir) == weights(plain_run.output_dir)
    assert result.metrics["eval_samples"] == 3
    assert re.search(r"3 rows of .*\[train\[1:4]] are also trained on", capsys.readouterr().err)


def test_all_copies_of_a_folder_are_private_and_expire(plain_run, tmp_path):
    def evaluate(count):
        rows = {name: cells[:count] for name, cells in REVIEWS.items()}
        data = write_data_set(tmp_path / "reviews", {"dev": rows}, label=NAMES)
        scores = packtrain.evaluate(plain_run.model, dataset_name=data, cache_dir=tmp_path / "c")
        assert scores["eval_samples"] == count
        return {*tmp_path.rglob("*.arrow"), *folder.glob("*.json")}

    folder = tmp_path / "c/packtrain/rows"
    first = evaluate(8)
    assert len(first) == 2 and all(folder in path.parents for path in first)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for path in folder.iterdir():
        os.utime(path, (0, time.time() - 31 * 24 * 3600))
    assert not first & evaluate(7)


def test_an_edit_is_seen_though_size_and_time_stay(plain_run, tmp_path):
    path = write_parquet(tmp_path / "a.parquet", REVIEWS, label=NAMES)
    before = path.stat()
    first = packtrain.evaluate(plain_run.model, path)["eval_accuracy"]
    write_parquet(path, LABELLED, label=NAMES)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size and first != 0.5
    assert packtrain.evaluate(plain_run.model, path)["eval_accuracy"] == 1 - first


def test_an_interrupted_copy_leaves_nothing(command):
    write_parquet(command.folder / "a.parquet", {"text": ["a"] * 2_000_000})
    folder = command.folder / "c/packtrain/rows"
    with command.start(
        "inspect", "mlm", "--train_file", "a.parquet", "--cache_dir", "c"
    ) as process:
        wait_until(lambda: any(path.stat().st_size for path in folder.glob("*.draft")))
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == -signal.SIGINT and "Traceback" not in said
    assert not any(folder.iterdir())


def test_an_index_of_pandas_is_no_label(train, tmp_path):
    pandas.DataFrame({"text": TEXTS}, index=[3, 1, 2, 0, 7, 5, 4, 6]).to_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(packtrain.InputError, match="found no column with the labels"):
        train(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    "ids", [pandas.RangeIndex(100, 116, 2), [decimal.Decimal(10**18 + i) for i in range(8)]]
)
def test_ids_in_parquet_reach_the_predictions(plain_run, tmp_path, ids):
    frame = pandas.DataFrame({"text": pandas.Categorical(TEXTS)}, index=ids).rename_axis("id")
    frame.to_parquet(tmp_path / "a.parquet")
    with plain_run.model as model:
        answers = model.predict(tmp_path / "a.parquet")
    assert [row["id"] for row in answers] == [*map(int, ids)]
    assert [row["label"] for row in answers] == [row["label"] for row in plain_run.predictions]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"train_split_name": "Train"}, 'train_split_name is "Train", but .* has train, extra'),
        ({"do_predict": True}, "has no test split, only train, extra; choose one with"),
        ({"remove_splits": ["train"]}, "has no train split, only extra"),
        ({"dataset_config": "fr"}, "cannot load .*'fr' not found"),
        ({"train_split_name": "extra"}, r"reviews\[extra\]\[5\]: .*label 7"),
        ({"train_split_name": "extra[4:]"}, r"reviews\[extra\[4:\]\]\[1\]: "),
        ({"train_split_name": "extra", "streaming": True}, r"reviews\[extra\]\[5\]: "),
        ({"train_split_name": "train[:2]+dev"}, "but .* has train, extra"),
        ({"train_split_name": "train[:2]", "streaming": True}, "takes only whole splits"),
    ],
)
def test_mistakes_name_the_data_set(train, tmp_path, keywords, message):
    splits = {"train": REVIEWS, "extra": REVIEWS | {"label": [0, 1, 0, 1, 0, 7, 0, 1]}}
    with pytest.raises(packtrain.InputError, match=message):
        train(
            None,
            dataset_name=write_data_set(tmp_path / "reviews", splits),
            label_list=NAMES,
            **keywords,
        )


def test_a_stream_is_read_to_its_limit_and_rows_are_held_out(train, tmp_path, capsys):
    many = {"text": TEXTS * 3, "label": [0, 1] * 5 + [7] * 14}
    name = write_data_set(tmp_path / "reviews", {"train": many})
    keywords = {"streaming": True, "max_train_samples": 10, "do_eval": True, "max_steps": 1}
    metrics = train(None, dataset_name=name, label_list=NAMES, **keywords).metrics
    assert (metrics["train_samples"], metrics["eval_samples"]) == (9, 1)
    assert "has no validation split" in capsys.readouterr().err


def test_the_command_takes_short_flags_and_nested_columns(command):
    chat = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
    write_data_set(command.folder / "chats", {"sft": {"messages": [chat, chat]}}, "en")
    (command.folder / "flags.json").write_text('{"dataset_train_split": "sft"}')
    rows, _ = command.inspect("clm", "flags.json", "--dataset-na=chats", "--dataset_config", "en")
    assert [(row["row"], row["messages"]) for row in rows] == [(0, chat), (1, chat)]


def test_a_plain_command_starts_no_python_of_its_own(command, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nFine,good\nPoor,bad\n")
    run = command("inspect", "classify", "--train_file", "a.csv", PYTHONPROFILEIMPORTTIME="1")
    assert "packtrain._installation" in run.stderr and "_assistant" not in run.stderr


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_sheet_is_read_as_it_shows(command):
    path = command.folder / "Reviews.XLSX"
    cells = ["007", "NA", 3.0, 2.5, 'Two,\r\n"lines"', datetime.date(2024, 2, 1), True, "#N/A", 42]
    rows = [
        ["Reviews of May"],
        [],
        ["Text", "Label"],
        *([cell, "a"] for cell in cells),
        [],
        ["x", "b"],
    ]
    book = write_workbook(path, Data=rows, Empty=[])
    book["Data"]["A12"].number_format = "00000"
    book.save(path)
    shown, said = command.inspect("classify", "--train_file", path.name)
    texts = ["007", "NA", "3", "2.5", 'Two,\n"lines"', "2024-02-01", "TRUE", "#N/A", "00042"]
    assert [(row["row"], row["text"]) for row in shown] == [*enumerate(texts, 4), (14, "x")]
    assert "Reviews.XLSX:9: cell A9 holds a date" in said and "A11 holds the error #N/A" in said


@pytest.mark.parametrize(
    ("place", "extra", "status", "sign"),
    [
        (9, ["Total", None, 4], 2, "a:10: the label 4 is the sum of all the others"),
        (9, ["Total", None, None], 0, "warning: a:10: a text is empty"),
        (1, [None, None, "-"], 0, "warning: a:2: a text is empty"),
    ],
)
def test_totals_and_units_in_a_sheet_are_as_in_csv(command, place, extra, status, sign):
    rows = [["id", "text", "label"], *zip("abcdefgh", *REVIEWS.values(), strict=True)]
    rows.insert(place, extra)
    write_workbook(command.folder / "a.xlsx", Data=rows)
    with (command.folder / "a.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    plain, sheet = (
        command("inspect", "classify", "--train_file", name, status=status)
        for name in ("a.csv", "a.xlsx")
    )
    assert sign in sheet.stderr.replace(".xlsx", "") == plain.stderr.replace(".csv", "")
    assert sheet.stdout == plain.stdout.replace('{"line"', '{"row"')


def test_any_texts_pass_through_a_sheet(command):
    draw = random.Random(5)
    pieces = ["a", "é", "語", " ", ",", ";", "\t", '"', "\n", "'", "|", "NA", "0"]
    texts = [f"x{''.join(draw.choices(pieces, k=draw.randrange(9)))}" for _ in range(200)]
    write_workbook(
        command.folder / "b.xlsx",
        One=[["text"], *([text] for text in texts)],
        Two=[["text", "label"], *([text, index % 2] for index, text in enumerate(texts))],
    )
    for task, sheet in (("mlm", "One"), ("classify", "Two")):
        shown, _ = command.inspect(task, "--train_file", "b.xlsx", "--train_split_name", sheet)
        assert [(row["row"], row["text"]) for row in shown] == [*enumerate(texts, 2)]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"A": [["x"]], "B": [["y"]]}, 'has the sheets "A", "B"; choose one with train_split_name'),
        ({"A": [["text", "label"], ["=1+1", 0]]}, r"b\.xlsx:2: cell A2 is a formula without"),
        ({"A": [["text", "label"], ["a\nb", 0], ["c", 7]]}, r"b\.xlsx:3: .*label 7"),
        ({"A": []}, "the workbook is empty"),
    ],
)
def test_unclear_workbooks_are_refused(train, tmp_path, sheets, message):
    write_workbook(tmp_path / "b.xlsx", **sheets)
    with pytest.raises(packtrain.InputError, match=message):
        train(tmp_path / "b.xlsx", label_list=NAMES)


@pytest.mark.parametrize("name", ["cut.parquet", "cut.xlsx"])
def test_damaged_files_are_named(train, tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\3\4 and no more")
    with pytest.raises(packtrain.InputError, match=f"{name}: cannot read the file as"):
        train(tmp_path / name)


def test_plan_and_predict_take_parquet_shards(command, plain_run):
    for shard in range(2):
        write_parquet(command.folder / f"part-{shard}.parquet", REVIEWS, label=NAMES)
    plan = command("plan", "classify", *TRAINING, "--train_file", "part-*", "--json")
    assert "part-0.parquet and more" in plan.stderr and json.loads(plan.stdout)["fits"]
    command("predict", "--model_name_or_path", plain_run.output_dir, "--test_file", "part-*")
    lines = (command.folder / "trainer_output/predictions.jsonl").read_text().splitlines()
    expected = [row["label"] for row in plain_run.predictions]
    assert [json.loads(line)["label"] for line in lines] == expected * 2
