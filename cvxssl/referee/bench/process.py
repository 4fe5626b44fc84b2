"""A solver's process group, against the clock."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from cvxssl.referee.bench.replies import CRASHED, TIMED_OUT, Reply

#: The last line of a log is sought in so many bytes at its end.
_LOG_TAIL_BYTES = 2000


class ProcessGroup:
    """A process and all that it starts. What it prints goes to a file, where it cannot fill a pipe.

    ``with_pipes`` keeps standard input and output for messages.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        *,
        folder: str | None = None,
        environment: Mapping[str, str] | None = None,
        with_pipes: bool = False,
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        stdin = subprocess.DEVNULL
        stdout = self._log.fileno()
        if with_pipes:
            stdin = stdout = subprocess.PIPE
        try:
            self.popen = subprocess.Popen(
                arguments,
                stdin=stdin,
                stdout=stdout,
                stderr=self._log,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except OSError:
            self._log.close()
            raise
        self._has_expired = False
        self._timed_out = False

    @property
    def is_running(self) -> bool:
        return not self._has_expired and self.popen.poll() is None

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Ends the group when the time is up. A timer does it, since a wait that polls would blur the timings."""
        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._expire)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _expire(self) -> None:
        self._has_expired = True
        self._timed_out = self.popen.poll() is None
        self._kill()

    def _kill(self) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.popen.pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.popen.pid, signal.SIGKILL)

    def failure(self, limit: float) -> Reply:
        """Why the process has ended, with the last line that it printed."""
        if self._timed_out:
            return Reply(failure=TIMED_OUT, message=f"ended after {limit:g} s")
        message = _cause_of(self.popen.wait())
        size = self._log.seek(0, os.SEEK_END)
        self._log.seek(max(size - _LOG_TAIL_BYTES, 0))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        if lines:
            message += f": {lines[-1]}"
        return Reply(failure=CRASHED, message=message)

    def close(self) -> None:
        self._kill()
        self.popen.wait()
        for stream in (self.popen.stdin, self.popen.stdout, self._log):
            if stream is not None:
                with suppress(OSError):
                    stream.close()


def _cause_of(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return signal.strsignal(-status) or f"signal {-status}"
