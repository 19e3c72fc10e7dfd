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
from ._errors import Error, InputError, RunError, StoppedError, refusal

STOPPED = 3
ERRORS: dict[int, type[Error]] = {2: InputError, STOPPED: StoppedError}
ECHO_SECONDS = 0.5  # a wrapper such as `timeout` sends each signal twice
TAIL_BYTES = 2000
EXIT_SECONDS = 10  # for an idle worker to close its device

# Takes a message's kind and values, and gives the reply if that kind is awaited.
Listener = Callable[[str, dict[str, Any]], object]


@dataclass
class Request:
    command: str
    task: str | None = None
    flags: Mapping[str, str] = field(default_factory=dict)
    awaited: tuple[str, ...] = ()
    scratch: str | None = None  # removed by the worker if it outlives this process


def _ignore(kind: str, values: dict[str, Any]) -> None:
    pass


def perform(request: Request, listener: Listener = _ignore) -> Any:
    """The command's answer. However this ends, the worker has ended before."""
    child = Child(environment_for(request))
    outcome = child.perform(request, listener)
    child.dismiss()
    return answer_of(child, outcome)


def refusals(task: str | None, flags: Mapping[str, str]) -> list[str]:
    """The library's reason against each flag that cannot work."""
    child = Child(_installation.environment())
    outcome = child.perform(Request("check", task, flags), _ignore)
    child.dismiss()
    if outcome is None:
        raise child.explain_death()
    return list(outcome["refusals"])


def environment_for(request: Request) -> dict[str, str]:
    return _installation.environment() | _token.environment(request.flags)


def answer_of(child: "Child", outcome: dict[str, Any] | None) -> Any:
    if outcome is None:
        raise child.explain_death()
    if outcome["refusals"]:
        raise refusal(outcome["refusals"])
    if outcome["status"] != 0:
        raise ERRORS.get(outcome["status"], RunError)(outcome["error"])
    return outcome["answer"]


def _start(environment: dict[str, str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", str(_installation.FOLDER / "_worker.py")]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    except OSError as error:
        raise RunError(f"cannot start {sys.executable} for the work: {error}") from None


class Child:
    def __init__(self, environment: dict[str, str]) -> None:
        self.has_begun = False  # on the latest request
        self._listener: Listener = _ignore
        self._process = _start(environment)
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

    def perform(self, request: Request, listener: Listener) -> dict[str, Any] | None:
        """The outcome, and the worker is then idle. After None or an exception it has ended."""
        self._listener, self.has_begun = listener, False
        outcome = None
        try:
            own = {"library": str(_installation.library()), "parent": os.getpid()}
            self.send(asdict(request) | own)
            outcome = self._converse()
        except BaseException as cause:
            self.stop(is_interrupt=isinstance(cause, KeyboardInterrupt))
            raise
        finally:
            self._listener = _ignore
            if outcome is None:
                self.close()
        return outcome

    def _converse(self) -> dict[str, Any] | None:
        for message in self._messages():
            self.has_begun = True
            if message["kind"] == "outcome":
                return dict(message["values"])
            self._is_waiting = "asks" in message
            reply = self._listener(message["kind"], message["values"])
            if self._is_waiting:
                self._is_waiting = False
                self.send(reply)
        self._process.wait()
        return None

    def dismiss(self) -> None:
        """Ends a worker that is idle, or has ended."""
        try:
            if self._process.poll() is None:
                self.send(None)
                self._process.communicate(timeout=EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.close()

    def disown(self) -> None:
        """In a fork, which must neither end the worker nor wait for it."""
        self._process.returncode = 0
        self.close()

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
                # What a plugin printed comes before the outcome that followed it.
                for key, _ in sorted(selector.select(0.2), key=self._is_output):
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

    def _is_output(self, ready: tuple[selectors.SelectorKey, int]) -> bool:
        return ready[0].fileobj is self._output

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
