"""Only src/task and the option rows know a task by name. The rest asks the task."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NAMES = sorted(folder.name for folder in (ROOT / "src/task").iterdir() if folder.is_dir())
EXAMPLES = r'/\*.*?\*/|""".*?"""|\bLiteral\[[^]]*\]'  # comments, docstrings and annotations
# A column of CoNLL files has the same name as a task.
COLUMN = '"ner_tag", "ner",'


def named_tasks(source):
    code = re.sub(EXAMPLES, "", source, flags=re.DOTALL).replace(COLUMN, "")
    return [
        name for name in NAMES if re.search(rf"""(["']){name}\1|\b{name.upper()}_TASK\b""", code)
    ]


def test_no_code_outside_the_tasks_names_one():
    files = [*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "python").rglob("*.py")]
    outside = [file for file in files if not file.is_relative_to(ROOT / "src/task")]
    assert len(outside) > 100
    assert {str(file): found for file in outside if (found := named_tasks(file.read_text()))} == {}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ('if (string_equal(task, "mlm")) {', ["mlm"]),
        ("if (kind == &SEQ2SEQ_TASK) {", ["seq2seq"]),
        ("if task in ('classify', 'ner'):", ["classify", "ner"]),
        ('/* Such as "ner". */ fail("as in `packtrain ner FLAGS`");', []),
    ],
)
def test_the_check_tells_comparisons_from_examples(source, found):
    assert named_tasks(source) == found
