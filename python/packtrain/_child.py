"""Runs the worker and sees that it ends. libtpu holds the chip for as long as its process lives."""

import json
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from . import _installation, _token
from ._errors import Error, InputError, RunError, StoppedError

STOPPED = 3
ERRORS: dict[int, type[Error]] = {2: InputError, STOPPED: StoppedError}
ECHO_SECONDS = 0.5  # a wrapper such as `timeout` sends each signal twice
TAIL_BYTES = 2000

# Takes a message's kind and values, and gives the reply if that kind is awaited.
Listener = Callable[[str, dict[str, Any]], object]


@dataclass
class Request:
    command: str
    task: str | None = None
    flags: Mapping[str, str] = field(default_factory=dict)
    awaited: tuple[str, ...] = ()
    scratch: str | None = None  # removed by the worker if it outlives this process


def perform(request: Request, listener: Listener = lambda kind, values: None) -> Any:
    """The command's answer. However this ends, the worker has ended before."""
    child = Child(listener, _token.environment(request.flags))
    try:
        own = {"library": str(_installation.library()), "parent": os.getpid()}
        child.send(asdict(request) | own)
        outcome = child.converse()
    except BaseException as cause:
        child.stop(is_interrupt=isinstance(cause, KeyboardInterrupt))
        raise
    finally:
        child.close()
    if outcome is None:
        raise child.explain_death()
    if outcome["status"] != 0:
        raise ERRORS.get(outcome["status"], RunError)(outcome["error"])
    return outcome["answer"]


def _start(variables: dict[str, str]) -> subprocess.Popen[bytes]:
    environment = _installation.environment() | variables
    command = [sys.executable, "-I", "-S", str(_installation.FOLDER / "_worker.py")]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    except OSError as error:
        raise RunError(f"cannot start {sys.executable} for the work: {error}") from None


class Child:
    def __init__(self, listener: Listener, variables: dict[str, str]) -> None:
        self._listener = listener
        self._process = _start(variables)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input = self._process.stdin
        self._output = self._process.stdout
        self._chatter = self._process.stderr
        self._unread = b""
        self._tail = b""
        self._is_waiting = False  # for a reply

    def send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # its death shows at the next read
            self._input.write(json.dumps(message).encode() + b"\n")
            self._input.flush()

    def converse(self) -> dict[str, Any] | None:
        """The outcome, or None if the worker died without one."""
        outcome = None
        for message in self._messages():
            if message["kind"] == "outcome":
                outcome = message["values"]
                continue
            self._is_waiting = "asks" in message
            reply = self._listener(message["kind"], message["values"])
            if self._is_waiting:
                self._is_waiting = False
                self.send(reply)
        self._process.wait()
        return outcome

    def stop(self, is_interrupt: bool) -> None:
        """Lets the worker save and end. A further interrupt gives that up."""
        started = time.monotonic()
        while True:
            try:
                self._await_stop(is_interrupt)
                return
            except KeyboardInterrupt:
                if not is_interrupt or time.monotonic() - started > ECHO_SECONDS:
                    raise

    def _await_stop(self, is_interrupt: bool) -> None:
        self.send(None)  # closing the pipe would not do, as a fork of this process may hold it too
        if not self._is_waiting:
            self._process.terminate()
        if is_interrupt:
            self._tell("stopping", {})
        for message in self._messages():
            if message["kind"] in ("note", "warning"):
                self._tell(message["kind"], message["values"])
        self._process.wait()

    def _tell(self, kind: str, values: dict[str, Any]) -> None:
        with suppress(Exception):  # a broken console must not cost the checkpoint
            self._listener(kind, values)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._input, self._output, self._chatter):
            with suppress(BrokenPipeError):
                stream.close()

    def _messages(self) -> Iterator[dict[str, Any]]:
        with selectors.DefaultSelector() as selector:
            for stream in (self._output, self._chatter):
                selector.register(stream, selectors.EVENT_READ)
            # The timeout lets Python act on a signal that another thread received.
            while self._output in selector.get_map() or selector.select(0.05):
                for key, _ in selector.select(0.2):
                    chunk = os.read(key.fd, 1 << 16)
                    if not chunk:
                        selector.unregister(key.fileobj)
                    elif key.fileobj is self._chatter:
                        self._tail = (self._tail + chunk)[-TAIL_BYTES:]
                        self._tell("chatter", {"text": chunk.decode(errors="replace")})
                    else:
                        yield from self._parse(chunk)
                if not selector.get_map():
                    return

    def _parse(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:  # an interrupt can lose the start of a line
                continue
            yield message

    def explain_death(self) -> Error:
        status = self._process.returncode
        if status in (STOPPED, -signal.SIGTERM, -signal.SIGHUP):
            return StoppedError("stopped by a signal, outside training")
        if status == -signal.SIGKILL:
            return RunError(
                "the worker process was killed, most likely because the machine ran out of memory; "
                "free some, or lower per_device_train_batch_size. The same call goes on from the "
                "last checkpoint"
            )
        how = f"died ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"
        tail = self._tail.decode(errors="replace").strip()
        return RunError(f"the worker process {how}" + (f":\n{tail}" if tail else ""))
