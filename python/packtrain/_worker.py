"""The child process: calls of libpacktrain. It runs as a script, with only the standard library.

Each message is a line of JSON. The parent sends a request, and the worker answers with events and
then an outcome. It waits for a reply to a message with "asks", and after the outcome for another
request. Null or no reply means stop.
"""

import ctypes
import json
import math
import os
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_void_p
from typing import Any

OK, BAD_INPUT, STOPPED = 0, 2, 3
EVENTS = {0: "note", 1: "warning", 2: "progress", 3: "log", 4: "evaluation"}
ORPHAN_SECONDS = 60  # to save a checkpoint in, once the parent is gone


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_char_p),
        ("shape", POINTER(c_int64)),
        ("rank", c_int),
    )


EventCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_void_p)
MetricCallback = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
PythonCallback = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p)

# From packtrain.h: the result, and then the arguments.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "task_property": (c_char_p, c_int, c_char_p),
    "job_new": (c_void_p,),
    "job_free": (None, c_void_p),
    "job_set_task": (c_int, c_void_p, c_char_p),
    "job_set": (c_int, c_void_p, c_char_p, c_char_p),
    "job_check_support": (c_int, c_void_p),
    "job_run": (c_int, c_void_p),
    "job_predict_loaded": (c_int, c_void_p, c_char_p, c_char_p, c_void_p),
    "job_unload": (None, c_void_p),
    "job_plan": (c_int, c_void_p, c_void_p),
    "job_describe_model": (c_int, c_void_p, c_void_p),
    "job_stop": (c_int, c_void_p),
    "job_results": (c_char_p, c_void_p),
    "job_options": (c_char_p, c_void_p),
    "job_error": (c_char_p, c_void_p),
    "job_on_event": (None, c_void_p, EventCallback, c_void_p),
    "job_on_metric": (None, c_void_p, MetricCallback, c_void_p),
    "job_on_python": (None, c_void_p, PythonCallback, c_void_p),
    "event_json": (c_char_p, c_void_p),
    "outputs_array": (POINTER(Array), c_void_p, c_char_p),
    "outputs_add_score": (c_int, c_void_p, c_char_p, c_double),
    "outputs_fail": (c_int, c_void_p, c_char_p),
}


def bind(path: str) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, f"packtrain_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(text: bytes | None) -> Any:
    return json.loads(text.decode(errors="replace")) if text else {}


def receive() -> Any:
    line = sys.stdin.buffer.readline()
    return json.loads(line) if line.endswith(b"\n") else None


