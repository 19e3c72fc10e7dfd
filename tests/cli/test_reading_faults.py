"""Archives, encodings and headers, as `inspect` shows them. Python writes the archives."""

import gzip
import zipfile

import pytest
from harness import parse_lines

TABLE = "text,label\nA fine film,1\nRather dull,0\n"
TEXTS = ["A fine film", "Rather dull"]


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def texts(packtrain, task, path, *flags):
    run = packtrain("inspect", task, "--train_file", path, *flags)
    return [row["text"] for row in parse_lines(run.stdout)]


def refusal(packtrain, path, *flags):
    error = packtrain("inspect", "classify", "--train_file", path, *flags, status=2).error
    assert str(path) in error
    return error


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_a_zip_of_one_file_is_read(packtrain, tmp_path, method):
    extras = {"data/": "", "__MACOSX/data/._train.csv": "\0\5", "data/.DS_Store": "\0"}
    path = zipped(tmp_path / "train.csv.zip", extras | {"data/train.csv": TABLE}, method)
    assert texts(packtrain, "classify", path) == TEXTS


def test_the_name_inside_a_zip_tells_the_format(packtrain, tmp_path):
    path = zipped(tmp_path / "a.csv.zip", {"a.txt": TABLE})
    assert texts(packtrain, "mlm", path) == TABLE.splitlines()
    path = zipped(tmp_path / "a.txt.zip", {"a.csv.gz": gzip.compress(TABLE.encode())})
    assert texts(packtrain, "mlm", path) == TEXTS


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.csv": TABLE, "test.csv": TABLE}, "several files, such as 'train.csv' and 'test"),
        ({"[Content_Types].xml": "", "xl/workbook.xml": ""}, "a spreadsheet"),
        ({"mimetype": "", "content.xml": ""}, "a spreadsheet"),
        ({"data/": ""}, "holds no file"),
    ],
)
def test_other_zips_are_refused_by_name(packtrain, tmp_path, files, cause):
    assert cause in refusal(packtrain, zipped(tmp_path / "a.zip", files))


@pytest.mark.parametrize("rows", [1, 20000])
@pytest.mark.parametrize("damage", [b"dusk", b"du\xffl", None])
def test_a_damaged_zip_is_refused(packtrain, tmp_path, rows, damage):
    table = TABLE + "More of it,1\n" * rows
    path = zipped(tmp_path / "a.zip", {"a.csv": table}, zipfile.ZIP_STORED)
    content = path.read_bytes()
    path.write_bytes(content.replace(b"dull", damage) if damage else content[:-30])
    assert "cannot read the zip archive" in refusal(packtrain, path)


def test_one_encoding_serves_a_file_without_a_mark_and_one_with(packtrain, tmp_path):
    for name, encoding in [("a.csv", "cp1250"), ("b.csv", "utf-8-sig")]:
        (tmp_path / name).write_text("text,label\nŁódź nocą,1\n", encoding)
    found = texts(packtrain, "classify", tmp_path / "?.csv", "--encoding", "cp1250")
    assert found == ["Łódź nocą"] * 2
    assert "'polish' is no encoding" in refusal(packtrain, tmp_path / "a.csv", "--encoding=polish")


def test_the_user_says_whether_a_doubtful_row_is_a_header(packtrain, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Great film,positive\nDull plot,negative\nSlow start,negative\n")
    error = refusal(packtrain, path)
    assert "'Great film,positive'" in error
    assert "--header true" in error and "--header false" in error
    for header, text, label, expected in [
        ("false", "column_1", "column_2", ["Great film", "Dull plot", "Slow start"]),
        ("true", "Great film", "positive", ["Dull plot", "Slow start"]),
    ]:
        flags = ("--header", header, "--text_column_name", text, "--label_column_name", label)
        assert texts(packtrain, "classify", path, *flags) == expected


def test_a_last_row_called_average_is_an_example(packtrain, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(TABLE + "Average,1\n")
    assert texts(packtrain, "classify", path) == [*TEXTS, "Average"]
