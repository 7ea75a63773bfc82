"""Environments that hold fairrank as a user installs it: from the wheel."""

import shutil
import sys
from pathlib import Path

from tests.commands import ROOT
from tests.platforms.conftest import run

UV = shutil.which("uv", path=str(Path(sys.executable).parent)) or "uv"
BORROWED = [entry for entry in sys.path if entry.endswith("site-packages")]


def build(folder):
    """Builds the wheel from just the files that the Dockerfile copies."""
    source = folder / "source"
    source.mkdir()
    for line in (ROOT / "conf/platforms/Dockerfile").read_text().splitlines():
        if line.startswith("COPY "):
            for name in line.split()[1:-1]:
                copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
                copy(ROOT / name, source / name)
    run(UV, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", folder, source)
    return next(folder.glob("*.whl"))


def bare_environment(folder, *packages):
    """Installs the packages without their dependencies, since torch takes minutes to copy. Returns the new Python."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(UV, "pip", "install", "--quiet", "--compile-bytecode", "--no-deps", "--python", folder, *packages)
    return folder / "bin/python"


def environment(folder, *packages):
    """Installs the packages in an environment that borrows all others from this one. Returns its Python."""
    python = bare_environment(folder, *packages)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text("\n".join(BORROWED))
    return python
