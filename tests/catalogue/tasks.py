"""Work for the tests of helper processes."""

import os
import time


def nap(number):
    time.sleep(0.02)
    return number, os.getpid()


def die_in_helper(parent):
    if os.getpid() != parent:
        os._exit(1)
    time.sleep(0.02)
