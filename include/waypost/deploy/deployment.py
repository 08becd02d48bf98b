"""One machine's Waypost: which databases it uses, and the environment that its Airflow runs in."""

import base64
import json
import os
import secrets
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from waypost.deploy.commands import BASE_URL, EXECUTION_API, INSIDE_AIRFLOW, PRIVATE_AIRFLOW, base_path
from waypost.deploy.postgres import PORT, USER, PrivatePostgres
from waypost.errors import RefusedError
from waypost.paths import DEPLOYMENT, Home, config_path
from waypost.store.database import Connection, Database, is_locked, scalar
from waypost.store.digests import fingerprint
from waypost.store.files import as_json, file_lock, replace_file, try_lock

if TYPE_CHECKING:
    from waypost.config import Config

DATABASE_VARIABLE = "AIRFLOW_CONN_WAYPOST_DB"
METADATA_VARIABLE = "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"
ADMIN = "admin"
# Where the other services reach the API server, less the path.
API_SERVER = "WAYPOST_API_SERVER"
_USERS = "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"
_AUTH_MANAGER = "AIRFLOW__CORE__AUTH_MANAGER"

_AIRFLOW_DEFAULTS = {
    "AIRFLOW__CORE__DAGS_FOLDER": str(DEPLOYMENT / "dags"),
    "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    "AIRFLOW__CORE__PARALLELISM": "4",
    "AIRFLOW__CELERY__WORKER_CONCURRENCY": "2",
    _USERS: f"{ADMIN}:admin",
    "AIRFLOW__API__HOST": "127.0.0.1",
    "FORWARDED_ALLOW_IPS": "127.0.0.1",
    "AIRFLOW__API__INSTANCE_NAME": "Waypost",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
    # The first task after a start waits several seconds for the execution API.
    "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
}


@dataclass
class Deployment:
    """The private Postgres starts when something first needs it, and is released by `opened`'s exit."""

    home: Home
    config: Path
    environ: Mapping[str, str] = field(repr=False)
    _held: ExitStack = field(default_factory=ExitStack)
    _postgres: PrivatePostgres | None = None

    @classmethod
    def from_environment(cls) -> Deployment:
        return cls(Home.from_environment(), config_path(), dict(os.environ))

    @contextmanager
    def opened(self) -> Iterator[Deployment]:
        with self._held:
            yield self
        self._postgres = None

    @property
    def postgres(self) -> PrivatePostgres:
        self._postgres = self._postgres or self._held.enter_context(PrivatePostgres(self.home).running())
        return self._postgres

    @property
    def is_unused(self) -> bool:
        """Nothing can have been published, so there is no need to create a cluster to find that out."""
        elsewhere = {DATABASE_VARIABLE, METADATA_VARIABLE, "AIRFLOW__SECRETS__BACKEND"} & set(self.environ)
        return not elsewhere and not PrivatePostgres(self.home).exists

    def revive_postgres(self) -> bool:
        return self._postgres is not None and self._postgres.revive()

    def database(self) -> Database:
        """What the tasks reach as `waypost_db`. Airflow takes seconds to start, so it is asked only when need be."""
        if named := self.environ.get(DATABASE_VARIABLE):
            with suppress(psycopg.ProgrammingError):
                conninfo_to_dict(named)
                return Database(named)
        elif not self._may_have_stored_connection():
            return self.postgres.ensure_database("waypost")
        conninfo = self._ask_airflow("conninfo")
        return Database(conninfo) if conninfo else self.postgres.ensure_database("waypost")

    def airflow_environment(self) -> dict[str, str]:
        """Airflow's environment, its database migrated. `waypost_db` is the private one unless the user set it."""
        environment = self._metadata_environment()
        if DATABASE_VARIABLE not in environment and not (
            self._may_have_stored_connection() and self._ask_airflow("conninfo")
        ):
            self.postgres.ensure_database("waypost")
            private = {"host": str(self.postgres.socket_folder), "port": PORT, "login": USER, "schema": "waypost"}
            environment[DATABASE_VARIABLE] = json.dumps({"conn_type": "postgres", **private})
        return environment

    def metadata_database(self) -> Database | None:
        """Airflow's own, if it can be reached without Airflow."""
        if named := self.environ.get(METADATA_VARIABLE):
            scheme, _, rest = named.partition("://")
            return Database(f"postgresql://{rest}") if scheme.startswith("postgres") else None
        return self.postgres.database("airflow") if PrivatePostgres(self.home).exists else None

    def passwords(self) -> dict[str, str]:
        """The passwords of the simple auth manager's users, for whom Airflow would make some up and log them."""
        if not self.environ.get(_AUTH_MANAGER, "SimpleAuthManager").endswith("SimpleAuthManager"):
            return {}
        users = [user.partition(":")[0].strip() for user in self.environ.get(_USERS, ADMIN).split(",")]
        fresh = {user: secrets.token_urlsafe(12) for user in users}
        stored = self._secrets("simple_auth_manager_passwords.json.generated", fresh)
        return {user: stored[user] for user in users}

    def database_tool_environment(self) -> dict[str, str]:
        """The environment for `airflow db`, which must reach a metadata database that is not migrated."""
        return self.plain_environment() if METADATA_VARIABLE in self.environ else self.airflow_environment()

    def worker_environment(self) -> dict[str, str]:
        """A worker joins a deployment, so it neither starts a database nor migrates one."""
        if METADATA_VARIABLE not in self.environ:
            raise RefusedError(f"A worker needs {METADATA_VARIABLE}, the same as the scheduler's.")
        if not find_spec("celery"):
            raise RefusedError("A worker needs Celery: pip install 'waypost[celery]'.")
        return {"AIRFLOW__CORE__EXECUTOR": "CeleryExecutor"} | self.plain_environment()

    def plain_environment(self) -> dict[str, str]:
        fresh = {
            "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
            "AIRFLOW__API__SECRET_KEY": secrets.token_urlsafe(32),
        }
        derived = {"AIRFLOW__FAB__COOKIE_SECURE": str(self.environ.get(BASE_URL, "").startswith("https://"))}
        if server := self.environ.get(API_SERVER):
            derived[EXECUTION_API] = f"{server.rstrip('/')}{base_path(self.environ)}/execution/"
        return {
            **_AIRFLOW_DEFAULTS,
            **derived,
            **self._secrets("secrets.json", fresh),
            **self.environ,
            "AIRFLOW_HOME": str(self.home.airflow),
            "WAYPOST_HOME": str(self.home.root),
            "WAYPOST_CONFIG": str(self.config),
        }

    def _metadata_environment(self) -> dict[str, str]:
        environment, migrated_into = self.plain_environment(), self.home.airflow
        if METADATA_VARIABLE not in environment:
            self.postgres.ensure_database("airflow")
            socket = urlencode({"host": self.postgres.socket_folder, "port": PORT}, safe="/")
            environment[METADATA_VARIABLE] = f"postgresql+psycopg://{USER}@/airflow?{socket}"
            environment[PRIVATE_AIRFLOW], migrated_into = "1", self.home.postgres / "data"
        # An auth manager may have tables of its own.
        manager = environment.get(_AUTH_MANAGER)
        releases = version("apache-airflow-core"), manager, "Fab" in (manager or "") and _fab_release()
        stamp = migrated_into / f"airflow-{fingerprint(*releases, self.environ.get(METADATA_VARIABLE))}"
        with file_lock(self.home.locks / "airflow-migration"):
            if not stamp.exists():
                _airflow_helper(environment, "migrate")
                stamp.touch()
        return environment

    def _may_have_stored_connection(self) -> bool:
        if "AIRFLOW__SECRETS__BACKEND" in self.environ or METADATA_VARIABLE in self.environ:
            return True
        with self.postgres.ensure_database("airflow").connect() as metadata, suppress(psycopg.errors.UndefinedTable):
            return bool(scalar(metadata, "SELECT count(*) FROM connection WHERE conn_id = 'waypost_db'"))
        return False

    def _ask_airflow(self, question: str) -> str:
        return _airflow_helper(self._metadata_environment(), question)

    def _secrets(self, name: str, fresh: dict[str, str]) -> dict[str, str]:
        path = self.home.airflow / name
        with file_lock(self.home.locks / "secrets"):
            stored: dict[str, str] = json.loads(path.read_text()) if path.exists() else {}
            replace_file(self.home, path, as_json(fresh | stored), mode=0o600)
        return fresh | stored


