"""Shows the steps that a long command logs."""

import logging


def log_steps() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("copyhound").setLevel(logging.INFO)
