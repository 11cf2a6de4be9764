"""The library for callers that block."""

from __future__ import annotations

import contextvars
import os
import queue
import threading
import uuid
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Callable, Iterator, Sequence

from ._history import History, Paths
from ._job import Job
from ._options import Options, Plan, checked, lasting
from ._outcome import Outcome
from ._program import program
from ._records import Answer, Change, Diff, Event, Held, Question, Step, answer_of
from ._rules import Name

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Recorded:
    """What can be done with a run or a session. `paths` narrows each to those and what is below."""

    _history: History

    def diff(self, paths: Paths | None = None, *, step: int | None = None) -> Diff:
        return self._history.diff(paths, step)

    def steps(self) -> list[Step]:
        return self._history.steps()

    def undo(
        self, paths: Paths | None = None, *, to: int | None = None, force: bool = False,
        dry_run: bool = False,
    ) -> list[Change]:
        """Takes back all changes, or those since the step `to` began."""
        return self._history.undo(paths, to, force, dry_run)

    def apply(
        self, paths: Paths | None = None, *, force: bool = False, dry_run: bool = False
    ) -> list[Held]:
        """Lands the held changes."""
        return self._history.apply(paths, force, dry_run)


class Result(Outcome, Recorded):
    """A run that has ended."""

    def events(self) -> Iterator[Event]:
        return self._history.events()


class Answerer:
    """Puts questions to the callback in turn, on a thread, so that a stuck one holds up nothing."""

    def __init__(self, callback: Callable[[Question], Any]) -> None:
        self.callback = callback
        self.waiting: queue.SimpleQueue[tuple[Question, Future[Answer]] | None]
        self.waiting = queue.SimpleQueue()

    def ask(self, question: Question) -> Future[Answer]:
        answer: Future[Answer] = Future()
        self.waiting.put((question, answer))
        return answer

    def serve(self, job: Job[Result]) -> None:
        job.finished.add_done_callback(lambda _: self.waiting.put(None))
        context = contextvars.copy_context()
        threading.Thread(target=lambda: context.run(self.work), daemon=True).start()

    def work(self) -> None:
        for question, answer in iter(self.waiting.get, None):
            if not answer.set_running_or_notify_cancel():
                continue
            try:
                answer.set_result(answer_of(self.callback(question)))
            except BaseException as error:
                answer.set_exception(error)
                return


class Process:
    """A run that is going on. Leaving a `with` block kills what is left of it."""

    def __init__(self, plan: Plan) -> None:
        callback = plan.options.get("on_question")
        answerer = Answerer(callback) if callback else None
        self._job = job = Job(plan, Result, answerer.ask if answerer else None)
        self.stdin, self.stdout, self.stderr = map(job.pipe, ("stdin", "stdout", "stderr"))
        self.pid = job.child.pid
        try:
            if answerer:
                answerer.serve(job)
            job.started.result()
        except BaseException:
            self.close()
            raise
        self.id = job.history.operand

    def events(self) -> Iterator[Event]:
        """The records of the log, from the first, as they are written."""
        return self._job.history.events()

    def wait(self) -> Result:
        return self._job.finished.result()

    def poll(self) -> Result | None:
        return self.wait() if self._job.finished.done() else None

    def send_signal(self, number: int) -> None:
        """sysgate passes it on to the command."""
        self._job.child.send_signal(number)

    def kill(self) -> None:
        """Kills every process of the run."""
        self._job.kill()

    def close(self) -> None:
        """Kills the run, closes the pipes, and returns once nothing of it is left."""
        self.kill()
        for pipe in (self.stdout, self.stderr, self.stdin):
            if pipe:
                with suppress(OSError):
                    pipe.close()
        self._job.finished.exception()

    def __enter__(self) -> Process:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close()
        if not failure:
            self._job.raise_unseen()


def finish(plan: Plan) -> Result:
    plan.collect_pipes()
    process = Process(plan)
    try:
        return process.wait()
    finally:
        process.close()


def run(command: Sequence[Name], **options: Unpack[Options]) -> Result:
    """Runs the command to its end, and collects its output."""
    return finish(Plan(command, options))


def start(command: Sequence[Name], **options: Unpack[Options]) -> Process:
    """Starts the command. A stream that is given as PIPE is the caller's to use."""
    return Process(Plan(command, options))


class SessionBase:
    def __init__(self, name: str | None = None, **options: Unpack[Options]) -> None:
        self.name = name or options.get("session") or f"python-{uuid.uuid4().hex[:16]}"
        cwd = os.path.abspath(os.fsdecode(options.get("cwd") or "."))
        self._options: Options = lasting(checked(options))
        self._options["cwd"] = cwd
        self._history = History(program(), f"session:{self.name}", cwd)

    def _plan(self, command: Sequence[Name], options: Options) -> Plan:
        return Plan(command, self._options, options, {"session": self.name})


class Session(SessionBase, Recorded):
    """Runs that are the steps of one piece of work. Its options hold for each of them."""

    def run(self, command: Sequence[Name], **options: Unpack[Options]) -> Result:
        return finish(self._plan(command, options))

    def start(self, command: Sequence[Name], **options: Unpack[Options]) -> Process:
        return Process(self._plan(command, options))

    def end(self) -> None:
        """Kills the runs that go on, and forgets the answers. The steps can still be undone."""
        self._history.end_session(self.name)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()
