"""The script of a helper: it reads a workspace and then jobs from its standard input, and answers each."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not land among the answers
    messages: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(sys.stdin.buffer))
        finally:  # the run is over, or was killed
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    workspace, answer = messages.get(), (None, None)
    while True:
        pickle.dump(answer, answers, protocol=5)
        answers.flush()
        work, args = messages.get()
        try:
            answer = work(workspace, *args), None
        except Exception as error:
            answer = None, error  # type: ignore[assignment]


if __name__ == "__main__":
    main()
