"""Turns between runs of one job, which a backfill would otherwise start all at once."""

from collections.abc import Callable

from waypost.store.database import Connection, advisory_lock, scalar


def claim(connection: Connection, name: str, run_id: str, is_running: Callable[[str], bool]) -> str:
    """Take the lease unless another run that is still running holds it. Returns the holder."""
    with advisory_lock(connection, f"lease:{name}"):
        holder: str | None = scalar(connection, "SELECT run_id FROM waypost.leases WHERE name = %s", (name,))
        if holder and holder != run_id and is_running(holder):
            return holder
        connection.execute(
            "INSERT INTO waypost.leases VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET run_id = excluded.run_id",
            (name, run_id),
        )
    return run_id
