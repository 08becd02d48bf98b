"""Start each pipeline's run when its window closes."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Protocol

from waypost.config.wiring import Listener
from waypost.registry import catalog, windows
from waypost.registry.context import Registry
from waypost.store.database import Connection

log = logging.getLogger(__name__)

_RECHECK_SECONDS = 0.25
_AFTER_ERROR_SECONDS = 2.0
_RETRIGGER_SECONDS = 30
_SLOW_SECONDS = 1.0


class Scheduler(Protocol):
    """Airflow, as far as the host needs it."""

    def is_busy(self, dag_id: str) -> bool:
        """Whether the DAG has a run that is queued or running."""

    def past_tries(self, dag_id: str, window: int) -> tuple[int, float]:
        """How many runs were triggered for this window, and how many seconds ago the last one ended."""

    def trigger(self, dag_id: str, window: int, attempt: int, conf: dict[str, bool]) -> None:
        """Triggering the same attempt twice makes one run."""


@dataclass
class Dispatcher:
    scheduler: Scheduler
    workers: ThreadPoolExecutor
    # For pipelines whose last run was slow, as when a step hangs, so that they hold up only each other.
    slow_lane: ThreadPoolExecutor
    # Airflow's database may be slow or down, which must not hold up realtime.
    triggers: ThreadPoolExecutor
    _busy: dict[str, Future[None]] = field(default_factory=dict)
    _not_before: dict[str, float] = field(default_factory=dict)
    _was_slow: dict[str, bool] = field(default_factory=dict)

    def dispatch(self, registry: Registry, connection: Connection) -> float:
        """Start what is due. Returns the seconds until something else may be."""
        self._busy = {name: future for name, future in self._busy.items() if not future.done()}
        wait = 1.0
        for name, window in windows.open_windows(connection).items():
            if (listener := registry.config.listeners.get(name)) is None:
                continue
            remaining = max(window.closes_in(listener), self._not_before.get(name, 0) - time.monotonic())
            if remaining <= 0 and name not in self._busy:
                lane = self.slow_lane if self._was_slow.get(name) else self.workers
                self._busy[name] = (lane if listener.runs_in_host else self.triggers).submit(
                    self._start, registry, listener
                )
            # What arrives during a run is looked at again as soon as that may have ended.
            wait = min(wait, remaining if remaining > 0 else 0.03)
        return wait

    def _start(self, registry: Registry, listener: Listener) -> None:
        name, pause, started = listener.window, 0.0, time.monotonic()
        try:
            if listener.runs_in_host:
                registry.config.datasets[listener.dataset].run_if_due(registry)
            else:
                pause = _RECHECK_SECONDS
                self._trigger(registry, listener)
        except Exception as error:
            pause = _AFTER_ERROR_SECONDS
            log.warning("%s did not start, and its window stays open: %s", name, error)
        self._was_slow[name] = time.monotonic() - started > _SLOW_SECONDS
        self._not_before[name] = time.monotonic() + pause

    def _trigger(self, registry: Registry, listener: Listener) -> None:
        """The window stays open until a run has covered it, so no state of Airflow's can lose it."""
        dataset = registry.config.datasets[listener.dataset]
        # Asked first: once no run is under way, whatever is still in the window is owed one.
        if dataset.unconfigured_because or self.scheduler.is_busy(dataset.dag_id):
            return
        with registry.connect() as connection:
            window = windows.closed_window(connection, registry.config, listener.window)
            if window is None:
                return
            # The missing input's first version opens a window again.
            if listener.waiting_for(catalog.latest_numbers(connection, [one.asset for one in listener.bindings])):
                windows.cover_all(connection, listener.window, window.last_arrival)
                return
        tries, ended_ago = self.scheduler.past_tries(dataset.dag_id, window.last_arrival)
        if not tries or ended_ago > _RETRIGGER_SECONDS * 2 ** min(tries - 1, 7):
            conf = {"fetch": False} if listener.bindings else {}
            self.scheduler.trigger(dataset.dag_id, window.last_arrival, tries + 1, conf)
