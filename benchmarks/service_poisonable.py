"""`copyhound` with a decoder that has the faults which the real one is not known to have.

A file that ends in DEADLY kills the process that decodes it, and one that ends in ENDLESS hangs it.
"""

import os
import signal
import sys
import time

DEADLY, ENDLESS = b"[deadly]", b"[endless]"
LAUNCHER = (sys.executable, __file__)


def main():
    from copyhound.threads import use_one_thread

    use_one_thread()
    from copyhound import pictures
    from copyhound.cli.main import main as copyhound

    decode = pictures.decode

    def poisonable(data):
        if data.endswith(DEADLY):
            os.kill(os.getpid(), signal.SIGKILL)
        while data.endswith(ENDLESS):
            time.sleep(60)
        return decode(data)

    pictures.decode = poisonable
    copyhound()


if __name__ == "__main__":
    main()
