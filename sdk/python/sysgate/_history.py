"""Asks sysgate about a run or a session that it has recorded, and has it undo or apply that."""

from __future__ import annotations

import json
import os
import subprocess
from dataclasses import replace
from typing import Any, Iterator, Sequence

from ._errors import ConflictError, SysgateError
from ._records import Change, Denial, Diff, Event, Held, Step, read, read_all
from ._rules import Name, listed

Paths = Sequence[Name]

# A run's id is refused if it also names a file here, and in this folder nobody can make one.
NEUTRAL_FOLDER = "/proc"
EXIT_INCOMPLETE = 1


def complaint(stderr: bytes, status: int | None) -> str:
    return stderr.decode(errors="replace").strip() or f"sysgate ended with the status {status}"


def check_complete(status: int, what: str, items: Sequence[Change | Held]) -> None:
    conflicts = [item for item in items if item.status == "conflict"]
    left = [item for item in items if item.status not in ("due", "done")]
    if status and conflicts:
        raise ConflictError(f"cannot {what} {conflicts[0].path!r} without losing work", conflicts)
    if status:
        first = f"; the first is {left[0].path!r}: {left[0].status}" if left else ""
        raise SysgateError(f"cannot {what} every change{first}")


class History:
    def __init__(self, program: str, operand: str, cwd: str) -> None:
        self.program = program
        self.operand = operand
        self.cwd = cwd
        # It says where the state folder is, so later changes to it must not count.
        self.environment = dict(os.environ)

    def spawning(self) -> dict[str, Any]:
        return {
            "cwd": NEUTRAL_FOLDER,
            "env": self.environment,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "start_new_session": True,
        }

    def call(self, *words: str) -> tuple[int, bytes]:
        # Not subprocess.run(), which on Ctrl-C would kill an undo half-way.
        with subprocess.Popen([self.program, *words], **self.spawning()) as child:
            stdout, stderr = child.communicate()
        if child.returncode and (child.returncode != EXIT_INCOMPLETE or not stdout):
            raise SysgateError(complaint(stderr, child.returncode))
        return child.returncode, stdout

    def query(self, command: str, paths: Paths | None = None, **given: Any) -> tuple[int, bytes]:
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in given.items()
            if value is not None and value is not False
        ]
        names = [os.fsdecode(path) for path in listed(() if paths is None else paths)]
        # To sysgate, either would mean everything.
        if paths is not None and not (names and all(names)):
            raise ValueError("paths is empty, or has an empty one; leave it out to mean all")
        operands = [os.path.join(self.cwd, name) for name in names]
        return self.call(command, "--json", *flags, "--", self.operand, *operands)

    def changes(self) -> list[Change]:
        return read_all(Change, json.loads(self.query("diff")[1])["changes"])

    def diff(self, paths: Paths | None, step: int | None) -> Diff:
        found = json.loads(self.query("diff", paths, patch=True, step=step)[1])
        exact = found.get("patch_hex")
        patch = bytes.fromhex(exact).decode(errors="surrogateescape") if exact else found["patch"]
        return Diff(read_all(Change, found["changes"]), read_all(Held, found["held"]), patch)

    def steps(self) -> list[Step]:
        return [
            replace(read(Step, step), denials=read_all(Denial, step.get("denials")))
            for step in json.loads(self.query("steps")[1])
        ]

    def undo(self, paths: Paths | None, to: int | None, force: bool, dry_run: bool) -> list[Change]:
        status, text = self.query("undo", paths, yes=True, to=to, force=force, dry_run=dry_run)
        changes = read_all(Change, json.loads(text)["changes"])
        check_complete(0 if dry_run else status, "undo", changes)
        return changes

    def apply(self, paths: Paths | None, force: bool, dry_run: bool) -> list[Held]:
        status, text = self.query("apply", paths, yes=True, force=force, dry_run=dry_run)
        held = [each for run in text.splitlines() for each in json.loads(run)["held"]]
        changes = read_all(Held, held)
        check_complete(0 if dry_run else status, "apply", changes)
        return changes

    def follower(self) -> list[str]:
        """The log is followed, not streamed, so a reader may be late or slow and lose nothing."""
        return [self.program, "log", "--follow", "--json", "--", self.operand]

    def events(self) -> Iterator[Event]:
        with subprocess.Popen(self.follower(), **self.spawning()) as child:
            assert child.stdout and child.stderr
            try:
                yield from map(json.loads, child.stdout)
                if child.wait():
                    raise SysgateError(complaint(child.stderr.read(), child.returncode))
            finally:
                child.kill()

    def end_session(self, name: str) -> None:
        if any(each["name"] == name for each in json.loads(self.call("sessions", "--json")[1])):
            self.call("sessions", f"--end={name}")
