"""`launcher.py SECONDS COMMAND...` runs the command into output.txt, then prints its status, seconds and peak bytes.

A child's peak memory starts from its parent's, so the parent has to be a process as small as this one.
"""

import os
import signal
import sys
import time

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def main(limit: str, *command: str) -> None:
    began = time.perf_counter()
    output = [(os.POSIX_SPAWN_OPEN, 1, "output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)]
    child = os.posix_spawn(command[0], command, os.environ, file_actions=output)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, float(limit))
    _, status, usage = os.wait4(child, 0)
    print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss * MAXRSS_UNIT)


if __name__ == "__main__":
    main(*sys.argv[1:])
