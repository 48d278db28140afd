"""The head-direction cells of Peyrache et al. (2015), which are kept beside the checkout."""

import csv
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[3] / "shared/data/head_direction_peyrache2015"
CELLS = [f"n{number}" for number in range(1, 20)]
WINDOW_S = 0.2


def read_table(name: str) -> list[dict[str, str]]:
    with (SOURCE / name).open(newline="") as file:
        return list(csv.DictReader(file))


def read_recording() -> dict[str, Any]:
    """Mean counts at each angle, as fitted to the first half, and the counts of the second half."""
    tuning, windows = read_table("reference_tuning.csv"), read_table("windows_200ms.csv")
    return {
        "angles": [float(row["angle"]) for row in tuning],
        "means": [[WINDOW_S * float(row[cell]) for cell in CELLS] for row in tuning],
        "counts": [[int(row[cell]) for cell in CELLS] for row in windows[len(windows) // 2 :]],
    }
