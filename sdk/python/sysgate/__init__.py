"""Runs commands under sysgate's rules, and tells what they were denied and what they changed.

    result = sysgate.run(["python3", "-c", code], base="strict", timeout=10)

`sysgate.aio` has the same for asyncio.
"""

from subprocess import DEVNULL, PIPE, STDOUT

from . import aio
from ._blocking import Process, Result, Session, run, start
from ._errors import (
    CommandError,
    ConflictError,
    OutputLimitError,
    RulesError,
    StartError,
    SysgateError,
    TimeoutExpired,
)
from ._options import Options, Under
from ._program import program
from ._records import Answer, Change, Denial, Diff, Event, Held, Question, Step
from ._rules import Pattern, Secret, escape, pattern

__all__ = [
    "DEVNULL", "PIPE", "STDOUT", "Answer", "Change", "CommandError", "ConflictError", "Denial",
    "Diff", "Event", "Held", "Options", "OutputLimitError", "Pattern", "Process", "Question",
    "Result", "RulesError", "Secret", "Session", "StartError", "Step", "SysgateError",
    "TimeoutExpired", "Under", "aio", "escape", "pattern", "program", "run", "start",
]
