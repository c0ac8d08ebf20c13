"""A table of names that stays small in memory, for videos of millions of frames."""

import os
import sqlite3


class DiskDict:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a temporary file, which is deleted when it is closed
        self._database.execute("CREATE TABLE pairs (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")

    def get(self, key: str) -> str | None:
        row = self._database.execute("SELECT value FROM pairs WHERE key = ?", [os.fsencode(key)]).fetchone()
        return os.fsdecode(row[0]) if row else None

    def __setitem__(self, key: str, value: str) -> None:
        self._database.execute("REPLACE INTO pairs VALUES (?, ?)", [os.fsencode(key), os.fsencode(value)])

    def close(self) -> None:
        self._database.close()
