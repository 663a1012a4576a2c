"""The frame-server that serves this process's clients that have no address."""

import atexit
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress

from kernelframe import _fork
from kernelframe._binaries import find_server
from kernelframe._errors import NoServerError

_EXIT_PATIENCE = 1.0


class Child:
    """It exits when its standard input ends, so only this process may hold that pipe."""

    def __init__(self) -> None:
        self.target = Future[str]()
        self.target.set_running_or_notify_cancel()  # so that one caller who gives up cannot cancel it for all
        self.is_over = False
        self._program = find_server()
        try:
            self._process = subprocess.Popen(
                [self._program, "--private-pipe" if sys.platform == "win32" else "--private"],  # no Unix sockets there
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # a signal to our whole process group would leave its directory behind
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise NoServerError(f"cannot start {self._program}: {error}") from error
        self._watcher = threading.Thread(target=self._watch, name="kernelframe-child", daemon=True)
        self._watcher.start()

    def stop(self) -> None:
        self.is_over = True
        self._process.terminate()

    def stop_and_wait(self) -> None:
        self.stop()
        self._watcher.join(_EXIT_PATIENCE)

    def disown(self) -> None:
        self._close_pipes()
        self._process.returncode = 0  # a forked process cannot wait for it

    def _watch(self) -> None:
        assert self._process.stdout is not None
        target = os.fsdecode(self._process.stdout.readline().strip())
        if is_ready := target.startswith("unix:"):
            self.target.set_result(target)
        elif target:
            self._process.kill()
        status = self._process.wait()
        if is_ready and sys.platform != "win32":  # a server that was killed could not tidy up
            with suppress(OSError):
                os.unlink(path := target.removeprefix("unix:"))
                os.rmdir(os.path.dirname(path))
        self.is_over = True
        self._close_pipes()
        if is_ready:
            return
        if status < 0 and not target:
            self.target.set_exception(ConnectionError(f"{self._program} was ended by signal {-status}"))
        else:
            why = "printed no socket's name" if target else f"exited with status {status}"
            self.target.set_exception(NoServerError(f"{self._program} {why}: see its standard error"))

    def _close_pipes(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            assert pipe is not None
            pipe.close()


class Keeper:
    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = threading.RLock()
        _fork.watch(self)
        atexit.register(self._at_exit)
        if sys.platform != "win32":  # a fork in the midst of a start would copy pipes that nobody knows to close
            os.register_at_fork(before=lambda: self._lock.acquire(), after_in_parent=lambda: self._lock.release())

    def child(self) -> Child:
        """The running server, or a new one. This does not wait for it to be ready."""
        with self._lock:
            if self._child is None or self._child.is_over:
                self._child = Child()
            return self._child

    def _after_fork(self) -> None:
        if self._child is not None:
            self._child.disown()
        self._child, self._lock = None, threading.RLock()

    def _at_exit(self) -> None:
        _fork.notice()
        if self._child is not None:
            self._child.stop_and_wait()


KEEPER = Keeper()
