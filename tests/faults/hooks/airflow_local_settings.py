"""Airflow loads this into each task, which then stops at the step that the saboteur names and lets it strike.

A step is a statement to Postgres or DuckDB, or the renaming of a file.
"""

import functools
import itertools
import os
import pathlib
import urllib.parse
import urllib.request


def task_policy(task):
    task.on_execute_callback = [*task.on_execute_callback, arm]


def arm(context):
    import psycopg

    from waypost.errors import HeldError
    from waypost.store.duck import Duck

    instance = context["ti"]

    def tell(what, **more):
        query = urllib.parse.urlencode({"dag": instance.dag_id, "task": instance.task_id, "pid": os.getpid(), **more})
        with urllib.request.urlopen(f"{os.environ['SABOTEUR']}/{what}?{query}") as answer:
            return answer.read().decode()

    kind, _, at = tell("begin").partition(" ")
    steps, unstruck = itertools.count(1), [kind] if kind else []

    def strike():
        if unstruck:
            tell("strike", kind=unstruck.pop())

    def counted(function):
        @functools.wraps(function)
        def step(*arguments, **options):
            if str(next(steps)) == at:
                strike()
            return function(*arguments, **options)

        return step

    for owner, names in ((psycopg.Cursor, "execute copy"), (Duck, "execute"), (pathlib.Path, "rename replace")):
        for name in names.split():
            setattr(owner, name, counted(getattr(owner, name)))

    work = instance.task.python_callable

    @functools.wraps(work)
    def watched(*arguments, **options):
        try:
            result = work(*arguments, **options)
        except HeldError:
            # A hold takes fewer steps than a publication, and is not tried again.
            strike()
            raise
        except Exception:
            if unstruck:
                tell("missed", kind=unstruck.pop())
            raise
        tell("end", steps=next(steps))
        # The work is done, but Airflow has not heard.
        strike()
        return result

    object.__setattr__(instance.task, "python_callable", watched)
