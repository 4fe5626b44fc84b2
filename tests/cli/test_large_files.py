"""The quick reader, and a file that is mapped into memory, give what the careful reader does."""

import gzip
import signal
import time

import pytest

from cvxssl import InputError
from cvxssl.cli.files import body, plain, source
from cvxssl.cli.files.dataset import read_dataset
from cvxssl.matrices import dense

ROWS = "a,b,label\n" + "".join(f"{k}.5,-{k}e-3,{['yes', 'no', ''][k % 3]}\n" for k in range(30))
CELLS = ["nan", "inf", "1e999", "", " 1", "+1", "1.", "0x10", "1_0", "true", '"2"', '"1,5"', '"', "1,2", "−1", "1\r"]
LABELS = ['"yes"', '"y,es"', '"y\nes"', '"\n1,2,no\n"', '"no', " yes ", "?", '""', "yes\n", "yes\r", "no\n,,", "né"]


def outcome(path):
    try:
        data = read_dataset(str(path))
    except InputError as error:
        return str(error)
    return dense(data.X).tolist(), data.positions.tolist(), data.classes


def refuse(*_):
    raise plain.NotPlain


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("tail", [0, 1, 3])
def test_a_programs_file_is_read_in_pieces_by_the_quick_reader_alone(tmp_path, monkeypatch, ending, tail):
    monkeypatch.setattr(plain, "_PIECE_BYTES", 64)
    monkeypatch.delattr(body.Body, "_cells")
    (tmp_path / "rows").write_bytes((ROWS.strip() + "\n" * tail).replace("\n", ending).encode())
    expected = [[k + 0.5, float(f"-{k}e-3")] for k in range(30)], [1, 0, -1] * 10, ["no", "yes"]
    assert outcome(tmp_path / "rows") == expected


@pytest.mark.parametrize(
    ("column", "cell"), [(0, "\ufeff1"), *((1, cell) for cell in CELLS), *((2, cell) for cell in LABELS)]
)
def test_an_odd_cell_is_read_alike_wherever_the_pieces_end(tmp_path, monkeypatch, column, cell):
    monkeypatch.setattr(plain, "_PIECE_BYTES", 64)
    for row in (1, 11, 12, 13, 14, 15, 30):
        table = [line.split(",") for line in ROWS.splitlines()]
        table[row][column] = cell
        (tmp_path / "rows").write_bytes("".join(",".join(cells) + "\n" for cells in table).encode())
        quick = outcome(tmp_path / "rows")
        with monkeypatch.context() as patch:
            patch.setattr(body, "read_plain", refuse)
            assert quick == outcome(tmp_path / "rows")


def test_ctrl_c_does_not_wait_for_the_remaining_pieces(tmp_path, monkeypatch):
    started, parse = [], plain._parsed

    def slowly(*arguments):
        started.append(time.sleep(0.05))
        return parse(*arguments)

    monkeypatch.setattr(plain, "_PIECE_BYTES", 1)
    monkeypatch.setattr(plain, "_parsed", slowly)
    (tmp_path / "rows").write_text(ROWS + "1,2,no\n" * 1000)
    with pytest.raises(KeyboardInterrupt):
        read_dataset(str(tmp_path / "rows"), meanwhile=lambda: signal.raise_signal(signal.SIGINT))
    assert len(started) < 1000


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("plain", ROWS.encode()),
        ("marked", ROWS.replace("yes", "sí").encode("utf-8-sig")),
        ("semicolons", ROWS.replace(",", ";").replace(".", ",").encode()),
        ("latin", ROWS.replace("yes", "sí").encode("latin-1")),
        ("wide characters", ROWS.encode("utf-16-le")),
        ("truncated", ROWS[:-3].encode()),
        ("blank", b" \n" * 9),
        ("svmlight", b"+1 1:0.5 3:2\n-1 2:-1.5\n0 1:1 2:1\n"),
        ("bad svmlight", b"+1 1:0.5 3:2\n-1 2:x\n"),
        ("rows.gz", gzip.compress(ROWS.encode(), mtime=0)),
    ],
)
def test_a_mapped_file_is_read_like_any_other(tmp_path, monkeypatch, name, contents):
    (tmp_path / name).write_bytes(contents)
    expected = outcome(tmp_path / name)
    monkeypatch.setattr(source, "_MAPPED_BYTES", 0)
    assert outcome(tmp_path / name) == expected
