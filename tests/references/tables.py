"""Writes tests/fixtures/data/tables.json: tables from Python's csv, each followed by its rows."""

import csv
import io
import itertools
import json
import random
from pathlib import Path

FIXTURE = Path(__file__).resolve().parents[1] / "fixtures" / "data" / "tables.json"
PIECES = ["red kite", "NA", "007", "Łódź", "東京", " ", '"', '""', ",", ";", "\t", "\n", "\\", "'"]
HEADERS = [["text"], ["text", "label"], ["satz", "thema", "quelle"]]


def main() -> None:
    rng = random.Random(0)
    lines = []
    dialects = itertools.product(",;\t", [False, True], HEADERS)
    for number, (delimiter, quote_all, header) in enumerate(dialects):
        rows = [
            {name: "".join(rng.choices(PIECES, k=rng.randrange(5))) for name in header}
            for _ in range(6)
        ]
        rows = [row for row in rows if any(cell.strip() for cell in row.values())]
        text = io.StringIO()
        writer = csv.DictWriter(
            text,
            header,
            delimiter=delimiter,
            quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL,
        )
        writer.writeheader()
        writer.writerows(rows)
        lines.append(f'"{number}.csv": {json.dumps([text.getvalue(), *rows], ensure_ascii=False)}')
    FIXTURE.parent.mkdir(exist_ok=True)
    FIXTURE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
