"""Runs a command, and ends it with all its children when our parent ends, even by SIGKILL: our input then closes."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import psutil


def main(command: list[str]) -> None:
    server, over = psutil.Popen(command, stdin=subprocess.DEVNULL), threading.Event()

    def watch(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    for wait in (server.wait, lambda: os.read(0, 1)):
        threading.Thread(target=watch, args=[wait], daemon=True).start()
    over.wait()
    _end(server)


def _end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no child that we would miss
        for child in process.children():
            _end(child)
        process.kill()
        psutil.wait_procs([process], timeout=0.2)


if __name__ == "__main__":
    main(sys.argv[1:])
