"""Open quotation marks are found where Python's strict CSV reader finds them, and nowhere else."""

import csv
import io

import numpy as np
import pytest

from cvxssl import InputError
from cvxssl.tables.files.delimited import _check_quotes
from cvxssl.tables.files.table import Origin


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_written_table_is_cut_off_at_every_byte(separator, quoting):
    rng, stream = np.random.default_rng(0), io.StringIO()
    cells = [["".join(rng.choice(list('a1 ",;\t\n\r'), rng.integers(4))) for _ in range(3)] for _ in range(40)]
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows(cells)
    n_refused = 0
    for end in range(stream.tell() + 1):
        text = stream.getvalue()[:end]
        try:
            list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))
        except csv.Error:
            rows, n_refused = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator)), n_refused + 1
            with pytest.raises(InputError, match=f"row {len(rows)}, column {len(rows[-1])}:"):
                _check_quotes(Origin("rows"), text.encode(), separator)
        else:
            _check_quotes(Origin("rows"), text.encode(), separator)
    assert n_refused > 100
