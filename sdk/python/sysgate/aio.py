"""The library for asyncio. The names are those of `sysgate`, and what would block is awaited."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import json
from concurrent.futures import Future
from typing import IO, TYPE_CHECKING, Any, AsyncIterator, Callable, Sequence

from ._blocking import SessionBase
from ._errors import SysgateError
from ._history import History, Paths, complaint
from ._job import Asker, Job
from ._options import Options, Plan
from ._outcome import Outcome
from ._records import Answer, Change, Diff, Event, Held, Question, Step, answer_of
from ._rules import Name

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Process", "Result", "Session", "run", "start"]

LONGEST_EVENT = 33 << 20


async def _follow(history: History) -> AsyncIterator[Event]:
    child = await asyncio.create_subprocess_exec(
        *history.follower(), limit=LONGEST_EVENT, **history.spawning()
    )
    assert child.stdout and child.stderr
    try:
        async for line in child.stdout:
            yield json.loads(line)
        if await child.wait():
            raise SysgateError(complaint(await child.stderr.read(), child.returncode))
    finally:
        if child.returncode is None:
            child.kill()
            await child.communicate()


class _Recorded:
    _history: History

    async def diff(self, paths: Paths | None = None, *, step: int | None = None) -> Diff:
        return await asyncio.to_thread(self._history.diff, paths, step)

    async def steps(self) -> list[Step]:
        return await asyncio.to_thread(self._history.steps)

    async def undo(
        self, paths: Paths | None = None, *, to: int | None = None, force: bool = False,
        dry_run: bool = False,
    ) -> list[Change]:
        """Takes back all changes, or those since the step `to` began. It cannot be cancelled."""
        return await asyncio.to_thread(self._history.undo, paths, to, force, dry_run)

    async def apply(
        self, paths: Paths | None = None, *, force: bool = False, dry_run: bool = False
    ) -> list[Held]:
        """Lands the held changes."""
        return await asyncio.to_thread(self._history.apply, paths, force, dry_run)


class Result(Outcome, _Recorded):
    """A run that has ended."""

    def events(self) -> AsyncIterator[Event]:
        return _follow(self._history)


def _asker(callback: Callable[[Question], Any]) -> Asker:
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()

    async def decide(question: Question) -> Answer:
        reply = callback(question)
        return answer_of(await reply if inspect.isawaitable(reply) else reply)

    def ask(question: Question) -> Future[Answer]:
        return context.run(lambda: asyncio.run_coroutine_threadsafe(decide(question), loop))

    return ask


async def _settled(future: Future[Any]) -> None:
    await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)


class Process:
    """A run that is going on. Leaving an `async with` block kills what is left of it."""

    id: str
    stdin: asyncio.StreamWriter | None = None
    stdout: asyncio.StreamReader | None = None
    stderr: asyncio.StreamReader | None = None

    def __init__(self, plan: Plan) -> None:
        callback = plan.options.get("on_question")
        self._job = Job(plan, Result, _asker(callback) if callback else None)
        self._transports: list[asyncio.BaseTransport] = []
        self.pid = self._job.child.pid

    async def _reader(self, pipe: IO[bytes] | None) -> asyncio.StreamReader | None:
        if not pipe:
            return None
        reader = asyncio.StreamReader()
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), pipe
        )
        self._transports.append(transport)
        return reader

    async def _writer(self, pipe: IO[bytes] | None) -> asyncio.StreamWriter | None:
        if not pipe:
            return None
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), pipe
        )
        self._transports.append(transport)
        return asyncio.StreamWriter(transport, protocol, None, loop)

    async def _open(self) -> Process:
        try:
            self.stdin = await self._writer(self._job.pipe("stdin"))
            self.stdout = await self._reader(self._job.pipe("stdout"))
            self.stderr = await self._reader(self._job.pipe("stderr"))
            await _settled(self._job.started)
            self._job.started.result()
        except BaseException:
            await self.close()
            raise
        self.id = self._job.history.operand
        return self

    def events(self) -> AsyncIterator[Event]:
        """The records of the log, from the first, as they are written."""
        return _follow(self._job.history)

    async def wait(self) -> Result:
        await _settled(self._job.finished)
        return self._job.finished.result()

    def send_signal(self, number: int) -> None:
        """sysgate passes it on to the command."""
        self._job.child.send_signal(number)

    def kill(self) -> None:
        """Kills every process of the run."""
        self._job.kill()

    async def close(self) -> None:
        """Kills the run, closes the pipes, and returns once nothing of it is left."""
        self.kill()
        for transport in self._transports:
            transport.close()
        await _settled(self._job.finished)

    async def __aenter__(self) -> Process:
        return self

    async def __aexit__(self, failure: object, *_: object) -> None:
        await self.close()
        if not failure:
            self._job.raise_unseen()


async def _finish(plan: Plan) -> Result:
    plan.collect_pipes()
    process = await Process(plan)._open()
    try:
        return await process.wait()
    finally:
        await process.close()


async def run(command: Sequence[Name], **options: Unpack[Options]) -> Result:
    """Runs the command to its end, and collects its output. Cancelling this kills the run."""
    return await _finish(Plan(command, options))


async def start(command: Sequence[Name], **options: Unpack[Options]) -> Process:
    """Starts the command. A stream that is given as PIPE is the caller's to use."""
    return await Process(Plan(command, options))._open()


class Session(SessionBase, _Recorded):
    """Runs that are the steps of one piece of work. Its options hold for each of them."""

    async def run(self, command: Sequence[Name], **options: Unpack[Options]) -> Result:
        return await _finish(self._plan(command, options))

    async def start(self, command: Sequence[Name], **options: Unpack[Options]) -> Process:
        return await Process(self._plan(command, options))._open()

    async def end(self) -> None:
        """Kills the runs that go on, and forgets the answers. The steps can still be undone."""
        await asyncio.to_thread(self._history.end_session, self.name)

    async def __aenter__(self) -> Session:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()
