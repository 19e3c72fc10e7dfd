#!/usr/bin/env python3
"""Checks the includes in a source folder against its modules.txt, and that they form no cycle.

The folders of one module may include each other, but only in one direction. A list such as that
of the tasks needs no exception: it refers to its entries by `extern` names, and includes none.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)

Graph = dict[Path, set[Path]]


def read_table(source: Path) -> dict[str, set[Path]]:
    lines = (source / "modules.txt").read_text().splitlines()
    rows = [line.split(":") for line in lines if line and not line.startswith("#")]
    return {module: {Path(name) for name in folders.split()} for module, folders in rows}


def read_includes(source: Path) -> Graph:
    """For each file, those of `source` that it includes. All paths are relative to `source`."""
    includes: Graph = {}
    for file in sorted(source.rglob("*.[ch]")):
        found = [
            (folder / name).resolve()
            for name in INCLUDE.findall(file.read_text())
            for folder in (file.parent, source)
            if (folder / name).is_file()
        ]
        includes[file.relative_to(source)] = {
            path.relative_to(source) for path in found if path.is_relative_to(source)
        }
    return includes


def find_forbidden(includes: Graph, table: dict[str, set[Path]]) -> Iterator[str]:
    for module in sorted({file.parts[0] for file in includes} - table.keys()):
        yield f"{module} has no line in modules.txt"
    for file, headers in includes.items():
        module = file.parts[0]
        for header in sorted(headers):
            if header.parts[0] != module and header.parent not in table.get(module, ()):
                yield f"{file} includes {header}, but {module} may not include {header.parent}"


def find_cycle(graph: Graph, what: str) -> Iterator[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield f"these {what} include each other: {' -> '.join(map(str, reversed(error.args[1])))}"


def group(includes: Graph, depth: int | None) -> Graph:
    """The includes between folders, of which only the first `depth` levels are told apart."""
    graph: Graph = {}
    for file, headers in includes.items():
        folder = Path(*file.parent.parts[:depth])
        others = {Path(*header.parent.parts[:depth]) for header in headers} - {folder}
        graph.setdefault(folder, set()).update(others)
    return graph


def main(source: Path) -> int:
    includes = read_includes(source)
    faults = [
        *find_forbidden(includes, read_table(source)),
        *find_cycle(group(includes, 1), "modules"),
        *find_cycle(group(includes, None), "folders"),
        *find_cycle(includes, "headers"),
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
