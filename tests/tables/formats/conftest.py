import warnings

import pytest

from cvxssl import CvxsslWarning


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error", CvxsslWarning)
        yield


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save
