"""Where answers and progress go."""

import sys
from pathlib import Path

from hf_compat.errors import DataError
from hf_compat.files import write_atomically
from hf_compat.formats.layout import printable


def tell(progress: str) -> None:
    print(printable(progress), file=sys.stderr, flush=True)


def emit(content: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        sys.stdout.write(content)
        sys.stdout.flush()
    elif output.exists() and not output.is_file():  # /dev/null or a pipe must not be replaced
        try:
            output.write_text(content, encoding="utf-8")
        except OSError as error:
            raise DataError(f"cannot write {output}: {error.strerror}") from error
    else:
        write_atomically(output.resolve(), content.encode())
