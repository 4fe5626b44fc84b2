"""The hardware and the versions that a published timing needs."""

import os
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TypedDict

import psutil
from threadpoolctl import threadpool_info

from cvxssl import __version__

_PACKAGES = ("numpy", "scipy", "scikit-learn", "cvxpy", "clarabel", "ecos", "scs", "highspy", "python-flint")


class Environment(TypedDict):
    processor: str
    cores: int | None
    memory_bytes: int
    system: str
    blas: list[str]
    versions: dict[str, str]


def environment() -> Environment:
    return Environment(
        processor=_processor(),
        cores=os.cpu_count(),
        memory_bytes=psutil.virtual_memory().total,
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        blas=_blas_libraries(),
        versions=_versions(),
    )


def _processor() -> str:
    """On Linux, ``platform`` knows only the architecture."""
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            key, _, value = line.partition(":")
            if key.strip() == "model name":
                return value.strip()
    return platform.processor() or platform.machine()


def _blas_libraries() -> list[str]:
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return sorted({f"{pool['internal_api']} {pool['version']} ({pool['num_threads']} thread(s))" for pool in pools})


def _versions() -> dict[str, str]:
    versions = {"Python": platform.python_version(), "cvxssl": __version__}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
