"""Whatever is wrong with the cache costs a compilation, and no more."""

import os
import stat

import pytest


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "caches" / "bnm"


@pytest.fixture
def answer(bnmc, tmp_path, cache):
    def run(k=3):
        (tmp_path / "p.bnm").write_text(
            f"experiment e {{ report y = sum({k} * arange(100)) + 0 * uniform() }}"
        )
        outcome = bnmc("p.bnm", "--json", cache=cache)
        assert not outcome.stderr
        return outcome.reports["y"] / 4950

    return run


def inodes(cache):
    return {entry.stat().st_ino for entry in cache.iterdir()}


def test_it_is_private(answer, cache):
    answer()
    assert not any(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for path in [cache, *cache.iterdir()])


@pytest.mark.parametrize("damage", ["emptied", "cut", "swapped", "folder", "pipe", "link"])
def test_a_damaged_entry_is_not_used(answer, cache, damage):
    answer(5)
    other = max(cache.iterdir(), key=os.path.getsize)
    before = set(cache.iterdir())
    answer()
    for entry in set(cache.iterdir()) - before:
        whole = entry.read_bytes()
        entry.unlink()
        if damage in ("emptied", "cut", "swapped"):
            entry.write_bytes({"emptied": b"", "cut": whole[:-9], "swapped": other.read_bytes()}[damage])
        else:
            {"folder": os.mkdir, "pipe": os.mkfifo, "link": lambda path: os.symlink(other, path)}[damage](
                entry
            )
    assert answer() == 3


@pytest.mark.parametrize("fault", ["writable", "foreign"])
def test_an_entry_that_another_user_could_have_written_is_replaced(answer, cache, tmp_path, fault):
    if fault == "foreign" and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    answer()
    first = inodes(cache)
    assert (answer(), inodes(cache)) == (3, first)
    for entry in cache.iterdir():
        os.link(entry, tmp_path / entry.name)  # So that its inode is not used again.
        entry.chmod(0o666) if fault == "writable" else os.chown(entry, 12345, 12345)
    assert answer() == 3
    assert inodes(cache).isdisjoint(first)


def test_a_cache_that_cannot_be_made_is_done_without(answer, cache):
    cache.parent.write_text("a file")
    assert answer() == 3


def test_it_is_bounded_and_removes_only_its_own_oldest_files(answer, cache):
    cache.mkdir(parents=True)
    names = ["old.bnmo", "notes.txt", "newer.bnmo"]
    for age, name in enumerate(names):
        with open(cache / name, "wb") as file:
            file.truncate(100 << 20)
        os.utime(cache / name, (age, age))
    answer()
    assert [(cache / name).exists() for name in names] == [False, True, True]
