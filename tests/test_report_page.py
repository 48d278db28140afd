"""The HTML report, alone in a folder, as Chromium parses and paints it."""

import os
import shutil
import subprocess
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from test_figures import pixels_of

CHROMIUM = shutil.which("chromium")
LABEL = "<b>a &amp; b</b> {{ seed }} é"
SOURCE = f"""# </pre><i>a comment</i>
param gain = 2 Hz
experiment e {{
  report table = {{label: ["{LABEL}"], rate: [gain]}}
  expect gain > 1 Hz
  expect gain < 1 Hz
  plot p = bars([1, 2], [3, 4], color = "#ff00ff")
}}
"""


class Texts(HTMLParser):
    """Each piece of text, under the tag that was last opened."""

    def __init__(self, page):
        super().__init__()
        self.by_tag = {}
        self.current = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.current = self.by_tag.setdefault(tag, [])

    def handle_data(self, data):
        self.current.append(data.strip())


def browse(folder, *arguments):
    # Chromium's sandbox does not run as root.
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [CHROMIUM, "--headless", *offline, *arguments, (folder / "report.html").as_uri()]
    environment = {"HOME": str(folder), "PATH": os.defpath}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300, **user)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium")
def test_the_page_shows_text_as_text_and_paints_its_figure(bnm, tmp_path):
    assert bnm(SOURCE, "--out", "out").status == 1
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        Path(shutil.copy(tmp_path / "out" / "report.html", folder)).chmod(0o644)
        texts = Texts(browse(folder, "--dump-dom", "--screenshot=page.png", "--window-size=900,900")).by_tag
        image = pixels_of(folder / "page.png")
    assert not {"b", "i", "script"} & set(texts)
    assert {LABEL, "passed", "FAILED"} <= set(texts["td"])
    assert {"1 of 2 checks failed.", *map(str.strip, SOURCE.splitlines())} <= set(texts["span"])
    assert np.all(image[..., :3] == [255, 0, 255], axis=-1).sum() > 5000
