"""The process that the `packtrain` command starts when a flag needs Python; see src/cli/python.c.
Signals are blocked here. The command gets them, and its end closes the channel."""

import json
import os
import queue
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO

from ._assistant import Assistant
from ._console import open_console

CHANNEL = 3
GRACE_SECONDS = 60  # for wandb to send what it has, once the command is gone


class Abandoned(BaseException):
    """The command has ended while it waited for a reply."""


class Server:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._messages: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._is_working = False
        self._is_abandoned = False

    def _read(self, lines: BinaryIO) -> None:
        with suppress(OSError, ValueError):
            for line in lines:
                self._messages.put(json.loads(line))
        self._is_abandoned = True
        self._messages.put(None)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
        time.sleep(1)  # for a draft to be removed; a transfer may hear no signal
        time.sleep(0 if self._is_working else GRACE_SECONDS)
        os._exit(1)

    def _interrupt(self, *_: object) -> None:
        if self._is_working:
            raise Abandoned

    def serve(self) -> None:
        signal.signal(signal.SIGUSR1, self._interrupt)
        threading.Thread(
            target=self._read, args=[self._channel.makefile("rb")], daemon=True
        ).start()
        message = self._messages.get()
        if message is None:
            return
        _set_progress_bars(message["flags"])
        console = open_console(message["flags"], is_brief=False)
        assistant = Assistant(console.show)
        with suppress(Abandoned, BrokenPipeError, ConnectionResetError):
            while message is not None:
                self._is_working = True
                if self._is_abandoned:
                    break
                reply = assistant.answer(message)
                self._is_working = False
                self._channel.sendall(json.dumps(reply).encode() + b"\n")
                message = None if assistant.is_done else self._messages.get()
        self._is_working = False
        console.close()
        assistant.close()


def _set_progress_bars(flags: Mapping[str, Any]) -> None:
    is_quiet = flags.get("log_level") in ("warning", "error", "critical")
    if is_quiet or flags.get("disable_tqdm") or not sys.stderr.isatty():
        for name in ("HF_DATASETS_DISABLE_PROGRESS_BARS", "HF_HUB_DISABLE_PROGRESS_BARS"):
            os.environ.setdefault(name, "1")


def main() -> None:
    os.set_inheritable(CHANNEL, False)
    Server(socket.socket(fileno=CHANNEL)).serve()
    if "wandb" not in sys.modules:  # which tidies up at exit
        sys.stderr.flush()
        os._exit(0)  # the threads of a stream that was not read to its end can outlast Python
