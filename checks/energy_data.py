"""Makes a GPU's measurements the built-in ones, and the tables of the docs follow.

    python -m checks.energy_data FOLDER NAME

FOLDER is what checks.gpu.energy wrote, and NAME is as h100. The tables and the calibration are
each taken if they are there. The docs' text on them is left to you.
"""

import json
import re
import sys
from itertools import zip_longest
from pathlib import Path

from checks.gpu.energy import OTHER_TABLES, Json

ROOT = Path(__file__).parent.parent
DATA, PAGE = Path("data/energy"), Path("docs/energy-tables.md")
PJ_IN_UNIT = {"saturated": 1, "single-thread": 1000}
SETTINGS = {(3, "random"): "-O3", (0, "random"): "-O0", (3, "zero"): "zeros"}


def loaded(path: Path) -> Json:
    found: Json = json.loads(path.read_text())
    return found


def joined_tables(folder: Path) -> Json:
    paths = [folder / f"{name}.json" for name in ("table-1", *OTHER_TABLES)]
    if missing := [path.name for path in paths if not path.exists()]:
        sys.exit(f"{folder} lacks {', '.join(missing)}: run the checks table and methods")
    tables = [loaded(path) for path in paths]
    for path, table in zip(paths, tables, strict=True):
        if not table["complete"]:
            sys.exit(f"{path} ended early: measure it again")
        if table["gpu"] != tables[0]["gpu"]:
            sys.exit(f"{path} is of another card than {paths[0]}: measure all on one")
    return tables[0] | {"rows": [row for table in tables for row in table["rows"]]}


def as_shipped(document: Json, list_key: str) -> str:
    """With nothing that names the card or its host, and one line for each row."""
    gpu = document["gpu"] | {"host": None, "uuid": None}
    head = json.dumps(document | {"gpu": gpu, list_key: []}, indent=2)
    rows = ",\n".join(f"    {json.dumps(row)}" for row in document[list_key])
    return head.replace(f'"{list_key}": []', f'"{list_key}": [\n{rows}\n  ]') + "\n"


def three_digits(value: float) -> str:
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def markdown(root: Path, method: str) -> str:
    columns: dict[str, dict[str, str]] = {}
    for path in sorted((root / DATA).glob("*-instructions.json")):
        for row in loaded(path)["rows"]:
            if row["method"] == method:
                title = f"{path.name.split('-')[0].upper()} {SETTINGS[row['opt'], row['operands']]}"
                columns.setdefault(title, {})[row["instruction"]] = (
                    "flag" if row["flag"] else three_digits(row["energy_pj"] / PJ_IN_UNIT[method])
                )
    if not columns:
        return ""
    head = ["Instruction", *columns]
    names = dict.fromkeys(name for column in columns.values() for name in column)
    lines = [
        [f"`{name}`", *(column.get(name, "") for column in columns.values())] for name in names
    ]
    if len(columns) <= 4:  # Narrow enough for two halves side by side.
        half = (len(lines) + 1) // 2
        lines = [
            a + b for a, b in zip_longest(lines[:half], lines[half:], fillvalue=[""] * len(head))
        ]
        head *= 2
    text = [f"| {' | '.join(cells)} |\n" for cells in (head, *lines)]
    return "".join([text[0], "|---" * len(head) + "|\n", *text[1:]])


def page_with_tables(root: Path) -> str:
    return re.sub(
        r"(?s)(<!-- checks\.energy_data: (\S+) -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{markdown(root, match[2])}\n{match[3]}",
        (root / PAGE).read_text(),
    )


def ship(folder: Path, name: str, root: Path) -> list[Path]:
    texts = {}
    if (folder / "calibration.json").exists():
        texts[f"{name}-calibration.json"] = as_shipped(loaded(folder / "calibration.json"), "loads")
    if (folder / "table-1.json").exists() or not texts:
        texts[f"{name}-instructions.json"] = as_shipped(joined_tables(folder), "rows")
    for file, text in texts.items():
        (root / DATA / file).write_text(text)
    (root / PAGE).write_text(page_with_tables(root))
    return [*(DATA / file for file in texts), PAGE]


if __name__ == "__main__":
    if len(sys.argv) != 3 or not sys.argv[2].isalnum():
        sys.exit(__doc__)
    print("Wrote", *ship(Path(sys.argv[1]), sys.argv[2], ROOT))