def server_lock(home: Home) -> Path:
    """Locked while `waypost up` runs. It holds the URL once that answers."""
    return home.locks / "server"


def is_serving(home: Home) -> bool:
    return _is_taken(server_lock(home))


def scheduler_lock(home: Home) -> Path:
    """Shared by each `waypost service scheduler` of the home."""
    return home.locks / "scheduler"


def has_scheduler(home: Home) -> bool:
    return bool(server_url(home)) or _is_taken(scheduler_lock(home))


def server_url(home: Home) -> str | None:
    return (server_lock(home).read_text() or None) if is_serving(home) else None


def catch_up_with_airflow(deployment: Deployment, connection: Connection, config: Config) -> None:
    """Copy in what Airflow saw, as the host does. Another deployment's host knows better than a private Airflow."""
    from waypost.orchestration.airflow_internals import copy_states

    is_private, home = METADATA_VARIABLE not in deployment.environ, deployment.home
    if is_private and is_locked(connection, "host") and not is_serving(home):
        return
    if metadata := deployment.metadata_database():
        with suppress(psycopg.OperationalError, psycopg.ProgrammingError), metadata.connect() as airflow:
            is_alone = is_private and not _is_taken(home.locks / "runner")
            copy_states(connection, config, lambda statement: airflow.execute(statement).fetchall(), is_alone)


def _fab_release() -> str:
    try:
        return version("apache-airflow-providers-fab")
    except PackageNotFoundError:
        raise RefusedError("The FAB auth manager is not installed: pip install 'waypost[fab]'.") from None


def _is_taken(lock: Path) -> bool:
    # One at a time, or two who ask would take each other for the holder.
    with file_lock(lock.with_name("asking")), lock.open("a") as handle:
        return not try_lock(handle)


def _airflow_helper(environment: Mapping[str, str], command: str) -> str:
    result = subprocess.run([*INSIDE_AIRFLOW, command], env=environment, capture_output=True, text=True)
    if result.returncode:
        cause = "\n".join((result.stdout.strip() or result.stderr.strip()).splitlines()[-5:])
        raise RefusedError(f"Airflow's {command} step failed: {cause}")
    return result.stdout.strip()
