"""The lines as Markdown, and the page that holds the latest table of each topic."""

import re
import statistics
from collections.abc import Sequence

from processes import ROOT, describe_machine

from survey.measure import Line

PAGE = ROOT / "docs/benchmark-rows.md"
SPELLING_SPREAD = 2  # The slowest spelling over the fastest.
HEADER = (
    "| Row | Sizes | Fastest peer | Small | Large | Time | Two threads | AVX2 "
    "| First answer, Python and bnmc | Cached bnmc | Memory |\n"
    "|---|---|---|---:|---:|---:|---:|---:|---:|---:|---:|"
)
INTRODUCTION = """# Every feature beside its fastest peer

`./dev survey --write` makes this page; [benchmarks](benchmarks.md#every-feature) explains its columns.
A ratio in bold misses its goal. Measured on {machine}.

| Size | Rows | At 2x or more | Slower than the peer | Geometric mean |
|---|---:|---:|---:|---:|
"""


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"


def duration(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def goals(line: Line) -> tuple[tuple[float, float], ...]:
    """Each size's ratio and its goal. A goal above 2 is for the large size."""
    return (line.small_ratio, min(line.row.goal, 2)), (line.large_ratio, line.row.goal)


def misses(line: Line) -> bool:
    return any(value < goal for value, goal in goals(line))


def table_line(line: Line) -> str:
    name = line.name if line.name.startswith(line.row.name) else f"{line.row.name}: {line.name}"
    cells = [f"`{name}`", f"{line.row.small:,}; {line.row.large:,}", line.peer]
    cells += [ratio(value) if value >= goal else f"**{ratio(value)}**" for value, goal in goals(line)]
    cells.append(duration(line.large_s))
    if each := line.interfaces:
        first = f"{duration(each.first_from_python)}, {duration(each.first_from_command_line)}"
        cells += [ratio(each.two_threads_speedup), ratio(each.avx2_slowdown), first]
        cells += [duration(each.cached_command_line), f"{each.peak_memory_mb:,.0f} MB"]
    return f"| {' | '.join(cells)} |"


def spread(spellings: Sequence[Line]) -> float:
    return max(each.large_ratio for each in spellings) / min(each.large_ratio for each in spellings)


def remarks(spellings: Sequence[Line]) -> list[str]:
    row = spellings[0].row
    said = [f"The slowest spelling takes {ratio(spread(spellings))} the fastest."] if row.spellings else []
    if row.note and (any(map(misses, spellings)) or spread(spellings) > SPELLING_SPREAD):
        said.append(row.note)
    return [f"- `{row.name}`: {' '.join(said)}"] if said else []


def section(topic: str, rows: Sequence[Sequence[Line]]) -> str:
    table = "\n".join([HEADER, *(table_line(line) for spellings in rows for line in spellings)])
    notes = "\n".join(remark for spellings in rows for remark in remarks(spellings))
    return "\n\n".join(filter(None, [f"## {topic.replace('_', ' ').capitalize()}", table, notes])) + "\n"


def summary(tables: str) -> str:
    lines = [line.split(" | ") for line in tables.splitlines() if line.startswith("| `")]
    text = INTRODUCTION.format(machine=describe_machine())
    for size, column in ("Small", 3), ("Large", 4):
        ratios = [float(re.sub(r"[*,x]", "", cells[column])) for cells in lines]
        counts = len(ratios), sum(each >= 2 for each in ratios), sum(each < 1 for each in ratios)
        text += f"| {size} | {' | '.join(map(str, counts))} | {ratio(statistics.geometric_mean(ratios))} |\n"
    return text


def write(new_section: str) -> None:
    """Replaces one topic's section, and the summary of them all."""
    old = re.split(r"\n(?=## )", PAGE.read_text())[1:] if PAGE.exists() else []
    sections = {text.split("\n")[0]: text for text in [*old, new_section]}
    tables = "\n".join(sections[title] for title in sorted(sections))
    PAGE.write_text(f"{summary(tables)}\n{tables}")
