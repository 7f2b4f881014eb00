"""The steps that `-v` shows. A program gets them from the logger named hf_compat."""

import sys
from collections.abc import Callable

_NAME = "hf_compat"


def step(message: str) -> None:
    # Importing logging takes a tenth of an answer's time, and no one listens who has not done so.
    if logging := sys.modules.get("logging"):
        logging.getLogger(_NAME).info("%s", message)


def show_steps(tell: Callable[[str], None]) -> None:
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(f"compat: {record.getMessage()}")

    logger = logging.getLogger(_NAME)
    logger.addHandler(Handler())
    logger.setLevel(logging.INFO)
