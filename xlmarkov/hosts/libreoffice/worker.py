"""Answers the Calc add-in: one line of JSON in, one out. It ends when its input closes."""

import json
import os
import queue
import sys
import threading


def serve() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    # Only answers may reach the pipe, whatever a library prints.
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def listen() -> None:
        for line in sys.stdin.buffer:
            requests.put(line)
        os._exit(0)  # Even in the middle of a long fit.

    # On Windows, loading a DLL can block while another thread is reading the pipe.
    from xlmarkov.hosts.sheets import sheet_result

    threading.Thread(target=listen, daemon=True).start()
    while True:
        name, arguments = json.loads(requests.get())
        answers.write(json.dumps(sheet_result(name, arguments)).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    serve()
