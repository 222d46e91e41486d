"""A user's C++ runs in a process of its own: a fault would end the interpreter, or spoil its CUDA context.

Each call has a new one, so a library that has been built again is loaded again.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading

from ulplab import _core, _errors
from ulplab._errors import InputError, MachineError

__tracebackhide__ = True

START = "import sys; sys.path[:] = sys.argv[2:]; import ulplab._child as c; c.serve(int(sys.argv[1]))"


def run_apart(request: str) -> tuple[int, str]:
    with tempfile.TemporaryFile() as replies:
        words = [sys.executable, "-c", START, str(replies.fileno()), *map(os.fspath, sys.path)]
        with subprocess.Popen(words, stdin=subprocess.PIPE, pass_fds=[replies.fileno()]) as child:
            assert child.stdin is not None
            try:
                child.stdin.write(request.encode() + b"\n")
                child.stdin.flush()
                status = child.wait()
            finally:
                child.kill()
        replies.seek(0)
        text = replies.read()
    if not text:
        cause = signal.strsignal(-status) if status < 0 else f"it called exit({status})"
        raise MachineError(f"the subject faulted: {cause}")
    reply = json.loads(text)
    if "error" in reply:
        raise getattr(_errors, reply["error"])(reply["message"])
    return reply["status"], reply["record"]


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C does.
    request = sys.stdin.readline()
    threading.Thread(target=_end_with_parent, args=[sys.stdin.fileno()], daemon=True).start()
    try:
        status, record = _core.run(request, None)
        reply = {"status": status, "record": record}
    except (InputError, MachineError) as error:
        reply = {"error": type(error).__name__, "message": str(error)}
    with os.fdopen(descriptor, "w") as replies:
        json.dump(reply, replies)
