"""Makes the CmdStan of this environment build its models for this machine's CPU, with no range checks."""

import os
import pathlib
import subprocess
import sys

SETTINGS = """CXXFLAGS+=-O3 -march=native -mtune=native -fno-math-errno -fno-stack-protector
STAN_NO_RANGE_CHECKS=true
PRECOMPILED_HEADERS=true
"""


def prepare_cmdstan() -> None:
    """The first call rebuilds main.o, which must have the same -march as the models."""
    prefix = pathlib.Path(sys.prefix)
    home = prefix / "bin/cmdstan"
    os.environ["CMDSTAN"] = str(home)
    os.environ["CXX"] = str(next(prefix.glob("bin/*-conda-*-g++")))
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    local, stamp = home / "make/local", home / "make/prepared"
    if stamp.exists():
        return
    local.write_text(local.read_text().replace(SETTINGS, "") + SETTINGS)
    (home / "src/cmdstan/main.o").unlink(missing_ok=True)
    subprocess.run(["make", "examples/bernoulli/bernoulli"], cwd=home, stdout=sys.stderr, check=True)
    stamp.touch()
