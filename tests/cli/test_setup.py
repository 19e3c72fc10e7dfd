"""`packtrain setup`, with a stand-in for pip."""

import json
import os
import platform
import re
import sys

import pytest
from harness import ROOT
from machines import WHEELS, Machine

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the pins are for x86-64")

# Records its call, and unpacks $MEMBER. With $END, it then fails or has its caller killed.
PYTHON = """#!{python} -IS
import json, os, pathlib, sys
after = dict(zip(sys.argv, sys.argv[1:]))
call = dict(words=sys.argv[1:], pins=open(after["--requirement"]).read(), env=dict(os.environ))
with open(os.environ["CALLS"], "a") as calls:
    print(json.dumps(call), file=calls)
member = pathlib.Path(after["--target"], os.environ["MEMBER"])
member.parent.mkdir(parents=True)
member.write_text(os.environ.get("CONTENT", ""))
print("Collecting the wheel", flush=True)
if os.environ.get("END") == "kill":
    os.kill(os.getppid(), 9)
sys.exit("ERROR: no space left" if "END" in os.environ else 0)
"""


class Setup(Machine):
    def __init__(self, packtrain, root):
        super().__init__(packtrain, root)
        self.write("bin/python3", PYTHON.format(python=sys.executable)).chmod(0o755)
        self.env |= {"CALLS": self.write("calls"), "MEMBER": WHEELS["libtpu"]}
        self.plugins = root / "cache/packtrain/plugins"
        self.libtpu = self.plugins / "tpu" / WHEELS["libtpu"]

    def __call__(self, name="tpu", status=0, **env):
        return self.packtrain("setup", name, status=status, env=self.env | env)

    @property
    def calls(self):
        return [json.loads(line) for line in self.env["CALLS"].read_text().splitlines()]

    def make_outdated(self):
        self(CONTENT="old")
        (self.plugins / "tpu/pins.txt").write_text("libtpu==0.0.1\n")


@pytest.fixture
def setup(packtrain, tmp_path):
    return Setup(packtrain, tmp_path)


@pytest.mark.parametrize(
    ("name", "wheel", "pins"),
    [
        ("cpu", "xla_cpu_pjrt", ["cpu-plugin"]),
        ("tpu", "libtpu", ["tpu-plugin"]),
        ("cuda", "jax_cuda12_pjrt", ["cuda12-plugin", "cuda12-libraries"]),
    ],
)
def test_pip_installs_the_pins_into_the_cache_alone(setup, name, wheel, pins):
    run = setup(name, MEMBER=WHEELS[wheel], PIP_INDEX_URL="the user's")
    assert f"Installed {setup.plugins / name / WHEELS[wheel]}\n" in run.stderr
    assert sorted(os.listdir(setup.plugins)) == [name, f"{name}.lock"]
    [call] = setup.calls
    words = call["words"]
    assert words[:3] == ["-m", "pip", "install"] and {"--require-hashes", "--no-deps"} <= set(words)
    assert words[words.index("--target") + 1].startswith(f"{setup.plugins}/")
    assert call["env"]["PIP_INDEX_URL"] == "the user's"
    assert not {"-i", "--index-url", "--isolated", "--no-index"} & set(words)
    text = "".join((ROOT / f"requirements/{file}.txt").read_text() for file in pins)
    text = re.sub(r"#.*\n|\\\n", "", text)
    assert [line.split() for line in call["pins"].splitlines()] == [
        line.split() for line in text.splitlines()
    ]


def test_runs_then_prefer_it_to_the_images_own(setup):
    setup.add_tpu()
    own = setup.install("usr/local/lib/python3.12/site-packages")
    assert "still find" not in setup().stderr
    setup.assert_chosen(setup.libtpu)
    assert f"Runs still find {own} first" in setup(TPU_LIBRARY_PATH=own).stderr


def test_only_what_is_missing_or_outdated_is_fetched(setup):
    setup.make_outdated()
    setup(CONTENT="new")
    assert "Already installed" in setup(CONTENT="newer").stderr
    assert setup.libtpu.read_text() == "new" and len(setup.calls) == 2
    setup.libtpu.unlink()
    setup(CONTENT="again")
    assert setup.libtpu.read_text() == "again"
    assert sorted(os.listdir(setup.plugins)) == ["tpu", "tpu.lock"]


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"END": "fail"}, "warning: pip: ERROR: no space left"),
        ({"MEMBER": "other/file"}, "lacks libtpu.so"),
        ({"PATH": "/absent"}, "needs python3 with pip"),
    ],
)
def test_a_failure_keeps_the_earlier_plugin(setup, env, cause):
    setup.make_outdated()
    run = setup(status=1, CONTENT="half", **env)
    assert cause in run.stderr and run.error
    assert setup.libtpu.read_text() == "old"
    assert sorted(os.listdir(setup.plugins)) == ["tpu", "tpu.lock"]


def test_a_killed_attempt_is_never_used_and_is_cleared_away(setup):
    setup.add_tpu()
    setup(status=-9, CONTENT="half", END="kill")
    assert "cannot find the TPU plugin" in setup.devices().error
    setup(CONTENT="whole")
    assert setup.libtpu.read_text() == "whole"
    assert sorted(os.listdir(setup.plugins)) == ["tpu", "tpu.lock"]


def test_hosts_that_share_a_cache_fetch_once(setup):
    hosts = [setup.packtrain.start("setup", "tpu", env=setup.env) for _ in range(3)]
    for host in hosts:
        with host:
            host.communicate()
    assert [host.returncode for host in hosts] == [0, 0, 0] and len(setup.calls) == 1


@pytest.mark.parametrize("arguments", [[], ["rocm"], ["tpu", "cpu"]], ids=" ".join)
def test_setup_takes_one_platform(setup, arguments):
    run = setup.packtrain("setup", *arguments, status=2, env=setup.env)
    assert "cpu, tpu" in run.error and setup.calls == []
