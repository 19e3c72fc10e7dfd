"""`make test-install` builds what these tests install: build/, and the wheel in dist/."""

import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("installing")

from installing import DIST, ROOT, Environment, User, pip, run  # noqa: E402

SMALL_LIBRARIES = ("jansson", "libutf8proc", "libxxhash", "libpcre2-8", "libzip")


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """Removed afterwards, as each environment has a quarter of a gigabyte."""
    folder = tmp_path_factory.mktemp("installed")
    assert not folder.is_relative_to(ROOT)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def user(tmp_path, scratch):
    return User(tmp_path, scratch / "cache")


@pytest.fixture(scope="session")
def wheel():
    (path,) = DIST.glob("packtrain-*.whl")
    return path


@pytest.fixture(scope="session")
def offline(scratch, wheel):
    """pip's flags for installing from downloaded wheels alone."""
    pip("download", "--dest", scratch / "wheels", wheel)
    return ("--isolated", "--no-index", "--find-links", scratch / "wheels")


@pytest.fixture(scope="session")
def from_wheel(scratch, offline):
    environment = Environment(scratch / "from wheel")
    environment.pip("install", *offline, "packtrain")
    return environment


@pytest.fixture(scope="session")
def repository(scratch):
    """The URL of a commit of the working tree, so that what is not committed yet is tested too."""
    git = ("git", "--git-dir", scratch / "packtrain.git", "--work-tree", ROOT)
    run("git", "init", "--bare", scratch / "packtrain.git")
    run(*git, "add", "--all", cwd=ROOT)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message", "All")
    return f"git+file://{scratch}/packtrain.git"


@pytest.fixture(scope="session")
def lacking(scratch):
    """Gives the variables under which pkg-config does not know some libraries."""

    def hide(*names):
        folder = scratch / "-".join(("lacking", *names))
        folder.mkdir()
        places = run("pkg-config", "--variable", "pc_path", "pkg-config").stdout.strip().split(":")
        files = {file.stem: file for place in places[::-1] for file in Path(place).glob("*.pc")}
        for name in files.keys() - set(names):
            shutil.copy(files[name], folder)
        return os.environ | {"PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_PATH": ""}

    return hide


@pytest.fixture(scope="session")
def from_git(scratch, repository, lacking):
    """As on a notebook's image. The wheel was built with all the libraries at hand."""
    environment = Environment(scratch / "from git")
    (scratch / "building").mkdir()
    env = lacking(*SMALL_LIBRARIES) | {"TMPDIR": str(scratch / "building")}
    environment.pip("install", repository, env=env)
    return environment


@pytest.fixture(params=["from_wheel", "from_git"])
def installed(request):
    return request.getfixturevalue(request.param)
