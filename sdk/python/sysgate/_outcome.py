"""How a run ended."""

from __future__ import annotations

from typing import Any

from ._errors import CommandError, SysgateError
from ._history import History
from ._records import Change, Denial, Held, read_all


class Outcome:
    """The data of a Result. `raw` is the whole object of `sysgate run --result`."""

    def __init__(
        self, history: History, args: list[str], raw: dict[str, Any], stdout: bytes, stderr: bytes
    ) -> None:
        self._history = history
        self.args = args
        self.raw = raw
        self.id: str = raw["id"]
        self.log: str = raw["log"]
        self.limit: str | None = raw["limit"]
        self.returncode: int = -raw["signal"] if raw["signal"] else raw["exit"]
        self.stdout_bytes = stdout
        self.stderr_bytes = stderr
        self.denied = read_all(Denial, raw["denied"])
        self.held = read_all(Held, raw["held"])
        self._changes: list[Change] | str
        try:
            self._changes = history.changes()
        except (SysgateError, OSError) as error:
            self._changes = str(error)

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @property
    def changes(self) -> list[Change]:
        """Raises if they are not known, as with undo=False."""
        if isinstance(self._changes, str):
            raise SysgateError(self._changes)
        return self._changes

    def check_returncode(self) -> None:
        if self.returncode:
            raise CommandError(f"{self.args[0]!r} ended with the status {self.returncode}", self)

    def __repr__(self) -> str:
        return f"<Result {self.id}: returncode {self.returncode}, {len(self.denied)} denied>"
