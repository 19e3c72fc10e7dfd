"""Renders a chat template for the library, as Transformers' apply_chat_template does.

It runs as a script in a child of the library. Each request and each reply is a line of JSON. The
first request has the template, and each later one a chat. A template comes with a model and is not
trusted, so it runs in jinja2's sandbox and sees only plain data.
"""

import json
import os
import re
import signal
import sys
from collections.abc import Callable
from datetime import datetime
from itertools import accumulate
from typing import Any

LEAST_JINJA = (3, 1, 6)  # earlier ones let a template out of the sandbox
# Around what the assistant says. Unicode keeps these two for a program's own use.
OPENS, CLOSES = "\ufdd0", "\ufdd1"
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")

Message = dict[str, Any]
Span = tuple[int, int]


class ChatError(Exception):
    """Its text is for the user."""


def refuse(message: object) -> None:
    raise ChatError(f"the chat template refuses this chat: {message}")


def to_json(
    value: object,
    ensure_ascii: bool = False,
    indent: int | None = None,
    separators: tuple[str, str] | None = None,
    sort_keys: bool = False,
) -> str:
    """Jinja's own filter escapes HTML."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def new_sandbox() -> Any:
    try:
        import jinja2.ext
        import jinja2.sandbox
    except ImportError:
        raise ChatError("chat templates need jinja2; run `pip install jinja2`") from None
    if tuple(map(int, re.findall(r"\d+", jinja2.__version__)[:3])) < LEAST_JINJA:
        raise ChatError("chat templates need jinja2 3.1.6 or later; run `pip install -U jinja2`")

    class Generation(jinja2.ext.Extension):
        tags = {"generation"}  # noqa: RUF012

        def parse(self, parser: Any) -> Any:
            line = next(parser.stream).lineno
            body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
            return jinja2.nodes.CallBlock(self.call_method("_mark"), [], [], body).set_lineno(line)

        @jinja2.pass_context
        def _mark(self, context: Any, caller: Callable[[], str]) -> str:
            return f"{OPENS}{caller()}{CLOSES}" if context.get("_marks_turns") else caller()

    class Sandbox(jinja2.sandbox.ImmutableSandboxedEnvironment):
        def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
            """Through a class, as in dict.clear(message), a template could change its data."""
            is_allowed = not isinstance(obj, type) or attr == "fromkeys"
            return is_allowed and super().is_safe_attribute(obj, attr, value)

    class Namespace(jinja2.utils.Namespace):
        """Python acts on attributes with special names, so it takes none."""

        def __init__(self, /, *args: Any, **kwargs: Any) -> None:
            super().__init__()
            for name, value in dict(*args, **kwargs).items():
                self[name] = value

        def __setitem__(self, name: str, value: Any) -> None:
            if str(name).startswith("_"):
                raise jinja2.exceptions.SecurityError(f"a namespace cannot have {name!r}")
            super().__setitem__(name, value)

    sandbox = Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[Generation, jinja2.ext.loopcontrols]
    )
    sandbox.filters["tojson"] = to_json
    sandbox.globals["namespace"] = Namespace
    sandbox.globals["raise_exception"] = refuse
    sandbox.globals["strftime_now"] = lambda form: datetime.now().strftime(form)
    return sandbox


def tidy(message: Message) -> Message:
    """Templates test whether a key is there, and know the reasoning under two names."""
    message = {key: value for key, value in message.items() if value is not None}
    for key in REASONING_KEYS:
        if key in message:
            return {"thinking": message[key], **message, "reasoning_content": message[key]}
    return message


class Renderer:
    def __init__(self, source: str | list[dict[str, str]], tokens: dict[str, str]) -> None:
        named = [{"name": "default", "template": source}] if isinstance(source, str) else source
        self.sources = {item["name"]: item["template"] for item in named}
        self.tokens = tokens
        self.sandbox = new_sandbox()
        self.compiled: dict[str, Any] = {}

    def name_for(self, arguments: dict[str, Any]) -> str:
        name = "tool_use" if "tools" in arguments and "tool_use" in self.sources else "default"
        if name not in self.sources:
            raise ChatError(
                "the model has several chat templates and no default; give one with "
                "--chat_template_path"
            )
        return name

    def render(self, messages: list[Message], arguments: dict[str, Any], prompts: bool) -> str:
        name = self.name_for(arguments)
        if name not in self.compiled:
            self.compiled[name] = self.sandbox.from_string(self.sources[name])
        variables = {"tools": None, "documents": None} | self.tokens | arguments
        variables |= {"messages": messages, "add_generation_prompt": prompts}
        return str(self.compiled[name].render(variables))

    def marked_turns(
        self, messages: list[Message], arguments: dict[str, Any], text: str
    ) -> list[Span]:
        marked = self.render(messages, arguments | {"_marks_turns": True}, False)
        parts = re.split(f"[{OPENS}{CLOSES}]", marked)
        if "".join(parts) != text:
            raise ChatError("the chat template changes the text of its {% generation %} blocks")
        ends = list(accumulate(len(part.encode()) for part in parts))
        return list(zip(ends[0::2], ends[1::2], strict=False))

    def grown_turns(
        self, messages: list[Message], arguments: dict[str, Any], text: str
    ) -> list[Span]:
        """What each answer adds to the chat before it, if the template leaves that as it was."""
        turns = []
        for index, message in enumerate(messages):
            if message["role"] == "assistant" and index > 0:
                before = self.render(messages[:index], arguments, True)
                after = self.render(messages[: index + 1], arguments, False)
                if not (after.startswith(before) and text.startswith(after)):
                    raise ChatError(
                        "--assistant_only_loss cannot find the assistant's turns, as the chat "
                        "template has no {% generation %} blocks and rewrites earlier turns; give "
                        "one that has them with --chat_template_path, or make each answer a row "
                        'with a "prompt" and a "completion"'
                    )
                turns.append((len(before.encode()), len(after.encode())))
        return turns

    def answer(self, request: dict[str, Any]) -> dict[str, object]:
        messages = [tidy(message) for message in request["messages"]]
        arguments = request["arguments"] or {}
        text = self.render(messages, arguments, request["add_generation_prompt"])
        if not request["wants_turns"]:
            return {"text": text}
        source = self.sources[self.name_for(arguments)]
        has_blocks = re.search(r"\{%[-+]?\s*generation\s*[-+]?%\}", source)
        find_turns = self.marked_turns if has_blocks else self.grown_turns
        return {"text": text, "turns": find_turns(messages, arguments, text)}


def describe(error: Exception) -> str:
    if isinstance(error, ChatError):
        return str(error)
    if line := getattr(error, "lineno", None):
        return f"line {line} of the chat template is not valid Jinja: {error}"
    return f"the chat template fails on this chat: {type(error).__name__}: {error}"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # without a traceback
    sys.path += filter(None, os.environ.get("PACKTRAIN_PACKAGE_PATH", "").split(os.pathsep))
    renderer = None
    for line in sys.stdin.buffer:
        reply: dict[str, object] = {}
        try:
            if renderer is None:
                renderer = Renderer(**json.loads(line))
            else:
                reply = renderer.answer(json.loads(line))
        except Exception as error:  # a template can raise anything
            reply = {"error": describe(error)}
        sys.stdout.buffer.write(to_json(reply).encode(errors="replace") + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
