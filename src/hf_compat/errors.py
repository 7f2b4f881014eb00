"""Errors whose message is meant for the user. The command prints it and exits with 2."""


class CompatError(Exception):
    """Base of every error that compat raises on purpose."""


class UsageError(CompatError):
    """The question cannot be understood."""


class DataError(CompatError):
    """A file in matrix/ or in a results store cannot be read or written."""


class ToolError(CompatError):
    """uv, the index, the disk or an interpreter let a run down. It says nothing of the stack."""


class NoSuchReleaseError(ToolError):
    """The package index answered, and lacks what was asked for. A mirror may only be behind."""


class UnresolvableError(CompatError):
    """A stack's declared bounds conflict."""


class UnprobeableError(CompatError):
    """A user's model cannot be shrunk or run by the probes. That says nothing of any stack."""
