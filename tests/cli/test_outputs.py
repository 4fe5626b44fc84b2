"""No output destroys a file, opens one to more users, or leaves a new file beside an old one that it belongs with."""

import csv
import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import generated

from cvxssl import InputError
from cvxssl.cli import main
from cvxssl.tables.writing import write_csv
from cvxssl.utils import storage
from cvxssl.utils.storage import atomic_text, saved_together

FIT = "fit data.csv"
AUDIT = "audit weights.json data.csv --no-standardize"
BENCH = "bench --solver projected_gradient --problems grid-quadratic"
COMPARE = "compare labeled.csv --repeats 1 --folds 2 --n-labeled 8 --method pessimistic"
OUTPUTS = {
    FIT: {"--model": "a.json", "--predictions": "b.csv", "--certificate": "c.json"},
    AUDIT: {"--labeling": "a.csv", "--certificate": "b.json"},
    BENCH: {"--csv": "a.csv", "--history": "b.csv", "--plot": "c.svg"},
    COMPARE: {"--csv": "a.csv", "--table": "b.md", "--plot": "c.svg"},
}
has_modes = pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = generated(0, n_unlabeled=22)
    table = pd.DataFrame(np.vstack([case.X, case.unlabeled]), columns=["u", "v"])
    table.assign(label=pd.Series(case.y + 2)).to_csv("data.csv", index=False)
    table.assign(label=np.append(case.y, case.hidden) + 2).to_csv("labeled.csv", index=False)
    Path("weights.json").write_text('{"coef": [1, 2], "intercept": 0}')
    umask = os.umask(0o022)
    yield
    os.umask(umask)


def mode_of(path):
    return os.stat(path).st_mode & 0o777


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def over_old_files(command):
    """The arguments that write all of its outputs, each of which is there already."""
    for name in OUTPUTS[command].values():
        Path(name).write_text("old")
        os.chmod(name, 0o600)
    return [*command.split(), *(word for pair in OUTPUTS[command].items() for word in pair)]


@has_modes
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400, 0o666])
def test_a_file_keeps_its_mode_and_its_draft_is_never_more_open(mode, monkeypatch):
    Path("out").write_text("old")
    os.chmod("out", mode)
    seen = []
    create = os.open

    def watched(path, *arguments):
        descriptor = create(path, *arguments)
        seen.append(mode_of(path))
        return descriptor

    monkeypatch.setattr(os, "open", watched)
    with atomic_text("out") as stream:
        seen.append(mode_of(stream.fileno()))
        stream.write("new")
    assert [each & ~mode for each in seen] == [0, 0]
    assert (mode_of("out"), Path("out").read_text()) == (mode, "new")


@has_modes
def test_python_saves_keep_the_mode_and_a_new_file_follows_the_umask():
    solution = generated(0).problem().solve()
    for save in (solution.model.save, solution.certificate.save):
        save("out.json")
        assert mode_of("out.json") == 0o644
        os.chmod("out.json", 0o600)
        save("out.json")
        assert mode_of("out.json") == 0o600
        os.remove("out.json")


@has_modes
@pytest.mark.parametrize("command", OUTPUTS)
def test_commands_keep_the_modes(command):
    assert main(over_old_files(command)) in (0, 3)
    for name in OUTPUTS[command].values():
        assert mode_of(name) == 0o600 and Path(name).read_bytes() != b"old"


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_disk_that_is_full_at_the_last_output_leaves_every_old_file(command, monkeypatch, capsys):
    arguments = over_old_files(command)
    before = contents()
    create = storage._create_like

    def filling(target, path, flags):
        if target.name == arguments[-1]:
            raise OSError(errno.ENOSPC, "No space left on device")
        return create(target, path, flags)

    monkeypatch.setattr(storage, "_create_like", filling)
    assert main(arguments) == 2
    assert f"Cannot write {arguments[-1]}: No space" in capsys.readouterr().err
    assert contents() == before


def test_a_half_written_file_is_not_saved_with_the_others():
    before = contents()
    with saved_together():
        with atomic_text("whole") as stream:
            stream.write("text")
        with pytest.raises(InputError), atomic_text("half") as stream:
            stream.write("te")
            raise OSError(errno.ENOSPC, "No space left on device")
    assert contents() == before | {"whole": b"text"}


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --model test.csv",
        f"{FIT} --model model.json.gz",
        f"{FIT} --model keel.dat",
        f"{FIT} --predictions iris.data",
        f"{FIT} --predictions book.XLSX",
        f"{FIT} --predictions model.json",
        f"{FIT} --certificate test.parquet",
        "oracle data.csv --certificate test.csv",
        f"{AUDIT} --labeling book.xlsx",
        f"{AUDIT} --certificate test.arff",
        f"{BENCH} --csv solver.py",
        f"{BENCH} --history steps.png",
        f"{BENCH} --plot test.csv",
        f"{BENCH} --history-plot test.csv",
        f"{COMPARE} --csv paper.tex",
        f"{COMPARE} --plot test.csv",
        f"{COMPARE} --table book.xlsx",
    ],
)
def test_an_ending_of_another_format_is_refused_before_any_work(line, capsys):
    Path(line.split()[-1]).write_text("mine")
    before = contents()
    assert main(line.split()) == 2
    out, err = capsys.readouterr()
    assert not out and " end" in err and line.split()[-1] in err
    assert contents() == before


@has_modes
def test_a_link_does_not_hide_the_ending(capsys):
    os.symlink("labeled.csv", "latest")
    assert main(f"{FIT} --model latest".split()) == 2
    assert "labeled.csv belongs to another format" in capsys.readouterr().err


def test_every_line_break_in_a_cell_is_quoted():
    rows = [["a\rb", "c\nd", "e\r\n"], ["f", "-1", "\r"]]
    with atomic_text("out.csv") as stream:
        write_csv(stream, rows)
    assert Path("out.csv").read_bytes() == b'"a\rb","c\nd","e\r\n"\nf,-1,"\r"\n'
    with open("out.csv", newline="") as stream:
        assert list(csv.reader(stream)) == rows
