"""The token that huggingface_hub finds, against a hub of our own on this machine."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import packtrain
import pytest
from python_samples import BERT, QUICK, REVIEWS

SECRET = "hf_from_the_vault"


@pytest.fixture
def hub(monkeypatch):
    """Is always over its rate limit. Gives the Authorization headers that it got."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            seen.append(self.headers["Authorization"])
            self.send_response(429)
            self.send_header("RateLimit", '"resolvers";r=0;t=999')
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield seen
        server.shutdown()


@pytest.fixture
def asked(monkeypatch):
    calls = []
    module = SimpleNamespace(get_token=lambda: calls.append(1) or SECRET)
    monkeypatch.setitem(sys.modules, "huggingface_hub", module)
    return calls


def refusal(tmp_path, **keywords):
    with pytest.raises(packtrain.RunError) as raised:
        packtrain.train("classify", "owner/model", REVIEWS, output_dir=tmp_path, **keywords)
    return str(raised.value)


def test_the_secret_reaches_the_hub_alone(hub, asked, tmp_path, capfd):
    message = refusal(tmp_path)
    assert hub == [f"Bearer {SECRET}"]
    assert "rate limit 'resolvers'" in message
    assert "HF_TOKEN" in message
    assert "network" not in message
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert SECRET not in "".join([message, *capfd.readouterr(), *written])


def test_the_users_own_settings_come_first(hub, asked, tmp_path, monkeypatch):
    refusal(tmp_path, token="given")
    monkeypatch.setenv("HF_TOKEN", "variable")
    refusal(tmp_path)
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    refusal(tmp_path)
    assert hub == ["Bearer given", "Bearer variable", None]
    assert not asked


def test_a_folder_needs_no_token(hub, asked, tmp_path):
    packtrain.train("classify", BERT, REVIEWS, output_dir=tmp_path, **QUICK)
    assert not asked


def test_huggingface_hub_is_optional(hub, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    refusal(tmp_path)
    assert hub == [None]
