"""The one worker that outlives a call, with a model on the device, and who may have the device."""

import atexit
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _installation
from ._child import Child, Listener, Request, answer_of, environment_for

# A plugin reads its settings once in a process.
DEVICE_FLAGS = ("device", "use_cpu", "plugin", "num_devices", "tpu_num_cores")


class LoadedWorker:
    """It belongs to the model that predicted last. The library sees to it that each prediction
    has the right model loaded."""

    def __init__(self) -> None:
        self._idle: Child | None = None  # None during a call, so that nothing else can touch it
        self._setting: object = None  # that it was started in
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.RLock()  # a finalizer or a signal handler may run inside a call
        self._owner: weakref.ref[object] | None = None
        self._other_calls: list[object] = []  # that have the device now

    def perform(self, owner: object, request: Request, listener: Listener) -> Any:
        environment = environment_for(request)
        devices = [request.flags.get(name) for name in DEVICE_FLAGS]
        setting = (environment, devices, _installation.library(), _working_folder())
        with self._lock:
            self._owner = weakref.ref(owner, lambda _: self.end_if_idle())
            if setting != self._setting:
                self._end()
            child, self._idle = self._idle, None
            outcome = child.perform(request, listener) if child else None
            if child is None or (outcome is None and not child.has_begun):  # it died while idle
                child = Child(environment)
                outcome = child.perform(request, listener)
            if outcome is not None and outcome["can_go_on"] and not self._other_calls:
                self._end()
                self._idle, self._setting = child, setting
            else:
                child.dismiss()
            return answer_of(child, outcome)

    def release(self, owner: object) -> None:
        """If the worker is this owner's. It waits for a prediction in another thread."""
        if self._owner is not None and self._owner() is owner:
            with self._lock:
                self._end()

    @contextmanager
    def stand_aside(self) -> Iterator[None]:
        """For another call that needs the device. A prediction meanwhile does not stay loaded."""
        calls = self._other_calls
        calls.append(None)
        try:
            with self._lock:
                self._end()
            yield
        finally:
            calls.pop()

    def _end(self) -> None:
        child, self._idle = self._idle, None
        if child:
            child.dismiss()

    def end_if_idle(self) -> None:
        """For a finalizer and for the exit, which must not wait for another thread's call."""
        if self._lock.acquire(blocking=False):
            self._end()
            self._lock.release()

    def forget(self) -> None:
        """In a fork, as the worker stays the parent's."""
        child, self._idle = self._idle, None
        self._reset()
        if child:
            child.disown()


def _working_folder() -> tuple[int, int] | None:
    try:
        status = os.stat(".")
    except OSError:
        return None
    return status.st_dev, status.st_ino


worker = LoadedWorker()
atexit.register(worker.end_if_idle)
os.register_at_fork(after_in_child=worker.forget)
