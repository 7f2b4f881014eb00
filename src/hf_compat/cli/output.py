"""Where answers and progress go."""

import io
import json
import os
import sys
from pathlib import Path

from hf_compat.errors import DataError


def tolerate_any_encoding() -> None:
    """A character that the console lacks, as cp1252 lacks most, is shown as its escape."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def tell(progress: str) -> None:
    from hf_compat.formats.layout import printable

    print(printable(progress), file=sys.stderr, flush=True)


def emit(content: str, output: Path | None) -> None:
    if output is None or str(output) == "-":
        if content.startswith("{") and not content.isascii() and sys.stdout.encoding != "utf-8":
            content = json.dumps(json.loads(content), indent=2) + "\n"  # JSON's own escapes
        sys.stdout.write(content)
        sys.stdout.flush()
    elif output.exists() and not output.is_file():  # /dev/null or a pipe must not be replaced
        try:
            output.write_text(content, encoding="utf-8")
        except OSError as error:
            raise DataError(f"cannot write {output}: {error.strerror}") from error
    else:
        from hf_compat.files import write_atomically

        write_atomically(output.resolve(), content.encode())


def add_to_job_summary(markdown: str) -> None:
    """Under GitHub Actions."""
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(f"{markdown}\n")
