"""One `sysgate run`, held by its tether. A thread tends it, for both forms of the library.

sysgate kills the run when the tether closes, so the run ends with this process however that ends.
"""

from __future__ import annotations

import json
import os
import selectors
import socket
import subprocess
import threading
import weakref
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import IO, Any, Callable, Generic, TypeVar

from ._errors import OutputLimitError, RulesError, StartError, SysgateError, TimeoutExpired
from ._history import History, complaint
from ._options import Plan
from ._outcome import Outcome
from ._records import Answer, Question, read

AnyResult = TypeVar("AnyResult", bound=Outcome)
Asker = Callable[[Question], "Future[Answer]"]

MAX_OUTPUT = 64 << 20
CHUNK = 64 << 10
START, START_ASKING = b"s", b"a"

tethers: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def drop_tethers() -> None:
    """A fork, as of multiprocessing, would otherwise keep the runs of a dead parent alive."""
    for tether in list(tethers):
        tether.close()


os.register_at_fork(after_in_child=drop_tethers)


class Job(Generic[AnyResult]):
    def __init__(self, plan: Plan, result: type[AnyResult], asker: Asker | None) -> None:
        options = plan.options
        given = options.get("input")
        if given is not None and "stdin" in options:
            raise ValueError("give input or stdin, and not both")
        self.plan = plan
        self.result = result
        self.asker = asker
        self.history = History(plan.program, "", plan.cwd)
        self.unwritten = memoryview(
            given.encode(errors="surrogateescape") if isinstance(given, str) else given or b""
        ).cast("B")
        self.room = options.get("max_output", MAX_OUTPUT)
        self.output = {"stdout": bytearray(), "stderr": bytearray()}
        self.overflowed = False
        self.unread = b""
        self.last_word: dict[str, Any] = {}
        self.questions: dict[int, Future[Answer]] = {}
        self.callback_error: BaseException | None = None
        self.lock = threading.RLock()  # keeps the tether from closing under another thread
        self.started: Future[None] = Future()
        self.finished: Future[AnyResult] = Future()
        # Whoever waits for these may be cancelled, and they may not.
        self.started.set_running_or_notify_cancel()
        self.finished.set_running_or_notify_cancel()

        self.tether, theirs = socket.socketpair()
        tethers.update((self.tether, theirs))
        try:
            with theirs:
                self.child = self.spawn(theirs.fileno(), given is not None)
            threading.Thread(target=self.tend, name="sysgate", daemon=True).start()
        except BaseException:
            self.tether.close()
            raise

    def spawn(self, tether: int, has_input: bool) -> subprocess.Popen[bytes]:
        plan = self.plan
        usual_input = subprocess.PIPE if has_input else subprocess.DEVNULL
        try:
            return subprocess.Popen(
                [plan.program, plan.verb, f"--tether={tether}", *plan.flags, "--", *plan.command],
                cwd=plan.cwd,
                env={**self.history.environment, **plan.variables},
                stdin=plan.options.get("stdin", usual_input),
                stdout=plan.options.get("stdout", subprocess.PIPE),
                stderr=plan.options.get("stderr", subprocess.PIPE),
                pass_fds=[tether],
                # With no controlling terminal, the run can neither ask nor listen on the caller's.
                start_new_session=True,
            )
        except OSError as error:
            raise StartError(f"cannot start sysgate: {error}") from error

    def pipe(self, name: str) -> IO[bytes] | None:
        """The pipe of a standard stream, if the caller asked for it."""
        stream: IO[bytes] | None = getattr(self.child, name)
        return stream if name in self.plan.options else None

    def kill(self) -> None:
        with self.lock, suppress(OSError):
            self.tether.shutdown(socket.SHUT_WR)

    def send(self, data: bytes) -> None:
        with self.lock, suppress(OSError):
            self.tether.sendall(data, socket.MSG_NOSIGNAL)

    def tend(self) -> None:
        try:
            try:
                self.exchange()
            finally:
                self.let_go()
            self.finished.set_result(self.conclude())
        except BaseException as error:
            self.finished.set_exception(error)
            if not self.started.done():
                self.started.set_exception(error)

    def own_pipes(self) -> dict[str, IO[bytes]]:
        streams = {name: getattr(self.child, name) for name in ("stdin", "stdout", "stderr")}
        return {name: each for name, each in streams.items() if each and not self.pipe(name)}

    def exchange(self) -> None:
        pipes = self.own_pipes()
        with selectors.PollSelector() as selector:
            selector.register(self.tether, selectors.EVENT_READ)
            for name, pipe in pipes.items():
                os.set_blocking(pipe.fileno(), False)
                wanted = selectors.EVENT_WRITE if name == "stdin" else selectors.EVENT_READ
                selector.register(pipe, wanted, name)
            while True:
                # A pipe may have been handed to an outsider, so its end is not waited for.
                is_over = self.tether not in selector.get_map()
                ready = selector.select(0 if is_over else None)
                if is_over and not ready:
                    return
                for key, _ in ready:
                    if not self.serve(key.data, key.fd):
                        selector.unregister(key.fileobj)
                        if key.data:
                            pipes[key.data].close()

    def serve(self, name: str | None, fd: int) -> bool:
        """Returns whether there may be more to do on this descriptor."""
        try:
            if name == "stdin":
                self.unwritten = self.unwritten[os.write(fd, self.unwritten[:CHUNK]):]
                return len(self.unwritten) > 0
            data = os.read(fd, CHUNK)
        except BlockingIOError:
            return True
        except ConnectionError:
            return False
        if name:
            return self.collect(self.output[name], data)
        *lines, self.unread = (self.unread + data).split(b"\n")
        for line in lines:
            self.hear(line)
        return bool(data)

    def collect(self, kept: bytearray, data: bytes) -> bool:
        kept += data
        if len(kept) <= self.room:
            return bool(data)
        del kept[self.room:]
        self.overflowed = True
        self.kill()
        return False

    def hear(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            return  # a question that the run's end cut off
        if "exit" in message or "refused" in message:
            self.last_word = message
        elif "run" in message:
            self.history.operand = message["run"]
            self.send(START_ASKING if self.asker else START)
        elif "started" in message:
            self.started.set_result(None)
        elif "withdrawn" in message:
            self.questions.pop(message["withdrawn"], Future()).cancel()
        elif "question" in message and self.asker:
            number = message["question"]["id"]
            answer = self.questions[number] = self.asker(read(Question, message["question"]))
            answer.add_done_callback(partial(self.reply, number))

    def reply(self, number: int, answer: Future[Answer]) -> None:
        was_open = self.questions.pop(number, None)
        error = None if answer.cancelled() else answer.exception()
        if error:
            self.callback_error = self.callback_error or error
            self.kill()
        elif was_open:
            given = Answer("deny") if answer.cancelled() else answer.result()
            self.send(json.dumps({"id": number, **vars(given)}).encode() + b"\n")

    def let_go(self) -> None:
        with self.lock:
            self.tether.close()
        for answer in list(self.questions.values()):
            with suppress(RuntimeError):  # its event loop has been closed
                answer.cancel()
        for pipe in self.own_pipes().values():
            pipe.close()
        self.child.wait()

    def conclude(self) -> AnyResult:
        word, name = self.last_word, self.plan.command[0]
        stdout, stderr = (bytes(self.output.pop(stream)) for stream in ("stdout", "stderr"))
        if "refused" in word:
            raise (RulesError if word["refused"] == "rules" else StartError)(word["message"])
        if not self.started.done():
            raise StartError(complaint(stderr, self.child.returncode))
        if not word:
            raise SysgateError(f"sysgate itself ended, with the status {self.child.returncode}")

        result = self.result(self.history, self.plan.command, word, stdout, stderr)
        if self.callback_error:
            raise self.callback_error
        if "failure" in word:
            raise SysgateError(word["failure"], result)
        if "exec_error" in word:
            raise StartError(f"cannot run {name!r}: {word['exec_error']}", result)
        if self.overflowed:
            raise OutputLimitError(f"{name!r} printed more than {self.room} bytes", result)
        if result.limit == "time":
            raise TimeoutExpired(f"{name!r} ran out of time", result)
        if self.plan.options.get("check"):
            result.check_returncode()
        return result

    def raise_unseen(self) -> None:
        """For a caller that ends the run without waiting, and so asks for no verdict on it."""
        error = self.finished.exception()
        if error and (error is self.callback_error or isinstance(error, StartError)):
            raise error
