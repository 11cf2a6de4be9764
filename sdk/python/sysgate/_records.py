"""sysgate's JSON objects, as types. The members mean what the manual says of the JSON."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from typing import Any, Dict, Literal, TypeVar, Union

Event = Dict[str, Any]
Choice = Literal["allow", "deny", "kill"]
Record = TypeVar("Record")


@dataclass(frozen=True)
class Denial:
    kind: str
    subject: str
    count: int
    rule: str | None = None
    program: str | None = None
    remedy: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Change:
    """`status` and `reason` come from an undo."""

    change: str
    path: str
    type: str
    differs: list[str]
    from_: str | None = None
    exe: str | None = None
    step: int | None = None
    fold: str | None = None
    shared: str | None = None
    not_saved: str | None = None
    status: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Held:
    """A change to a guarded file. `change`, its diff, and `status` come from an apply."""

    path: str
    rule: str
    reason: str | None = None
    exe: str | None = None
    change: str | None = None
    status: str | None = None


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    held: list[Held]
    patch: str


@dataclass(frozen=True)
class Step:
    step: int
    state: str
    run: str | None = None
    command: str | None = None
    kind: str | None = None
    exit: int | None = None
    signal: int | None = None
    started: str | None = None
    ended: str | None = None
    changed: int | None = None
    held: int | None = None
    denied: int | None = None
    denials: list[Denial] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    overlaps: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    kind: str
    subject: str
    pid: int
    argv: list[str]
    rule: str | None = None
    reason: str | None = None
    warning: str | None = None
    change: str | None = None
    under: str | None = None
    folder: str | None = None


@dataclass(frozen=True)
class Answer:
    answer: Choice
    scope: Literal["once", "run", "always", "everywhere"] = "once"

    def __post_init__(self) -> None:
        if self.answer not in ("allow", "deny", "kill"):
            raise TypeError(
                f'an answer is a bool, "allow", "deny", "kill" or an Answer, not {self.answer!r}'
            )
        if self.scope not in ("once", "run", "always", "everywhere"):
            raise TypeError(f'a scope is "once", "run", "always" or "everywhere": {self.scope!r}')


Reply = Union[Answer, Choice, bool, None]


def answer_of(reply: Reply) -> Answer:
    """Being truthy is not enough, or the text "no" would allow."""
    if isinstance(reply, Answer):
        return reply
    if reply is None or isinstance(reply, bool):
        return Answer("allow" if reply else "deny")
    return Answer(reply)


def read(record: type[Record], members: dict[str, Any]) -> Record:
    """A name that is not UTF-8 comes out as `os.listdir` would give it."""
    values: dict[str, Any] = {}
    kind: Any = record
    for each in fields(kind):
        key = each.name.rstrip("_")
        if f"{key}_hex" in members:
            values[each.name] = os.fsdecode(bytes.fromhex(members[f"{key}_hex"]))
        elif key in members:
            values[each.name] = members[key]
    return record(**values)


def read_all(record: type[Record], objects: list[dict[str, Any]] | None) -> list[Record]:
    return [read(record, members) for members in objects or ()]
