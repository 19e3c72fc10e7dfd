"""That the wheel needs nothing of the machine that built it."""

import http.server
import os
import re
import ssl
import subprocess
import sys
import threading
import zipfile

import pytest
from installing import TRAIN, VERSION, library_paths, run

# What manylinux lets a wheel expect.
SYSTEM_LIBRARIES = {"libc", "libm", "libresolv", "libz", "libgcc_s"}
UNSHARE = ("unshare", "--map-root-user", "--mount")


def test_it_suits_any_python_on_ubuntu_22_04(wheel):
    assert wheel.name.startswith(f"packtrain-{VERSION}-py3-none-manylinux_2_")
    report = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    assert int(re.search(r'platform tag: "manylinux_2_(\d+)_', report)[1]) <= 35


def test_it_installs_nothing_beside_its_own_folders(wheel):
    folders = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert folders == {"packtrain", "packtrain.libs", f"packtrain-{VERSION}.dist-info"}


def test_it_loads_its_own_libraries(from_wheel, user):
    paths = library_paths(user, from_wheel.program)
    foreign = {name for name in paths if not paths[name].is_relative_to(from_wheel.packages)}
    assert "libc.so.6" in foreign
    assert {name.split(".")[0] for name in foreign} <= SYSTEM_LIBRARIES


def test_each_library_has_its_licence(from_wheel):
    (licences,) = from_wheel.packages.glob("packtrain-*/licenses/bundled")
    rows = re.findall(r"^(.+)\t(.+)\t.+=.+$", (licences / "SOURCES.txt").read_text(), re.MULTILINE)
    files = os.listdir(from_wheel.packages / "packtrain.libs")
    assert {name for name, _ in rows} == {re.sub(r"-[0-9a-f]{8}\.", ".", name) for name in files}
    for _, package in rows:
        notice = (licences / f"{package}.txt").read_text(errors="replace")
        assert "copyright" in notice.lower()
        for text in re.findall(r"/usr/share/(common-licenses/[\w.-]*\w)", notice):
            assert (licences / text).is_file() or not os.path.exists(f"/usr/share/{text}")


class EmptyHub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        self.send_error(404)

    do_GET = do_HEAD


@pytest.fixture(scope="module")
def hub(scratch):
    """An HTTPS server on this machine, whose certificate is its own authority."""
    key, certificate = scratch / "key.pem", scratch / "certificate.pem"
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), EmptyHub) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.certificate = certificate.read_text()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("bundle", "is_trusted"),
    [
        ("ssl/certs/ca-certificates.crt", True),
        ("pki/tls/certs/ca-bundle.crt", True),
        ("ssl/ca-bundle.pem", True),
        ("no/such/convention.pem", False),
    ],
)
def test_https_trusts_each_distributions_authorities(from_wheel, user, hub, bundle, is_trusted):
    """The program sees an /etc that holds only this file."""
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no mount namespaces")
    (user.home / "etc" / bundle).parent.mkdir(parents=True)
    (user.home / "etc" / bundle).write_text(hub.certificate)
    hub.requests = []
    enter = (*UNSHARE, "sh", "-c", 'mount --bind etc /etc && exec "$@"', "sh")
    command = ("inspect", "ner", "--train_file", TRAIN, "--model_name_or_path", "some/model")
    online = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": f"https://127.0.0.1:{hub.server_port}"}
    result = user(*enter, from_wheel.program, *command, status=2 if is_trusted else 1, **online)
    assert bool(hub.requests) == is_trusted
    assert ("certificate" in result.stderr) != is_trusted
