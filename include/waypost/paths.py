"""Where Waypost finds its own files and keeps its state."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries `dags` and `sql` inside the package; a checkout has them at its root.
DEPLOYMENT = PACKAGE / "deployment" if (PACKAGE / "deployment").is_dir() else PACKAGE.parents[1]
SQL_ROOT = DEPLOYMENT / "sql"


@cache
def sql_file(name: str) -> str:
    return (SQL_ROOT / f"{name}.sql").read_text(encoding="utf-8")


def config_path() -> Path:
    return Path(os.environ.get("WAYPOST_CONFIG") or "waypost.toml").expanduser().resolve()


@dataclass(frozen=True)
class Home:
    root: Path
    # The object storage that holds blobs and artifacts. This machine then keeps only copies.
    storage: str | None = None

    @classmethod
    def from_environment(cls) -> Home:
        root = Path(os.environ.get("WAYPOST_HOME") or ".waypost").expanduser().resolve()
        return cls(root, os.environ.get("WAYPOST_STORAGE") or None)

    @property
    def airflow(self) -> Path:
        return self._folder("airflow", private=True)

    @property
    def artifacts(self) -> Path:
        return self._folder("copies/artifacts" if self.storage else "artifacts")

    @property
    def blobs(self) -> Path:
        return self._folder("copies/blobs" if self.storage else "blobs")

    @property
    def data(self) -> Path:
        return self._folder("data")

    @property
    def locks(self) -> Path:
        return self._folder("locks")

    @property
    def logs(self) -> Path:
        return self._folder("logs", private=True)

    @property
    def postgres(self) -> Path:
        return self._folder("postgres", private=True)

    @property
    def work(self) -> Path:
        return self._folder("work")

    def _folder(self, name: str, private: bool = False) -> Path:
        folder = self.root / name
        folder.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        return folder
