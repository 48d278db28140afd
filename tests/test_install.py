"""Installations, away from the checkout, and a user's own library."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

EXAMPLE = ROOT / "examples/population_codes/decoding.bnm"
READS_AND_DRAWS = """
data d: {x: real[N]} = "d.csv"
experiment e {
  report total = sum(d.x)
  report spectrum = svd(eye(50) * d.x[1]).S
  plot rise = line(d.x, d.x)
}
"""

packaging = pytest.mark.unsanitized("the build is not one to install")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def elsewhere(tmp_path):
    """Runs a command in a folder with two programs, and with nothing of this environment."""
    shutil.copy(EXAMPLE, tmp_path / "example.bnm")
    (tmp_path / "main.bnm").write_text(READS_AND_DRAWS)
    (tmp_path / "d.csv").write_text("x\n1\n2\n")
    yield lambda *command, **variables: output_of(
        *command, cwd=tmp_path, env={"HOME": str(tmp_path)} | variables
    )
    shutil.rmtree(tmp_path)


def check_bnmc(elsewhere, folder, bnmc, mpirun="mpirun", **variables):
    """It runs an example, alone and on two ranks, reads a CSV and writes files. Gives what it loaded."""
    alone = elsewhere(bnmc, "example.bnm", "--json", **variables)
    launching = {
        name: value for name, value in os.environ.items() if name.startswith(("OMPI_", "PRTE_", "PATH"))
    }
    shared = elsewhere(mpirun, "-n", "2", bnmc, "example.bnm", "--json", **launching, **variables)
    assert json.loads(shared)["experiments"] == json.loads(alone)["experiments"] != {}
    elsewhere(bnmc, "main.bnm", "--out", "out", LD_DEBUG="libs", LD_DEBUG_OUTPUT="loaded", **variables)
    assert {".html", ".json", ".nc", ".svg"} <= {path.suffix for path in (folder / "out").iterdir()}
    lines = [line for log in folder.glob("loaded.*") for line in log.read_text().splitlines()]
    loaded = [line.partition("calling init: ")[2] for line in lines if "calling init" in line]
    assert any("libbnm_read_csv" in path for path in loaded)
    assert any("libbnm_lapack" in path for path in loaded)
    return loaded


def check_stands_alone(elsewhere, folder, prefix, mpirun="mpirun"):
    loaded = check_bnmc(elsewhere, folder, prefix / "bin/bnmc", mpirun)
    assert [path for path in loaded if path.startswith((str(ROOT), sys.prefix))] == []
    assert not (prefix / "share/bnm/stdlib").is_symlink()
    fonts = elsewhere(prefix / "bin/bnmc", "main.bnm", "--out", "out", FC_DEBUG="1025")
    assert f"Loading config file from {prefix}" in fonts
    assert re.search(f'file: "{re.escape(str(prefix))}.*/DejaVuSans.ttf"', fonts)
    assert f"Loading config file from {sys.prefix}" not in fonts


@packaging
def test_an_installed_bnmc_may_be_moved(tmp_path, elsewhere):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    check_stands_alone(elsewhere, tmp_path, (tmp_path / "first").rename(tmp_path / "moved here"))


@packaging
@pytest.mark.slow
def test_the_conda_package_runs_in_an_environment_of_its_own(tmp_path, elsewhere):
    channel = tmp_path / "channel"
    output_of(ROOT / "tools/build_conda_package.sh", BUILD, channel, "--package-format", "conda:1")
    (tmp_path / "list.yml").write_text(f"channels: [{channel.as_uri()}, conda-forge]\ndependencies: [bnm]\n")
    output_of(ROOT / "tools/install_environment.sh", tmp_path / "list.yml", tmp_path / "prefix")
    shutil.rmtree(channel)
    check_stands_alone(elsewhere, tmp_path, tmp_path / "prefix", tmp_path / "prefix/bin/mpirun")


def test_no_library_is_loaded_from_the_working_directory(bnm, tmp_path):
    for name in ("libc.so.6", "libm.so.6"):
        (tmp_path / name).write_text("not a library")
    assert bnm("experiment e { report x = 1 }").reports == {"x": 1}


def check_package(elsewhere, folder):
    script = """import bnm
assert bnm.load("example.bnm").run()
results = bnm.load("main.bnm").run()
assert results["total"] == 3 and b"<svg" in results.figures["rise"].render()
print(bnm.__file__)"""
    assert elsewhere(sys.executable, "-c", script, PYTHONPATH=str(folder)).startswith(str(folder))
    loaded = check_bnmc(elsewhere, folder.parent, folder / "bin/bnmc", PYTHONPATH=str(folder))
    assert [path for path in loaded if path.startswith(str(BUILD))] == []


def commit_a_copy(repository):
    for name in output_of("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    for command in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        output_of(
            "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *command, cwd=repository
        )


@packaging
@pytest.mark.parametrize("reuses_objects", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_pip_installs_from_a_git_url(tmp_path, elsewhere, monkeypatch, reuses_objects):
    commit_a_copy(tmp_path / "repository")
    options = ["--no-deps", "--target", tmp_path / "site"]
    if reuses_objects:
        options += ["--no-build-isolation", "--no-index"]
        monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", f"{ROOT / 'tests/reuse_object.sh'};{BUILD}")
    output_of(sys.executable, "-m", "pip", "install", *options, f"git+file://{tmp_path}/repository")
    shutil.rmtree(tmp_path / "repository")
    check_package(elsewhere, tmp_path / "site")


def test_import_looks_beside_the_file_and_then_in_bnm_path(bnm, tmp_path, monkeypatch):
    files = {"a/one.bnm": "one = 1", "b/one.bnm": "one = 2", "b/two.bnm": 'import "one.bnm"\ntwo = 10 * one'}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("BNM_PATH", os.pathsep.join(["absent", "", str(tmp_path / "a"), "b"]))
    assert bnm('import "one.bnm"\nexperiment e { report one }').reports == {"one": 1}
    assert bnm('import "two.bnm"\nexperiment e { report two }').reports == {"two": 20}
    assert "`three.bnm` is neither beside this file nor in BNM_PATH" in bnm('import "three.bnm"').stderr
