"""What runs unattended goes on with the last configuration that could be read, also after a restart."""

from contextlib import suppress
from pathlib import Path

from waypost.config import Config, parse_config, read_config
from waypost.errors import RefusedError
from waypost.paths import Home
from waypost.store.digests import fingerprint
from waypost.store.files import replace_file

_remembered: dict[Path, str] = {}


def last_good(path: Path, home: Home | None = None) -> tuple[Config, str | None]:
    """With what is wrong with the file, if anything. Raises RefusedError if it has never been right."""
    home = home or Home.from_environment()
    copy = _copy_of(path, home)
    try:
        config = parse_config(path, text := read_config(path))
    except (RefusedError, OSError) as error:
        with suppress(RefusedError, OSError):
            return parse_config(path, read_config(copy)), str(error)
        raise RefusedError(str(error)) from None
    # A file is empty for a moment while it is being written.
    if text.strip() and (_remembered.get(copy) != text or not copy.exists()):
        with suppress(OSError):
            copy.parent.mkdir(parents=True, exist_ok=True)
            # Its URLs may hold keys.
            replace_file(home, copy, text.encode(), mode=0o600)
            _remembered[copy] = text
    return config, None


def config_or_problem(path: Path) -> tuple[Config, str | None]:
    """Without any good one, what is published stays worth seeing and rolling back."""
    try:
        return last_good(path)
    except RefusedError as error:
        return Config(), str(error) if path.exists() else None


def _copy_of(path: Path, home: Home) -> Path:
    return home.root / f"last-good/{fingerprint(str(path))}.toml"
