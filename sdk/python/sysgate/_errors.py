"""What can go wrong, other than in the command itself."""

from __future__ import annotations

from typing import Any, Sequence

from ._records import Change, Held


class SysgateError(Exception):
    """The base of all others. `result` is the run's Result, or None if there is none."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class RulesError(SysgateError, ValueError):
    """The rules are not valid, so nothing ran."""


class StartError(SysgateError):
    """sysgate could not start, or could not execute the command."""


class TimeoutExpired(SysgateError):
    """The run reached its limit on time, and was ended."""


class OutputLimitError(SysgateError):
    """The run printed more than `max_output`, and was killed."""


class CommandError(SysgateError):
    """The command failed, and `check` was given."""


class ConflictError(SysgateError):
    """An undo or apply would lose other work. `conflicts` says where."""

    def __init__(self, message: str, conflicts: Sequence[Change | Held] = ()) -> None:
        super().__init__(message)
        self.conflicts = list(conflicts)
