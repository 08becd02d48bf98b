"""The private PostgreSQL: started by the first command that needs it, stopped by the last to leave."""

import hashlib
import os
import pwd
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from waypost.deploy.postgres_installations import installations
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.store.database import Database, scalar
from waypost.store.files import file_lock, try_lock

USER = "waypost"
PORT = 5432
_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "shared_buffers": "512MB",
    # With no replica to feed, a table created and filled in one transaction skips the write-ahead log.
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "max_wal_size": "4GB",
    "wal_buffers": "32MB",
    "wal_init_zero": "off",
    "jit": "off",
    # The default would put users' own tables into the schema that shares the role's name.
    "search_path": "public",
}


@dataclass(frozen=True)
class PrivatePostgres:
    home: Home

    @property
    def exists(self) -> bool:
        return (self.home.root / "postgres/data/PG_VERSION").is_file()

    @property
    def socket_folder(self) -> Path:
        """The socket's folder is not under the home, because its path may have only about 100 characters."""
        return Path("/tmp") / f"waypost-{hashlib.sha256(bytes(self.home.root)).hexdigest()[:12]}"

    def database(self, name: str) -> Database:
        return Database(make_conninfo(host=str(self.socket_folder), port=PORT, user=USER, dbname=name))

    def ensure_database(self, name: str) -> Database:
        with file_lock(self.home.locks / "postgres-control"), self.database("postgres").connect() as connection:
            if not scalar(connection, "SELECT count(*) FROM pg_database WHERE datname = %s", (name,)):
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.database(name)

    @contextmanager
    def running(self) -> Iterator[PrivatePostgres]:
        control, users = self.home.locks / "postgres-control", self.home.locks / "postgres-users"
        with ExitStack() as held:
            with file_lock(control):
                lease = held.enter_context(file_lock(users, shared=True))
                self._start()
            try:
                yield self
            finally:
                with file_lock(control):
                    if try_lock(lease):
                        self._stop()
                    held.close()

    def revive(self) -> bool:
        """Start the server again if it has died, and say whether it had."""
        with suppress(OSError, ValueError, psutil.NoSuchProcess):
            pid = int((self.home.postgres / "data/postmaster.pid").read_text().partition("\n")[0])
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return False
        with file_lock(self.home.locks / "postgres-control"):
            self._start()
        return True

    def destroy(self) -> None:
        """Delete the cluster, first stopping a server that a killed command left behind."""
        with file_lock(self.home.locks / "postgres-control"), (self.home.locks / "postgres-users").open("a") as users:
            if not try_lock(users):
                raise RefusedError(f"The database in {self.home.root} is in use. Stop its `waypost up` first.")
            if self._answers():
                self._stop()
            shutil.rmtree(self.home.postgres)

    def _start(self) -> None:
        self._claim_socket_folder()
        if self._answers():
            return
        if not self.exists:
            # Built aside, so that a kill leaves no half-made cluster.
            shutil.rmtree(self.home.postgres / "draft", ignore_errors=True)
            options = ["-U", USER, "--auth=trust", "-E", "UTF8", "--lc-collate=C", f"--lc-ctype={_utf8_locale()}"]
            self._run("initdb", "draft", *options)
            (self.home.postgres / "draft").rename(self.home.postgres / "data")
        settings = _SETTINGS | {"unix_socket_directories": str(self.socket_folder)}
        options = [f"-c {name}='{value}'" for name, value in settings.items()]
        self._run("pg_ctl", "data", "start", "-w", "-t", "600", "-l", "{folder}/server.log", "-o", " ".join(options))

    def _stop(self) -> None:
        if (self.home.postgres / "data/postmaster.pid").exists():
            self._run("pg_ctl", "data", "stop", "-w", "-t", "600", "-m", "fast")
        shutil.rmtree(self.socket_folder, ignore_errors=True)

    def _answers(self) -> bool:
        try:
            self.database("postgres").connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def _claim_socket_folder(self) -> None:
        """The folder's permissions are the only authentication, so it must be ours alone."""
        folder, owner = self.socket_folder, _server_account()
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if folder.is_symlink() or found.st_uid not in (os.geteuid(), owner) or found.st_mode & 0o077:
            raise RefusedError(f"{folder} belongs to someone else, or is open to others. Remove it.")
        os.chown(folder, owner, -1)

    def _run(self, program: str, cluster: str, *arguments: str) -> None:
        folder, owner = self.home.postgres, _server_account()
        descriptor = os.open(folder, os.O_RDONLY)
        as_root = os.geteuid() == 0
        # The server's account may not be allowed into the folders above the home, such as /root. An open descriptor
        # takes it straight there, with no permission loosened.
        reachable = f"/proc/self/fd/{descriptor}" if as_root and Path("/proc/self").exists() else str(folder)
        try:
            os.chown(folder, owner, -1)
            result = subprocess.run(
                [
                    self.program(program),
                    "-D",
                    f"{reachable}/{cluster}",
                    *(a.replace("{folder}", reachable) for a in arguments),
                ],
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C"},
                pass_fds=[descriptor],
                user=owner if as_root else None,
                group=pwd.getpwuid(owner).pw_gid if as_root else None,
                extra_groups=[] if as_root else None,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        finally:
            os.close(descriptor)
        if result.returncode:
            raise RefusedError(f"{program} failed: {result.stderr.strip()} See {folder / 'server.log'}.")

    def program(self, name: str) -> Path:
        """A program of the installation that made the cluster, or for a new one of the newest with PostGIS."""
        installed = installations()
        if self.exists:
            major = int((self.home.postgres / "data/PG_VERSION").read_text())
            installed = [found for found in installed if found.major == major]
            if not installed:
                raise RefusedError(
                    f"{self.home.postgres} was made by PostgreSQL {major}, which is not installed. Install it."
                )
        if not installed:
            raise RefusedError("PostgreSQL is not installed. Run `make setup`, or install it with PostGIS.")
        return max(installed, key=lambda found: (found.has_postgis, found.major)).bin / name


def _server_account() -> int:
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return os.geteuid()
    accounts = {entry.pw_name: entry.pw_uid for entry in pwd.getpwall()}
    return accounts.get("postgres") or accounts["nobody"]


def _utf8_locale() -> str:
    """A locale in which `lower` and ILIKE know about Zürich. Sorting stays bytewise, so indexes build quickly."""
    return "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
