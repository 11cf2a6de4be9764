"""The options of a run, and the arguments and environment that they become."""

from __future__ import annotations

import math
import os
from subprocess import PIPE
from typing import IO, Any, Awaitable, Callable, Iterator, Mapping, Sequence, TypedDict, Union, cast

from ._errors import RulesError
from ._program import program
from ._records import Question, Reply
from ._rules import (
    WORD, Name, Secret, Value, check_meant, escape, listed, match, spell, spell_secret,
)

Rules = Mapping[str, Union[Value, Sequence[Value]]]
Stream = Union[int, IO[Any], None]

CARRIER = "SYSGATE_VALUE_"
STREAMS = ("stdin", "stdout", "stderr")
SWITCHES = {"fast": "--fast", "redact": "--redact", "revert_on_failure": "--revert-on-failure"}


class Under(TypedDict, total=False):
    """Rules for the programs that `command` starts."""

    command: Value
    ask: Rules
    deny: Rules


class Options(TypedDict, total=False):
    base: str
    include: str | Sequence[str]
    rules: Name | Sequence[Name]
    allow: Rules
    ask: Rules
    deny: Rules
    under: Under | Sequence[Under]
    default: Mapping[str, str]
    rewrite: Mapping[str, Sequence[tuple[Value, Value]]]
    limits: Mapping[str, str | float]
    env: Mapping[str, str]
    secrets: Secret | Sequence[Secret]
    cwd: Name | None
    workspace: Name | None
    timeout: float | None
    on_question: Callable[[Question], Reply | Awaitable[Reply]] | None
    input: str | bytes | None
    stdin: Stream
    stdout: Stream
    stderr: Stream
    max_output: int
    check: bool
    session: str | None
    user: str | None
    steps: bool
    undo: bool
    revert_on_failure: bool
    redact: bool
    fast: bool
    observe: bool
    notices: bool
    flags: Sequence[str]


def checked(options: Options) -> Options:
    """A misspelt "deny" must not go unnoticed. None means not given, but for a stream."""
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"sysgate has no option {name!r}")
    given = {name: each for name, each in options.items() if each is not None or name in STREAMS}
    return cast(Options, given)


def lasting(value: Any) -> Any:
    """A copy for many runs. An iterator, as from Path.glob(), would serve only the first."""
    if isinstance(value, Mapping):
        return {name: lasting(each) for name, each in value.items()}
    if isinstance(value, (list, tuple, Iterator)) and not hasattr(value, "fileno"):
        return [lasting(each) for each in value]
    return value


def key(name: str) -> str:
    return match("[a-z-]+", "a key of the rules", name)[0]


def verdict_flags(sections: Mapping[str, Any], workspace: str, under: str = "") -> Iterator[str]:
    for section in ("allow", "ask", "deny"):
        for kind, values in (sections.get(section) or {}).items():
            for value in listed(values):
                if section != "allow":
                    check_meant(kind, value, workspace)
                yield f"--{section}={under}{key(kind)}={spell(kind, value)}"


def under_flags(section: Under, workspace: str) -> Iterator[str]:
    names = section.keys() if isinstance(section, Mapping) else set()
    if "command" not in names or not names <= Under.__annotations__.keys():
        raise TypeError('a section of "under" has a "command", and may have "ask" and "deny"')
    check_meant("command", section["command"], workspace)
    return verdict_flags(section, workspace, f"under {spell('command', section['command'])}: ")


def rule_flags(layer: Options, workspace: str) -> Iterator[str]:
    for profile in listed(layer.get("include", ())):
        yield f"--include={match('@?' + WORD, 'a profile', profile)[0]}"
    for file in listed(layer.get("rules", ())):
        yield f"--rules={os.fsdecode(file)}"
    yield from verdict_flags(layer, workspace)
    under = layer.get("under", ())
    for section in [under] if isinstance(under, Mapping) else under:
        yield from under_flags(section, workspace)
    for kind, pairs in layer.get("rewrite", {}).items():
        for source, target in pairs:
            check_meant(kind, source, workspace)
            yield f"--rewrite={key(kind)}={spell(kind, source)} -> {spell(kind, target)}"
    for kind, verdict in layer.get("default", {}).items():
        yield f"--default={key(kind)}={escape(verdict)}"
    for limit, amount in layer.get("limits", {}).items():
        yield f"--limit={key(limit.replace('_', '-'))}={escape(str(amount))}"


def run_flags(options: Options) -> Iterator[str]:
    values: Mapping[str, Any] = options
    if "base" in options:
        yield f"--base={match('@?' + WORD, 'a profile', options['base'])[0]}"
    for name in ("workspace", "session", "user"):
        if name in values:
            yield f"--{name}={os.fsdecode(values[name])}"
    if "timeout" in values:
        yield f"--limit=time={math.ceil(values['timeout'] * 1000)}ms"
    if "steps" in options:
        yield "--steps=on" if options["steps"] else "--steps=off"
    if not options.get("undo", True):
        yield "--no-undo"
    if not options.get("notices"):
        yield "--quiet"
    yield from (flag for name, flag in SWITCHES.items() if values.get(name))


def verb_for(options: Options, flags: Sequence[str]) -> str:
    """Being truthy is not enough, or the text "no" would turn every rule off."""
    observe = options.get("observe", False)
    if not isinstance(observe, bool):
        raise TypeError('the option "observe" is True or False')
    if observe and any(flag.startswith("--secret=") for flag in flags):
        raise RulesError("an observed command would get the real values of the secrets")
    return "observe" if observe else "run"


class Plan:
    """How to start a run. The rules of all layers add up; of other options the last one counts."""

    def __init__(self, command: Sequence[Name], *layers: Options) -> None:
        if isinstance(command, (str, bytes)) or not command:
            raise TypeError('a command is a list of words, as in ["sh", "-c", script]')
        self.command = [os.fsdecode(word) for word in command]
        self.options: Options = {}
        layers = tuple(map(checked, layers))
        for layer in layers:
            self.options.update(layer)
        self.program = program()
        self.cwd = os.path.abspath(os.fsdecode(self.options.get("cwd") or "."))
        self.flags: list[str] = []
        # No value is an argument, since any user can read those.
        self.variables: dict[str, str] = {}

        workspace = os.path.join(self.cwd, os.fsdecode(self.options.get("workspace") or "."))
        for layer in layers:
            self.flags += rule_flags(layer, workspace)
            self.add_variables(layer)
            self.flags += listed(layer.get("flags", ()))
        self.flags += run_flags(self.options)
        self.verb = verb_for(self.options, self.flags)
        if any("\0" in text for text in [*self.flags, *self.variables.values()]):
            raise RulesError("no option can hold a NUL")

    def add_variables(self, layer: Options) -> None:
        for secret in listed(layer.get("secrets", ())):
            self.flags.append(f"--secret={spell_secret(secret)}")
            if secret.value is not None:
                self.variables[secret.env] = secret.value
        # Under its own name, a value such as that of LD_PRELOAD would act on sysgate itself.
        for name, value in layer.get("env", {}).items():
            carrier = f"{CARRIER}{len(self.variables)}"
            self.variables[carrier] = os.fsdecode(value)
            self.flags.append(f"--env={match(WORD, 'a variable', name)[0]}=${{{carrier}}}")
            self.flags.append(f"--deny=env={carrier}")

    def collect_pipes(self) -> None:
        """For run(), whose caller cannot use a pipe. It does as subprocess.run() would."""
        streams = cast("dict[str, object]", self.options)
        for name in STREAMS:
            if streams.get(name) == PIPE:
                del streams[name]
