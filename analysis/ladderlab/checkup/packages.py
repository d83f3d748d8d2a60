"""The checks of the installed packages. This module must load without the engine."""

import sys
from importlib import import_module, metadata

from ladderlab import __version__
from ladderlab.checkup.result import Check

REINSTALL = "Install ladderlab again, with pip's --force-reinstall"
_EXTRAS = {"scared": "libraries", "lascar": "libraries", "distributed": "cluster"}


def version_of(package: str) -> str | None:
    """The installed version of a package. It is None if the package is absent."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def check_engine() -> Check:
    """Check that the compiled engine loads, and name the versions that a bug report needs."""
    try:
        simd = import_module("ladderlab._engine").simd()
    except ImportError as error:
        return Check("packages", "failed", f"the engine does not load: {error}", REINSTALL)
    if simd == "scalar":
        found = "the engine was compiled for vector instructions that it cannot use here, so it is slow"
        return Check("packages", "warning", found, "In a clone of ladderlab: pip install .")
    python, numpy = sys.version.split()[0], version_of("numpy")
    return Check("packages", "ok", f"ladderlab {__version__} ({simd}), Python {python}, NumPy {numpy}")


def check_extras() -> Check:
    """Tell which of the optional packages are installed."""
    versions = {name: version_of(name) for name in _EXTRAS}
    if lacking := [name for name, version in versions.items() if version is None]:
        extras = ",".join(sorted({_EXTRAS[name] for name in lacking}))
        fix = f'In a clone of ladderlab: pip install ".[{extras}]"'
        return Check("extras", "skipped", f"no {', '.join(lacking)}", fix)
    return Check("extras", "ok", ", ".join(f"{name} {version}" for name, version in versions.items()))
