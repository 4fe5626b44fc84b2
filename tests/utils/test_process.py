"""A call in a process of its own gives its result, and that process never outlives the call."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from cvxssl.errors import SolverError
from cvxssl.utils.clock import Clock, OutOfTime, interruptible
from cvxssl.utils.process import call_in_process

FOR_EVER = partial(time.sleep, 1e6)


@pytest.fixture(autouse=True)
def nothing_is_left():
    children = set(psutil.Process().children())
    threads = set(threading.enumerate())
    yield
    assert set(psutil.Process().children()) <= children
    assert set(threading.enumerate()) <= threads


def test_the_result_and_the_error_come_back():
    assert Clock().wait(os.getpid, "waiting") != os.getpid()
    assert Clock().wait(partial(bytes.upper, b"a" * 10**7), "waiting") == b"A" * 10**7
    with pytest.raises(ZeroDivisionError):
        Clock().wait(partial(divmod, 1, 0), "waiting")


def test_what_it_prints_is_shown_but_no_warning(capfd):
    Clock().wait(partial(exec, "import warnings; warnings.warn('hidden'); print('shown')"), "waiting")
    printed = capfd.readouterr()
    assert (printed.out.strip(), printed.err) == ("shown", "")


def test_it_is_ended_at_the_limit_in_any_thread():
    def wait(_):
        with pytest.raises(OutOfTime):
            Clock(0.1).wait(FOR_EVER, "waiting")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(wait, range(6)))


def test_it_is_ended_at_ctrl_c():
    with pytest.raises(KeyboardInterrupt):
        call_in_process(FOR_EVER, partial(signal.raise_signal, signal.SIGINT))

    def press_and_check():
        signal.raise_signal(signal.SIGINT)
        Clock().check("waiting")

    with interruptible(), pytest.raises(OutOfTime):
        call_in_process(FOR_EVER, press_and_check)
    Clock().check("Ctrl-C is forgotten after the block")


def test_a_crash_is_an_error():
    with pytest.raises(SolverError, match="ended with the status 9"):
        Clock().wait(partial(os._exit, 9), "waiting")


def test_work_that_cannot_be_handed_over_runs_here(monkeypatch):
    assert Clock().wait(lambda: os.getpid(), "waiting") == os.getpid()
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    assert Clock().wait(os.getpid, "waiting") == os.getpid()


def test_a_script_needs_no_guard_and_may_define_the_work(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\n"
        "from cvxssl.utils.clock import Clock\n"
        "def own(): return 7\n"
        "print('once', Clock().wait(os.getpid, '') != os.getpid(), Clock().wait(own, ''))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout.strip(), done.stderr) == ("once True 7", "")


def test_it_ends_with_a_parent_that_is_killed():
    work = "import time; print('started'); time.sleep(1e6)"
    program = f"import functools, cvxssl.utils.clock as c; c.Clock().wait(functools.partial(exec, {work!r}), 'waiting')"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b"started"
        parent.kill()
        parent.wait()
        assert parent.stdout.read() == b""  # This returns once the child, which shares the pipe, has ended.
