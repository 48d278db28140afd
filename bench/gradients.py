"""Times the log density and its gradient for each model that the benchmarks and tests sample from.

Exit status: 0 if every gradient costs at most four times its density, and otherwise 1.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from processes import ROOT

MOST_RATIO = 4
SECONDS_PER_RUN = 0.1
REPEATS = 3
POSTERIORS = ROOT.parent / "shared/data/posteriordb"

# Each call needs the last one's result, as in a chain.
DRIVER = """
param calls = 1
param with_gradient = false

fn call_repeatedly(posterior, method = none) {
  p = posterior.flat.collapsed()
  mut x = [0.1 * sin(i + 1) for i in 0..p.dim] + START
  for call in 0..calls {
    if with_gradient {
      at = p.logp_grad(x)
      x += 1e-18 * (at.grad + at.logp)
    } else {
      x += 1e-18 * p.logp(x)
    }
  }
  sum(x)
}
"""
# Where the density is finite, if that is not near 0.
STARTS = {"lotka_volterra": "log([0.5, 0.03, 0.8, 0.02, 30, 6, 0.25, 0.25])"}


def models() -> Iterator[tuple[str, Path, list[str]]]:
    programs = ROOT / "bench/programs"
    for name in ("schools", "gsm", "glm"):
        yield name, programs / f"{name}.bnm", []
    yield "glm_by_element", programs / "glm.bnm", ["--set", "by_element=true"]
    for data in sorted(POSTERIORS.glob("*/data.json")):
        yield data.parent.name, ROOT / f"tests/posteriors/{data.parent.name}.bnm", ["--data", f"d={data}"]


def timed_source(name: str, program: Path) -> str:
    """The program, with repeated calls of the model in place of its inference."""
    text = re.sub(r"^import .*\n", "", program.read_text(), flags=re.MULTILINE)
    before, after = text.split("fit = infer", 1)
    driver = DRIVER.replace("START", STARTS.get(name, "0"))
    return f"{driver}{before}report total = call_repeatedly{after.splitlines()[0]}\n}}\n"


def seconds_per_call(command: list[str]) -> float:
    def run_s(calls: int) -> float:
        done = subprocess.run([*command, "--set", f"calls={calls}"], stdout=subprocess.PIPE, check=True)
        results = json.loads(done.stdout)
        if any(
            not isinstance(each["reports"]["total"]["value"], float)
            for each in results["experiments"].values()
        ):
            sys.exit(f"error: the density of {Path(command[2]).stem} is not finite where it is timed")
        return float(results["timing"]["run_s"])

    calls = 1000
    while run_s(calls) < SECONDS_PER_RUN:
        calls *= 4
    return (min(run_s(calls) for _ in range(REPEATS)) - min(run_s(1) for _ in range(REPEATS))) / calls


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all")
    parser.add_argument("--bnmc", type=Path, default=ROOT / "build/bin/bnmc", help="the compiler to measure")
    arguments = parser.parse_args()
    print(f"{'model':26} {'density us':>11} {'gradient us':>11} {'ratio':>6}")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, program, options in models():
            if arguments.models and name not in arguments.models:
                continue
            source = Path(folder) / f"{name}.bnm"
            source.write_text(timed_source(name, program))
            command = [str(arguments.bnmc), "run", str(source), "--json", "--threads", "1", *options]
            density, gradient = (
                seconds_per_call([*command, "--set", f"with_gradient={flag}"]) for flag in ("false", "true")
            )
            worst = max(worst, gradient / density)
            print(
                f"{name:26} {density * 1e6:11.3f} {gradient * 1e6:11.3f} {gradient / density:6.2f}",
                flush=True,
            )
    return 0 if worst <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
