"""An installed copy works on its own, away from the checkout. It borrows this environment's dependencies."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = "x,label\n-1,a\n-2,a\n1,b\n2,b\n9,\n-8,\n"


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(*arguments):
    run(
        sys.executable,
        "-m",
        "pip",
        *arguments,
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--quiet",
        "--disable-pip-version-check",
    )


@pytest.fixture
def source(tmp_path):
    """A git repository of the files that a commit of the checkout would hold. Building leaves litter in it."""
    if not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("needs git and a checkout")
    copy = tmp_path / "source"
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    unbound = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Copy"]):
        run("git", *settings, *step, cwd=copy, env=unbound)
    return copy


def wheel(source):
    pip("wheel", source, "--wheel-dir", source.parent / "wheels")
    return next((source.parent / "wheels").glob("cvxssl-*-none-any.whl"))


def git_url(source):
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_runs_the_demo_and_fit(package, source, tmp_path):
    target, home = tmp_path / "site", tmp_path / "home"
    pip("install", package(source), "--target", target, "--no-compile")
    # An editable install in this environment would stand in for any module that the package lacks.
    assert {path.relative_to(target) for path in target.glob("cvxssl/**/*.py")} == {
        path.relative_to(source) for path in source.glob("cvxssl/**/*.py")
    }
    home.mkdir()
    (home / "data.csv").write_text(DATA)
    outside = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(target)}}
    assert run(sys.executable, "-c", "import cvxssl; print(cvxssl.__file__)", **outside).startswith(str(target))
    script = shutil.which("cvxssl", path=target / "bin")
    assert "Logistic regression" in run(script, "demo", **outside)
    assert json.loads(run(script, "fit", "data.csv", "--json", **outside))["improved"] is True