class Worker:
    def __init__(self, request: dict[str, Any], messages: int) -> None:
        self.request = request
        self.messages = messages
        self.is_dismissed = False
        self.library = bind(request["library"])
        self.job = self.library.packtrain_job_new()
        self.flags: dict[str, str] = {}  # that the job has
        self.callbacks = EventCallback(self.on_event), MetricCallback(self.on_metric)
        self.python_callback = PythonCallback(self.on_python)
        self.python_reply = ctypes.create_string_buffer(1)  # which the library borrows
        self.library.packtrain_job_on_python(self.job, self.python_callback, None)
        self.libc = ctypes.CDLL(None, use_errno=True)
        self.libc.open_memstream.restype = self.libc.fopen.restype = c_void_p

    def send(self, **message: object) -> None:
        line = json.dumps(message).encode() + b"\n"
        with suppress(BrokenPipeError):  # `watch_parent` deals with a parent that is gone
            while line:
                line = line[os.write(self.messages, line) :]

    def ask(self, **message: object) -> Any:
        """The parent's reply, or None if it wants the run stopped."""
        if self.is_dismissed:
            return None
        self.send(**message, asks=True)
        reply = receive()
        self.is_dismissed = reply is None
        return reply

    def on_event(self, _context: int, kind: int, event: int) -> int:
        if kind not in EVENTS:
            return 0
        message = {"kind": EVENTS[kind], "values": decode(self.library.packtrain_event_json(event))}
        if message["kind"] not in self.request["awaited"]:
            self.send(**message)
            return 0
        ends_training = self.ask(**message)
        if ends_training is None:
            self.library.packtrain_job_stop(self.job)
        return int(bool(ends_training))

    def on_python(self, _context: int, message: bytes) -> int | None:
        """The packages are the parent's to use, as it may have logged in or started a wandb run."""
        reply = self.ask(kind="python", values=decode(message))
        if reply is None:
            self.library.packtrain_job_stop(self.job)
            return None
        self.python_reply = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(self.python_reply)

    def write_array(self, outputs: int, name: str) -> dict[str, object]:
        array = self.library.packtrain_outputs_array(outputs, encode(name)).contents
        shape = array.shape[: array.rank]
        path = os.path.join(self.request["scratch"], name)
        with open(path, "wb") as file:
            if size := math.prod(shape) * 4:
                file.write((ctypes.c_char * size).from_address(array.data))
        return {"path": path, "type": array.type.decode(), "shape": shape}

    def on_metric(self, _context: int, outputs: int) -> int:
        try:
            names = ("predictions", "label_ids")
            arrays = {name: self.write_array(outputs, name) for name in names}
        except OSError as error:
            reason = f"cannot pass the predictions to compute_metrics: {error}"
            return int(self.library.packtrain_outputs_fail(outputs, encode(reason)))
        scores = self.ask(kind="metric", values=arrays)
        if scores is None:
            return int(self.library.packtrain_outputs_fail(outputs, b"compute_metrics ended early"))
        for name, value in scores.items():
            self.library.packtrain_outputs_add_score(outputs, encode(name), value)
        return 0

    def is_orphan(self) -> bool:
        return bool(os.getppid() != self.request["parent"])

    def watch_parent(self) -> None:
        while not self.is_orphan():
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    def watch(self, signals: set[signal.Signals]) -> None:
        """Stops the job at a signal. Python's own signal handlers would not run while the main
        thread is in the library."""
        signal.sigwait(signals)  # sigtimedwait reports a signal after a pause, as by Ctrl-Z
        if self.library.packtrain_job_stop(self.job):
            while not self.is_orphan():
                time.sleep(0.2)
            time.sleep(ORPHAN_SECONDS)
        self.tidy()
        os._exit(STOPPED)

    def tidy(self) -> None:
        if self.is_orphan() and self.request["scratch"]:
            shutil.rmtree(self.request["scratch"], ignore_errors=True)

    def error_of(self, job: int) -> str:
        return str(self.library.packtrain_job_error(job).decode(errors="replace"))

    def refusal_of(self, task: bytes | None, name: str, value: str) -> str:
        """Why a flag cannot work, or "". In a job of its own, no other flag's error hides it."""
        library = self.library
        job = library.packtrain_job_new()
        status = library.packtrain_job_set_task(job, task)
        status = status or library.packtrain_job_set(job, encode(name), encode(value))
        reason = self.error_of(job) if status or library.packtrain_job_check_support(job) else ""
        library.packtrain_job_free(job)
        return reason

    def configure(self, flags: dict[str, str]) -> list[str]:
        """Gives the job these flags alone, or tells all that are wrong."""
        library = self.library
        task = None if self.request["task"] is None else encode(self.request["task"])
        if library.packtrain_job_set_task(self.job, task) != OK:
            return [self.error_of(self.job)]
        changed = {name: value for name, value in flags.items() if self.flags.get(name) != value}
        if refusals := [why for flag in changed.items() if (why := self.refusal_of(task, *flag))]:
            return refusals
        for name, value in (dict.fromkeys(self.flags.keys() - flags.keys()) | changed).items():
            text = None if value is None else encode(value)
            if library.packtrain_job_set(self.job, encode(name), text) != OK:
                sys.exit(self.error_of(self.job))  # only memory can be lacking now
        self.flags = flags
        return []

    def query(self, function: Any) -> tuple[int, Any]:
        """Calls a function that writes JSON to a FILE."""
        text, size = c_char_p(), ctypes.c_size_t()
        stream = c_void_p(self.libc.open_memstream(ctypes.byref(text), ctypes.byref(size)))
        status = function(self.job, stream)
        self.libc.fclose(stream)
        return status, decode(text.value) if status == OK else None

    def predict_loaded(self, file: str | None) -> int:
        path = os.path.join(self.request["scratch"], "predictions.jsonl")
        stream = c_void_p(self.libc.fopen(encode(path), b"w"))
        if not stream:
            sys.exit(f"cannot write {path}: {os.strerror(ctypes.get_errno())}")
        name = None if file is None else encode(file)
        status = self.library.packtrain_job_predict_loaded(self.job, None, name, stream)
        self.libc.fclose(stream)
        return int(status)

    def list_tasks(self) -> list[dict[str, str]]:
        read = self.library.packtrain_task_property
        tasks: list[dict[str, str]] = []
        while read(len(tasks), b"name"):
            keys = ("name", "input", "has_labels")
            tasks.append({key: read(len(tasks), encode(key)).decode() for key in keys})
        return tasks

    def perform(self, command: str, file: str | None) -> tuple[int, Any]:
        library = self.library
        if command == "tasks":
            return OK, self.list_tasks()
        if command == "options":
            return OK, decode(library.packtrain_job_options(self.job))
        if command == "check":
            return OK, None
        on_event, on_metric = self.callbacks
        library.packtrain_job_on_event(self.job, on_event, None)
        if "metric" in self.request["awaited"]:
            library.packtrain_job_on_metric(self.job, on_metric, None)
        if command == "predict_loaded":
            return self.predict_loaded(file), None
        if command != "run":
            return self.query(getattr(library, f"packtrain_job_{command}"))
        return library.packtrain_job_run(self.job), decode(library.packtrain_job_results(self.job))

    def serve(self, request: dict[str, Any]) -> None:
        self.request = request
        flags, command = dict(request["flags"]), request["command"]
        # A job keeps the text of every flag that it was ever given, and this one is new each time.
        file = flags.pop("test_file", None) if command == "predict_loaded" else None
        refusals = self.configure(flags)
        status, answer = (BAD_INPUT, None) if refusals else self.perform(command, file)
        values = {"status": status, "answer": answer, "error": self.error_of(self.job)}
        values |= {"refusals": refusals, "can_go_on": status in (OK, BAD_INPUT)}
        self.send(kind="outcome", values=values)


def main() -> None:
    # The parent decides what an interrupt means. Threads inherit the mask, the plugin's too.
    signals = {signal.SIGTERM}
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.add(signal.SIGHUP)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, *signals})
    messages = os.dup(1)
    os.dup2(2, 1)  # whatever a plugin prints stays out of the messages
    request = receive()
    if request is None:
        sys.exit(STOPPED)
    try:
        worker = Worker(request, messages)
    except (OSError, AttributeError) as error:
        sys.exit(f"cannot load the library: {error}")
    threading.Thread(target=worker.watch, args=(signals,), daemon=True).start()
    threading.Thread(target=worker.watch_parent, daemon=True).start()
    while request is not None:
        worker.serve(request)
        request = None if worker.is_dismissed else receive()
    worker.library.packtrain_job_unload(worker.job)
    worker.tidy()


if __name__ == "__main__":
    main()
