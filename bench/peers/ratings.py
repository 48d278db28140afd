"""The confidence ratings of Shekhar and Rahnev (2018), which are kept beside the checkout."""

import csv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3] / "shared/data/confidence_shekhar2018/counts.csv"
LEVELS = 4


def read_counts() -> list[list[list[int]]]:
    """For each person, a row for each stimulus, from the surest first response to the surest second."""
    people: dict[int, list[list[int]]] = {}
    with SOURCE.open(newline="") as file:
        for text in csv.DictReader(file):
            row = {name: int(value) for name, value in text.items()}
            table = people.setdefault(row["subject"], [[0] * 2 * LEVELS for _ in range(2)])
            column = LEVELS - row["rating"] if row["response"] == 1 else LEVELS - 1 + row["rating"]
            table[row["stimulus"] - 1][column] = row["count"]
    return [people[person] for person in sorted(people)]
