"""The process in which a Python solver runs.

It reads pickled requests from standard input. It answers each with a line of JSON on standard output, after a line for
each iterate that is kept. What the solver itself prints goes to standard error.
"""

import json
import os
import pickle
import sys
from typing import TextIO

from cvxssl.referee.bench.calls import call_solver
from cvxssl.referee.bench.replies import CANNOT_LOAD, KeptIterate, Reply, SolverFunction
from cvxssl.referee.bench.transfer import CallSolver, KnownFiles, LoadProblem, LoadSolver, Request, load_solver


class _Worker:
    _function: SolverFunction
    _pickled_instance: bytes

    def __init__(self, replies: TextIO) -> None:
        self._replies = replies

    def send(self, message: KeptIterate | Reply) -> None:
        print(json.dumps(vars(message)), file=self._replies)

    def answer(self, request: Request) -> Reply:
        if isinstance(request, CallSolver):
            instance = pickle.loads(self._pickled_instance)  # The last call may have changed its own copy.
            return call_solver(self._function, instance, request.limit, self.send)
        try:
            if isinstance(request, LoadSolver):
                sys.meta_path.append(KnownFiles(request.module_files))
                self._function = load_solver(request.solver)
            else:
                _require_same_problem(request)
                self._pickled_instance = request.instance
        except Exception as error:  # Loading runs the user's code.
            return Reply(failure=CANNOT_LOAD, message=f"{type(error).__name__}: {error}")
        return Reply()


def _require_same_problem(request: LoadProblem) -> None:
    """A function of a module is imported anew here, and so loses what was changed in that module since."""
    if request.fingerprint is None:
        return
    from cvxpy.lin_ops.lin_utils import get_id

    while get_id() <= request.last_id:
        pass
    if pickle.loads(request.instance).problem().fingerprint != request.fingerprint:
        raise ValueError("its functions give other expressions there. Let them use no global that changes")


def serve() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    worker = _Worker(os.fdopen(os.dup(1), "w", buffering=1))
    # The solver must neither read the requests nor write among the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    while requests.peek(1):
        worker.send(worker.answer(pickle.load(requests)))


if __name__ == "__main__":
    serve()
