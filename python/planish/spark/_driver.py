"""A way back to the driver's own Python process.

Spark asks a data source for its schema in a separate process on the driver's machine, where no job
can be started. Inference is a job, so that process has the driver run it.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

import planish


@dataclass(frozen=True)
class Driver:
    """A socket in a folder that only this user can open, and the key that it asks for."""

    address: str
    key: bytes

    @staticmethod
    def serve(function: Callable[..., object]) -> "Driver":
        """Answers calls with `function`, for as long as this process lives."""
        key = os.urandom(32)
        listener = Listener(authkey=key)

        def answer(connection: Connection) -> None:
            with connection:
                try:
                    connection.send(function(*connection.recv()))
                except planish.Error as error:
                    connection.send(error)
                except Exception as error:
                    # Spark's own errors cannot be pickled.
                    connection.send(RuntimeError(f"{type(error).__name__}: {error}"))

        def accept() -> None:
            while True:
                with suppress(AuthenticationError, EOFError, ConnectionError):
                    threading.Thread(target=answer, args=[listener.accept()], daemon=True).start()

        threading.Thread(target=accept, name="planish", daemon=True).start()
        return Driver(str(listener.address), key)

    def call(self, *args: object) -> Any:
        with Client(self.address, authkey=self.key) as connection:
            connection.send(args)
            reply = connection.recv()
        if isinstance(reply, Exception):
            raise reply
        return reply
