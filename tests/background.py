"""Starts bnmc in the background, alone or under mpirun, for tests that stop it or run several."""

import contextlib
import os
import resource
import signal
import subprocess
import time

from conftest import BNMC, Outcome

WALK = """fn walk(steps) {
  mut x = 0.0
  for i in 0..steps { x = sin(x + uniform()) }
  x
}
"""
# More than a pipe holds, so a run whose output is not read cannot end.
PADDING = "experiment padding { report padding = zeros(100000) }\n"


def mpirun(*parts):
    """The command for these (ranks, arguments), each part in a folder of its own if it names one third."""
    command = ["mpirun"]
    for ranks, arguments, *folder in parts:
        command += ["-n", str(ranks), *(["--wdir", *folder] if folder else []), BNMC, *arguments, ":"]
    return command[:-1]


@contextlib.contextmanager
def started(command, largest_file=None, stdout=subprocess.PIPE):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background jobs ignore it.
        if largest_file is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def outcome_of(process):
    stdout, stderr = process.communicate(timeout=600)
    return Outcome(process.returncode, stdout, stderr)


def run(command, **options):
    with started(command, **options) as process:
        return outcome_of(process)


def wait_until(holds, process):
    while not holds():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


def progress_files(folder):
    return list(folder.glob("*.bnm-progress"))


def has_progress(folder):
    """Whether a file there has more than its heading."""
    return any(os.path.getsize(path) > 150 for path in progress_files(folder))
