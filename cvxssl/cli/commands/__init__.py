"""One module for each command, named in ``COMMANDS``.

A module has ``SUMMARY``, ``EXAMPLES``, ``add_arguments(parser)`` and ``run(options)``, which returns the exit status.
It imports whatever needs NumPy inside ``run``, so that ``--help`` and ``verify`` need only the standard library.
"""

COMMANDS = (
    "demo",
    "fit",
    "oracle",
    "predict",
    "verify",
    "audit",
    "compare",
    "bench",
    "losses",
)
