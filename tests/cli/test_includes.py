"""scripts/check_includes.py, on small trees with one fault each. `make lint` runs it on src."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_includes.py"
TABLE = "# A comment.\nlow: high/other\nhigh: low\n"
TREE = {
    "low/a.h": [],
    "low/b.h": ["low/a.h", "outside.h"],
    "low/inner/c.h": ["low/a.h"],
    "high/d.h": ["low/b.h"],
    "high/other/e.h": [],
}


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, ""),
        ({"low/x.c": ["high/d.h"]}, "low/x.c includes high/d.h, but low may not include high"),
        ({"low/x.c": ["../high/d.h"]}, "low may not include high"),
        ({"high/x.c": ["low/inner/c.h"]}, "high may not include low/inner"),
        ({"new/x.c": []}, "new has no line in modules.txt"),
        ({"low/x.c": ["high/other/e.h"]}, "these modules include each other"),
        ({"low/x.c": ["low/inner/c.h"]}, "these folders include each other"),
        ({"low/a.h": ["b.h"]}, "these headers include each other"),
    ],
)
def test_each_kind_of_fault_fails(tmp_path, changes, fault):
    (tmp_path / "modules.txt").write_text(TABLE)
    for name, headers in (TREE | changes).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    run = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert run.returncode == (1 if fault else 0) and fault in run.stderr
