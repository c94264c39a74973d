"""Check that vidsift resolves to wheels on each platform that docs/install.md promises.

It needs uv (pip install uv), since pip judges a marker by the machine that it runs on.
"""

import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
EXTRAS = "words", "search", "links", "mcp"
PYTHONS = "3.11", "3.12", "3.13", "3.14"
# The platform, its oldest macOS, and its Pythons
PROMISED = [
    ("x86_64-manylinux_2_28", "", PYTHONS),
    ("aarch64-manylinux_2_28", "", PYTHONS),
    ("x86_64-pc-windows-msvc", "", PYTHONS),
    ("aarch64-pc-windows-msvc", "", PYTHONS[1:]),
    ("aarch64-apple-darwin", "14.0", PYTHONS),
    ("x86_64-apple-darwin", "13.0", PYTHONS[:-1]),
]


def resolves(platform: str, macos: str, python: str) -> bool:
    command = ["uv", "pip", "compile", "-q", PROJECT, "--only-binary=:all:"]
    command += [f"--python={sys.executable}", *(f"--extra={extra}" for extra in EXTRAS)]
    command += [f"--python-platform={platform}", f"--python-version={python}"]
    settings = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    has_worked = subprocess.run(command, env=settings, stdout=subprocess.DEVNULL).returncode == 0
    print(platform, macos, python, "resolves" if has_worked else "FAILS")
    return has_worked


if __name__ == "__main__":
    results = [resolves(name, macos, each) for name, macos, pythons in PROMISED for each in pythons]
    sys.exit(not all(results))
