"""What `cmake --install` gives."""

import re
import shlex

import pytest
from installing import BERT, BUILD, ROOT, TRAIN, VERSION, library_paths, read_lines, run


@pytest.fixture(scope="module")
def prefix(scratch):
    """Moved after it was installed."""
    run("cmake", "--install", BUILD, "--prefix", scratch / "first")
    return (scratch / "first").rename(scratch / "moved")


def pkg_config(user, prefix, *arguments):
    (folder,) = prefix.rglob("pkgconfig")
    return shlex.split(user("pkg-config", *arguments, "packtrain", PKG_CONFIG_PATH=folder).stdout)


def test_the_program_uses_what_was_installed_with_it(prefix, user):
    program = prefix / "bin/packtrain"
    assert library_paths(user, program)["libpacktrain.so.0"].is_relative_to(prefix)
    assert user.first_plugin(program).is_relative_to(prefix)
    assert pkg_config(user, prefix, "--modversion") == [VERSION]


def test_no_library_is_loaded_from_the_current_folder(prefix, user):
    for name in library_paths(user, BUILD / "packtrain"):
        (user.home / name).write_text("not a library")
    for program in (BUILD / "packtrain", prefix / "bin/packtrain"):
        assert user(program, "--version").stdout.split() == ["packtrain", VERSION]


def test_the_c_example_trains_and_predicts(prefix, user):
    source = ROOT / "examples/c/train.c"
    assert len(source.read_text().splitlines()) < 50
    flags = pkg_config(user, prefix, "--cflags", "--libs")
    run("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", source, *flags, "-o", user.home / "train")
    (libraries,) = pkg_config(user, prefix, "--variable", "libdir")
    result = user("./train", BERT, TRAIN, TRAIN, "out", LD_LIBRARY_PATH=libraries)

    losses = [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]
    assert len(losses) == 3 and losses[-1] < losses[0]
    assert (user.home / "out/model.safetensors").is_file()
    lengths = [len(sentence.splitlines()) for sentence in TRAIN.read_text().strip().split("\n\n")]
    assert [len(row["tags"]) for row in read_lines(user.home / "out/predictions.jsonl")] == lengths


def test_no_path_of_the_build_stays(prefix):
    for name in ("bin/packtrain", "libpacktrain.so.0", "packtrain.pc"):
        (file,) = prefix.rglob(name)
        assert [path for path in (ROOT, BUILD) if f"{path}/".encode() in file.read_bytes()] == []


def test_without_the_plugin_it_says_how_to_get_one(user):
    run("cmake", "--install", BUILD, "--prefix", user.home, "--component", "packtrain")
    command = (user.home / "bin/packtrain", "devices", "--device", "cpu")
    result = user(*command, status=1, PATH="/absent", PACKTRAIN_SYSTEM_ROOT=user.home)
    assert "run `packtrain setup cpu`" in result.stderr
