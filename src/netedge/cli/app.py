"""The `bt` command. It imports next to nothing until it is ready for Ctrl-C."""

import atexit
import gc
import os
import signal
import sys
import threading

_INTERRUPTED = 130

# In the order in which a study needs them. Each is a module of `commands`.
_COMMANDS = (
    *("init", "fetch", "check", "factors", "events", "run", "sweep"),
    *("audit", "holdout", "orders"),
    *("runs", "show", "compare", "report", "cache", "schema"),
)


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # Tasks fill the cores, and BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Sweeping them, also at exit, takes 0.2 s a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        _run_command()
    except BaseException:
        # A library that is interrupted while it loads raises errors of its own.
        if signal.getsignal(signal.SIGINT) is _quit:
            sys.exit(_INTERRUPTED)
        raise


def _run_command() -> None:
    from netedge.cli.parser import parser_of
    from netedge.cli.streams import prepare_streams
    from netedge.core.errors import InputError

    prepare_streams()
    # The other commands are needed only to list them, or to suggest one.
    named = [name for name in sys.argv[1:2] if name in _COMMANDS]
    try:
        parser_of(named or _COMMANDS)()
    except (InputError, OSError) as error:  # such as output to a full disk
        from netedge.cli.output import print_error

        print_error(str(error))
        sys.exit(2)


def _interrupt(*_: object) -> None:
    """Python would wait for the fits in progress, which may take hours. Tidying takes a moment."""
    signal.signal(signal.SIGINT, _quit)
    sys.unraisablehook = lambda _: None  # it may strike in a finaliser, or while Python exits
    deadline = threading.Timer(1, _quit)
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def _quit(*_: object) -> None:
    os._exit(_INTERRUPTED)
