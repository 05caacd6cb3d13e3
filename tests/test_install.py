import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout_and_writes_nothing_beside_itself(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    files = set(site.rglob("*"))
    assert site / "gramless" / "py.typed" in files
    web = Path("gramless", "report", "web")
    needed = {site / path.relative_to(ROOT / "src") for path in (ROOT / "src" / web).rglob("*")}
    assert site / web / "uplot" / "LICENSE" in needed <= files

    # A file in the cache folder's place stands for a home that can't be written.
    (tmp_path / "home").touch()
    environment = os.environ | {
        "PYTHONPATH": str(site),
        "PYTHONDONTWRITEBYTECODE": "1",
        "GRAMLESS_CACHE_DIR": str(tmp_path / "home" / "cache"),
    }
    code = "import gramless.cli as cli; print(cli.__file__); cli.main()"
    command = [sys.executable, "-c", code, "demo", "--report", "page.html"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(site))
    assert "The tables differ" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert set(site.rglob("*")) == files
