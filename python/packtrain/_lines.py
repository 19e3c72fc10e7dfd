"""Progress, log rows and scores as text and as HTML."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

TIMINGS = ("_runtime", "_per_second", "total_flos")


def number(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "nan" if value is None else str(value)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def printable(text: str) -> str:
    """Labels and file names must not steer a terminal."""
    return "".join(ch if ch.isprintable() else ascii(ch)[1:-1] for ch in text)


def main_keys(keys: Iterable[str]) -> list[str]:
    """The step and epoch first, and no timings."""
    kept = [key for key in dict.fromkeys(keys) if not key.endswith(TIMINGS)]
    return sorted(kept, key=lambda key: (key != "step", key != "epoch"))


def log_line(row: Mapping[str, Any]) -> str:
    return printable("  ".join(f"{key} {number(row[key])}" for key in main_keys(row)))


def progress_details(progress: Mapping[str, Any], seconds_left: float | None) -> str:
    done, total = progress["done"], progress["total"]
    counts = [done, total] if total else [done]
    if progress["unit"] == "bytes":
        parts = ["/".join(f"{count / 1e6:.1f}" for count in counts) + " MB"]
    else:
        parts = ["/".join(map(str, counts))]
    if progress.get("loss") is not None and math.isfinite(progress["loss"]):
        parts.append(f"loss {number(progress['loss'])}")
    if progress.get("tokens_per_second"):
        parts.append(f"{progress['tokens_per_second']:,.0f} tokens/s")
    if total and done >= total:
        parts.append(f"in {duration(progress['seconds'])}")
    elif seconds_left is not None:
        parts.append(f"{duration(seconds_left)} left")
    return "  ".join(parts)


def html_table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes keep MathJax from reading dollar signs in labels.
    return (
        '<table class="dataframe tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', head)}</thead><tbody>{body}</tbody></table>"
    )
