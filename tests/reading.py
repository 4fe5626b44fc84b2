"""Reading a file in a test, with flags as keywords."""

from cvxssl.tables.files.dataset import DataOptions, read_dataset, read_rows


def read(path, **flags):
    return read_dataset(str(path), DataOptions(**flags))


def read_features(path, columns, width, **flags):
    return read_rows(str(path), DataOptions(**flags), columns, width)[0]
