"""Answers the Calc add-in: one line of JSON in, one out. It ends when its input closes."""

import json
import os
import queue
import threading

from xlmarkov.hosts.sheets import sheet_result


def serve() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    # The pipes move off the standard handles: libraries print to those, and on Windows loading a
    # DLL hangs while another thread is reading standard input.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)

    def listen() -> None:
        for line in questions:
            requests.put(line)
        os._exit(0)  # Even in the middle of a long fit.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        name, arguments = json.loads(requests.get())
        answers.write(json.dumps(sheet_result(name, arguments)).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    serve()
