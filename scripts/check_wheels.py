"""Check that vidsift resolves to wheels on each platform that docs/install.md promises.

Usage: python scripts/check_wheels.py [PYTHON...]    such as 3.12; all of them by default
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
EXTRAS = "words", "search", "links", "mcp"
PYTHONS = "3.11", "3.12", "3.13", "3.14"
SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}
# pip judges a marker by the machine that it runs on, whatever --platform says.
PIP_ELSEWHERE = """
import json, runpy, sys
from pip._vendor.packaging import markers
elsewhere = dict(markers.default_environment()) | json.loads(sys.argv.pop(1))
markers.default_environment = elsewhere.copy
runpy.run_module("pip", run_name="__main__")
"""


def manylinux(machine: str) -> list[str]:
    newer = [f"manylinux_2_{minor}_{machine}" for minor in range(28, 4, -1)]
    return [*newer, f"manylinux2014_{machine}"]


# sys.platform, the machine, the tags of its wheels, and its Pythons
PROMISED = [
    ("linux", "x86_64", manylinux("x86_64"), PYTHONS),
    ("linux", "aarch64", manylinux("aarch64"), PYTHONS),
    ("win32", "AMD64", ["win_amd64"], PYTHONS),
    ("win32", "ARM64", ["win_arm64"], PYTHONS[1:]),
    ("darwin", "arm64", ["macosx_14_0_arm64"], PYTHONS),
    ("darwin", "x86_64", ["macosx_13_0_x86_64"], PYTHONS[:-1]),
]


def resolves(system: str, machine: str, tags: list[str], python: str) -> bool:
    markers = {
        "sys_platform": system,
        "platform_system": SYSTEMS[system],
        "os_name": "nt" if system == "win32" else "posix",
        "platform_machine": machine,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    extras = PROJECT["optional-dependencies"]
    needed = [*PROJECT["dependencies"], *(each for extra in EXTRAS for each in extras[extra])]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", PIP_ELSEWHERE, json.dumps(markers), "download", "-qq"]
        command += ["--only-binary=:all:", f"--python-version={python}", f"--dest={folder}"]
        command += [*(f"--platform={tag}" for tag in tags), *needed]
        has_worked = subprocess.run(command).returncode == 0
    print(system, machine, python, "resolves" if has_worked else "FAILS", flush=True)
    return has_worked


if __name__ == "__main__":
    asked = sys.argv[1:] or PYTHONS
    results = [
        resolves(*platform, python)
        for *platform, pythons in PROMISED
        for python in pythons
        if python in asked
    ]
    sys.exit(not all(results))
