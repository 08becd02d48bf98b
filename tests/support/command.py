"""The installed `waypost` command, in a home and with a configuration of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import psutil

from waypost.local.postgres import PrivatePostgres
from waypost.paths import Home

SCRIPT = Path(sys.executable).with_name("waypost")


class Waypost:
    def __init__(self, folder, home=None):
        self.folder, self.home = folder, Home(home or folder / ".waypost")
        self.environment = os.environ | {
            "WAYPOST_HOME": str(self.home.root),
            "WAYPOST_CONFIG": str(folder / "waypost.toml"),
        }

    def configure(self, urls):
        sections = (f'[assets."ch/{role}"]\nurl = "{url}"\nattempts = 1\n' for role, url in urls.items())
        (self.folder / "waypost.toml").write_text("".join(sections))

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [SCRIPT, *arguments],
            env=self.environment | environment,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def __call__(self, *arguments, code=0, **environment):
        with self.start(*arguments, **environment) as process:
            output = process.stdout.read()
        assert process.returncode == code, output
        return output

    def use(self, connection):
        """Instead of a private database."""
        login = f"{connection.info.user}@{quote(connection.info.host, safe='')}"
        self.environment["AIRFLOW_CONN_WAYPOST_DB"] = f"postgres://{login}/{connection.info.dbname}"

    def run(self, dag_id, code=0, environment=None, **conf):
        return self("run", dag_id, "--conf", json.dumps(conf), code=code, **environment or {})

    def refresh(self, code=0, environment=None, **conf):
        return self.run("stops_refresh", code, environment, **conf)

    def push(self, key, content, code=0):
        (self.folder / "pushed").write_bytes(content if isinstance(content, bytes) else content.encode())
        return self("push", key, "pushed", code=code)

    def get(self, key, *options):
        self("get", key, "-o", "got", *options)
        return (self.folder / "got").read_bytes()

    def dataset(self, name):
        return self.status()["datasets"][name]

    def held_because(self, name, dag_id=None):
        """Runs it, which must hold its result and leave what is served."""
        before = self.dataset(name)["generation"]
        output, told = self.run(dag_id or name, code=1), self.dataset(name)
        assert (told["state"], told["generation"], told["last_run"]["state"]) == ("held", before, "held"), output
        assert told["reasons"][0] in output
        return " ".join(finding["message"] for finding in told["findings"] if finding["level"] == "error")

    def events(self, name):
        """Airflow's, of one asset."""
        query = "SELECT e.extra ->> 'cause' FROM asset_event e JOIN asset a ON a.id = asset_id WHERE name = %s"
        with PrivatePostgres(self.home).running() as postgres, postgres.database("airflow").connect() as connection:
            return [cause for (cause,) in connection.execute(f"{query} ORDER BY e.id", [name])]

    def alerts(self, event):
        return self.query(f"SELECT text FROM waypost.alerts WHERE event = '{event}' ORDER BY id").splitlines()

    def status(self):
        return json.loads(self("status", "--json"))

    def outcome(self):
        stops = self.status()["stops"]
        return stops["run_type"], stops["reason"]

    def query(self, text):
        return self("psql", "-XAt", "-c", text).strip()

    def processes(self):
        """Those that belong to this home."""
        socket = str(PrivatePostgres(self.home).socket_folder)
        return [
            process
            for process in psutil.process_iter(["cmdline", "environ", "status"])
            if process.info["status"] != psutil.STATUS_ZOMBIE
            and (
                socket in " ".join(process.info["cmdline"] or ())
                or (process.info["environ"] or {}).get("WAYPOST_HOME") == str(self.home.root)
            )
        ]


def wait_for(condition, seconds=180, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result
