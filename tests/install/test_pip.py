"""What `pip install` gives, from the wheel and from a git URL."""

import json
import re

import pytest
from installing import (
    BERT,
    CPU_PLUGIN,
    ROOT,
    TRAIN,
    VERSION,
    Environment,
    library_paths,
    make_up_package,
    pip,
    read_lines,
    run,
)

# Enough for the tiny model to learn the sample by heart.
RECIPE = {"learning_rate": 1e-2, "max_steps": 500, "device": "cpu"}
SENTENCE = [line.split() for line in TRAIN.read_text().split("\n\n")[0].splitlines()]
WORDS, TAGS = map(list, zip(*SENTENCE, strict=True))


def test_the_command_fine_tunes_and_predicts(installed, user):
    recipe = [f"--{name}={value}" for name, value in RECIPE.items()]
    data = ("--train_file", TRAIN, "--do_train", "--output_dir", "model")
    user(installed.command, "ner", "--model_name_or_path", BERT, *data, *recipe)
    (user.home / "new.jsonl").write_text(json.dumps({"tokens": WORDS}))
    data = ("--test_file", "new.jsonl", "--output_dir", "tagged")
    user(installed.command, "predict", "--model_name_or_path", "model", *data, "--device", "cpu")
    assert [row["tags"] for row in read_lines(user.home / "tagged/predictions.jsonl")] == [TAGS]


def test_python_fine_tunes_and_predicts(installed, user):
    script = f"""if True:
        import json, packtrain
        packtrain.train("ner", {str(BERT)!r}, {str(TRAIN)!r}, output_dir="model", **{RECIPE})
        rows = packtrain.load("model", device="cpu").predict([{WORDS}])
        print(json.dumps([row["tags"] for row in rows]))"""
    assert json.loads(user(installed.python, "-c", script).stdout.splitlines()[-1]) == [TAGS]


def test_one_version(installed, user):
    script = "import packtrain; print(packtrain.__version__)"
    assert user(installed.python, "-c", script).stdout.split() == [VERSION]
    assert user(installed.command, "--version").stdout.split() == ["packtrain", VERSION]


def test_the_plugin_is_the_environments_own(installed, user):
    other = user.home / ".local/lib/python3.12/site-packages"
    make_up_package(other, "xla-cpu-pjrt", "0.0.1", CPU_PLUGIN)
    for program in (installed.command, installed.program):
        assert user.first_plugin(program) == installed.packages / CPU_PLUGIN


def test_no_path_of_the_build_stays(installed):
    for file in (installed.program, installed.library):
        assert str(ROOT).encode() not in file.read_bytes()
        assert re.findall(rb"/tmp\w*/(?!libtpu)[\w/.-]*", file.read_bytes()) == []
        for paths in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", file).stdout):
            assert all(path.startswith("$ORIGIN") for path in paths.split(":"))


def test_libraries_that_were_lacking_come_along(from_git, user):
    paths = library_paths(user, from_git.program)
    own = {name.split(".")[0] for name in paths if paths[name].is_relative_to(from_git.packages)}
    assert own == {"libpacktrain", "libjansson", "libutf8proc", "libxxhash", "libpcre2-8", "libzip"}
    assert len(list(from_git.packages.glob("packtrain-*/licenses/lib*-dev.txt"))) == 5


def test_a_build_that_cannot_work_names_what_to_install(repository, lacking):
    env = lacking("libcurl", "jansson")
    result = pip("wheel", "--no-deps", repository, status=1, env=env)
    assert " apt-get install -y libjansson-dev libcurl4-openssl-dev\n" in result.stderr
    assert "Building C object" not in result.stdout + result.stderr


@pytest.mark.parametrize("layout", ["dist-packages", "elsewhere/packages"])
def test_plugins_beside_the_package_in_any_folder(offline, user, layout):
    packages = user.home / layout
    pip("install", *offline, "--no-deps", "--target", packages, "packtrain")
    make_up_package(packages, "libtpu", "0.0.17", "libtpu/libtpu.so")
    program = packages / "packtrain/bin/packtrain"
    assert user.first_plugin(program, platform="tpu") == packages / "libtpu/libtpu.so"


def test_plugins_in_other_folders_of_the_environment(offline, user):
    """As with --user or --system-site-packages, where only Python knows them all."""
    environment = Environment(user.home / "venv")
    environment.pip("install", *offline, "--no-deps", "packtrain")
    make_up_package(user.home / "base", "xla-cpu-pjrt", "0.0.1", CPU_PLUGIN)
    (environment.packages / "base.pth").write_text(str(user.home / "base"))
    assert user.first_plugin(environment.command) == user.home / "base" / CPU_PLUGIN


def test_the_extras_keep_what_an_image_has(offline, user):
    environment = Environment(user.home / "venv")
    pins = "".join(path.read_text() for path in ROOT.glob("requirements/cuda12-*.txt"))
    wanted = {"tpu": ["libtpu"], "cuda": re.findall(r"^([\w-]+)==", pins, re.MULTILINE)}
    for extra, names in wanted.items():
        install = ("install", *offline, "--dry-run", f"packtrain[{extra}]")
        for name in names[:-1]:
            make_up_package(environment.packages, name, "0.0.1")
        assert names[-1] in environment.pip(*install, status=1).stderr
        make_up_package(environment.packages, names[-1], "0.0.1")
        report = environment.pip(*install).stdout
        assert sorted(re.findall(r"already satisfied: ([\w-]+)", report)) == sorted(names)
        added = re.findall(r" (\w+)-\d", report.partition("Would install")[2].lower())
        assert sorted(added) == ["jinja2", "markupsafe", "packtrain", "xla_cpu_pjrt"]


def test_setup_runs_the_python_on_the_path_undisturbed(from_wheel, user):
    """That may be another version, which this one's library would break."""
    python = user.home / "python3"
    python.write_text('#!/bin/sh\necho "error: [$PYTHONPATH]"\nexit 1\n')
    python.chmod(0o755)
    result = user(from_wheel.command, "setup", "cpu", status=1, PATH=f"{user.home}:/usr/bin:/bin")
    assert "error: []" in result.stderr
