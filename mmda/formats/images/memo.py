"""Results of decoding, remembered in this process and in the cache folder. Losing them only costs time."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from mmda.cache_dir import cache_dir
from mmda.formats.images.names import file_of

MOST = 400_000  # results; about 250 MB
_FILE = "fingerprints-v1.sqlite"  # a change to fingerprints or to their comparison needs a new name
_seen: dict[bytes, bytes] = {}


def key_of(*facts: object) -> bytes:
    return hashlib.sha256(ascii(facts).encode()).digest()[:16]


def file_key(path: str, *facts: object) -> bytes:
    """It changes with the file."""
    try:
        status = os.stat(file_of(path))
    except (OSError, ValueError):  # opening it says why
        return key_of(path, *facts)
    return key_of(os.path.abspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, *facts)


def once(key: bytes, work: Callable[[], bytes]) -> bytes:
    if (result := recall([key]).get(key)) is None:
        result = work()
        remember({key: result})
    return result


def recall(keys: list[bytes]) -> dict[bytes, bytes]:
    """The known results of up to 999 keys, which is what every SQLite takes."""
    found = {key: value for key in keys if (value := _seen.get(key)) is not None}
    if missing := [key for key in keys if key not in found]:
        with suppress(OSError, sqlite3.Error), _database() as database:
            query = f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(missing))})"
            found.update(database.execute(query, missing))
        _hold(found)
    return found


def remember(results: dict[bytes, bytes]) -> None:
    if results:
        _hold(results)
        with suppress(OSError, sqlite3.Error), _database() as database:
            database.executemany("INSERT OR IGNORE INTO results VALUES (?, ?)", results.items())
            database.execute("DELETE FROM results WHERE rowid <= (SELECT max(rowid) FROM results) - ?", [MOST])


def _hold(results: dict[bytes, bytes]) -> None:
    if len(_seen) < MOST:
        _seen.update(results)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = cache_dir() / _FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=1)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB UNIQUE, value BLOB)")
            yield database
    except sqlite3.DatabaseError as error:
        if type(error) is sqlite3.DatabaseError:  # damaged; a busy or read-only one raises a subclass
            path.unlink()
        raise
