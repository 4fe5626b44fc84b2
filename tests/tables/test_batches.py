"""A large CSV file is parsed in batches, and where they end changes nothing."""

import pytest
from reading import read

from cvxssl import InputError
from cvxssl.tables.files import delimited

ROWS = "a,b,label\n" + "".join(f"{k}.5,-{k}e-3,{['yes', 'no', ''][k % 3]}\n" for k in range(30))
CELLS = ["nan", "inf", "1e999", "", " 1", "+1", "1.", "0x10", "1_0", "true", '"2"', '"', "1,2", "−1", "1\r"]
LABELS = ['"yes"', '"y,es"', '"y\nes"', '"\n1,2,no\n"', '"no', " yes ", "?", '""', "yes\n", "yes\r", "no\n,,", "né"]


def outcome(path):
    try:
        data = read(str(path))
    except InputError as error:
        return str(error)
    return data.X.tolist(), data.labels.codes.tolist(), data.labels.classes.tolist()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("tail", [0, 1, 3])
def test_the_batches_are_joined_in_order(tmp_path, monkeypatch, ending, tail):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 64)
    (tmp_path / "rows").write_bytes((ROWS.strip() + "\n" * tail).replace("\n", ending).encode())
    expected = [[k + 0.5, float(f"-{k}e-3")] for k in range(30)], [1, 0, -1] * 10, ["no", "yes"]
    assert outcome(tmp_path / "rows") == expected


@pytest.mark.parametrize(("column", "cell"), [*((1, cell) for cell in CELLS), *((2, cell) for cell in LABELS)])
def test_an_odd_cell_is_read_alike_wherever_the_batches_end(tmp_path, monkeypatch, column, cell):
    for row in (1, 11, 12, 13, 14, 15, 30):
        table = [line.split(",") for line in ROWS.splitlines()]
        table[row][column] = cell
        (tmp_path / "rows").write_bytes("".join(",".join(cells) + "\n" for cells in table).encode())
        whole = outcome(tmp_path / "rows")
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "MAX_ROW_BYTES", 64)
            assert outcome(tmp_path / "rows") == whole
