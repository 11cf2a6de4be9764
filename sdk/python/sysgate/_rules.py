"""Spells values as the rules want them, so that each names one thing and is never syntax."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Any, Sequence, Union

from ._errors import RulesError

Name = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]

WORD = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
HOST = rf"(?:{WORD}|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?"
REQUEST = rf"([A-Za-z-]+ {HOST})(/[^?#*\s]*)?"
SECRET_HOST = rf"(?:https?://)?{HOST}(?:\?{WORD})?"
# A secret's value lies in sysgate's own environment, where these would change what sysgate does.
OWN_VARIABLES = r"(?:LD|SYSGATE|XDG)_.*|HOME|PATH|TMPDIR"
PATH_KINDS = ("read", "write", "exec", "delete", "path")


@dataclass(frozen=True)
class Pattern:
    """One value in the syntax of a rules file."""

    text: str


def pattern(text: str) -> Pattern:
    """Lets wildcards, "~", "!" and "${NAME}" count. Put what others chose through escape()."""
    return Pattern(text)


def escape(name: Name) -> str:
    """The part of a pattern that matches just this path or word."""
    spelled = re.sub(rb"[^A-Za-z0-9_./-]", lambda odd: b"\\x%02x" % odd[0][0], os.fsencode(name))
    return spelled.decode()


Value = Union[Name, Pattern, Sequence[Name]]


@dataclass(frozen=True, init=False)
class Secret:
    """One line of [secrets]: give `env`, `file` or `ssh`. `value` is that of the variable."""

    env: str | None
    hosts: Sequence[str | Pattern]
    value: str | None = field(repr=False)
    file: Name | Pattern | None
    ssh: str | None

    # By keyword, since a value in the place of the hosts would pass for one, and be logged.
    def __init__(
        self, env: str | None = None, *, hosts: str | Pattern | Sequence[str | Pattern] = (),
        value: str | None = None, file: Name | Pattern | None = None, ssh: str | None = None,
    ) -> None:
        vars(self).update(env=env, hosts=tuple(listed(hosts)), value=value, file=file, ssh=ssh)


def listed(values: Any) -> list[Any]:
    is_one = isinstance(values, (str, bytes, os.PathLike, Pattern, Secret))
    return [values] if is_one else list(values)


def match(form: str, what: str, text: Any, hint: str = "") -> re.Match[str]:
    found = re.fullmatch(form, text) if isinstance(text, str) else None
    if not found:
        raise RulesError(f"{text!r} is not {what}{hint}")
    return found


def match_one(form: str, what: str, text: Any) -> re.Match[str]:
    return match(form, f"one {what}", text, "; for a pattern, use sysgate.pattern()")


def spell(kind: str, value: Any) -> str:
    if isinstance(value, Pattern):
        return value.text
    if kind in PATH_KINDS:
        return escape(value)
    if kind == "command":
        words = value.split() if isinstance(value, str) else value
        return " ".join(escape(word) or "''" for word in words)
    if kind == "request":
        request = match_one(REQUEST, "request, as in 'GET example.com/docs'", value)
        return request[1] + escape(request[2] or "")
    if kind in ("connect", "listen", "host", "sign"):
        socket = re.fullmatch("(unix:@?)(.+)", value, re.DOTALL)
        return socket[1] + escape(socket[2]) if socket else match_one(HOST, "host", value)[0]
    if kind in ("env", "syscall"):
        return match_one(WORD, "name", value)[0]
    raise RulesError(f"{kind!r} is not a kind of rule")


def check_meant(kind: str, value: Any, workspace: str) -> None:
    """A deny on "~/.ssh" or "*.pem" that was taken literally would protect nothing, unnoticed."""
    if not isinstance(value, (str, os.PathLike)):
        return
    text = os.fsdecode(value)
    if not re.search(r"^(unix:)?~|\*|\$\{|\{.*,.*\}", text):
        return
    if kind not in PATH_KINDS or not os.path.lexists(os.path.join(workspace, text)):
        raise RulesError(
            f"{text!r} looks like a pattern, and would be taken literally; "
            "write pattern(TEXT), or pattern(escape(TEXT)) for that very name"
        )


def spell_secret(secret: Secret) -> str:
    if not isinstance(secret, Secret):
        raise TypeError("a secret is a sysgate.Secret(env=NAME, hosts=[HOST], value=VALUE)")
    hosts = " ".join(
        host.text if isinstance(host, Pattern) else match_one(SECRET_HOST, "host", host)[0]
        for host in secret.hosts
    )
    if [secret.env, secret.file, secret.ssh].count(None) != 2:
        raise RulesError("a secret has one of env, file and ssh")
    if secret.env is not None:
        # The name is not quoted back: it may be the value, in the wrong place.
        if not re.fullmatch(WORD, secret.env) or re.fullmatch(OWN_VARIABLES, secret.env):
            raise RulesError("a secret's env is the name of a variable that sysgate does not use")
        return f"env={secret.env} -> {hosts}"
    if secret.value is not None or (secret.ssh is not None and hosts):
        raise RulesError("only a secret with env takes a value, and one with ssh takes no hosts")
    if secret.ssh is not None:
        return f"ssh={match(HOST, 'a host', secret.ssh)[0]}"
    # This key reads "~/" after it has undone the escapes.
    path = re.sub(r"^(?=\\x7e)", "./", spell("path", secret.file))
    return f"file={path} -> {hosts}" if hosts else f"file={path}"
