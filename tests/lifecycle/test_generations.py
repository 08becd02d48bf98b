import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.config import Config
from waypost.errors import RefusedError
from waypost.lifecycle import going_back, planning, publishing, retention
from waypost.lifecycle.dataset import Dataset
from waypost.lifecycle.drafts import Draft
from waypost.lifecycle.loading import load_tables
from waypost.paths import Home
from waypost.stops.steps import check_references
from waypost.stops.tables import LAYOUT
from waypost.store.layout import Layout, ensure_tables

TWO_TABLES = Layout("stops", (LAYOUT.table("atlas_operators"), LAYOUT.table("osm_stop_members")))
OPERATOR = "SELECT atlas_business_org_abbr FROM stops.atlas_operators"
MEMBER = "SELECT node_id FROM stops.osm_stop_members"


class TwoTables(Dataset):
    layout = TWO_TABLES


class Publisher:
    def __init__(self, database, connection, folder):
        self.database, self.connection, self.folder = database, connection, folder
        self.home, self.dataset = Home(folder / "home"), TwoTables("stops", Config())
        ensure_tables(connection, TWO_TABLES)

    def begin(self, mark="other"):
        intent = planning.follow(self.connection, "stops", {}, {"mark": mark})
        return planning.begin(planning.Request(self.connection, self.home, "run", {}), intent, planning.Goal())

    def conclude(self, generation):
        publishing.conclude(self.connection, self.home, self.dataset, generation, {})

    def retire(self):
        retention.retire(self.connection, self.home, self.dataset)

    def rollback(self):
        going_back.roll_back(self.connection, self.home, self.dataset)

    def stage(self, generation, mark, members=1):
        content = {
            "atlas_operators": {"atlas_business_org_abbr": [mark], "sboid": ["1"], "atlas_business_org_name": ["x"]},
            "osm_stop_members": {
                "osm_stop_id": [1] * members,
                "node_id": [mark] * members,
                "member_role": ["x"] * members,
            },
        }
        files = {name: self.folder / f"{name}.parquet" for name in content}
        for name, columns in content.items():
            pq.write_table(pa.table(columns), files[name])
        load_tables(Draft(self.database, self.connection, self.home, generation.id), LAYOUT, files)

    def publish(self, mark):
        generation = self.begin(mark)
        self.stage(generation, mark)
        self.conclude(generation)
        self.retire()

    def stored(self):
        query = r"SELECT DISTINCT substring(tablename FROM '_g(\d+)$')::int FROM pg_tables WHERE tablename ~ '_g\d+$'"
        return sorted(number for (number,) in self.connection.execute(query))


@pytest.fixture
def publisher(database, connection, tmp_path):
    return Publisher(database, connection, tmp_path)


def marks(connection, query=OPERATOR, **options):
    return [mark for (mark,) in connection.execute(query, **options)]


def test_only_the_head_and_its_predecessor_are_kept(publisher, connection):
    for mark in "abc":
        publisher.publish(mark)
    assert (marks(connection), publisher.stored()) == (["c"], [2, 3])
    publisher.rollback()
    assert marks(connection) == ["b"]
    with pytest.raises(RefusedError, match="no kept predecessor"):
        publisher.rollback()
    publisher.publish("d")
    assert (marks(connection), publisher.stored()) == (["d"], [2, 4])


def test_a_plan_is_outdated_even_when_a_rollback_brings_its_head_back(publisher, connection):
    publisher.publish("a")
    late = publisher.begin()
    publisher.stage(late, "late")
    publisher.publish("b")
    publisher.rollback()
    with pytest.raises(RefusedError, match="changed after this run planned"):
        publisher.conclude(late)
    assert marks(connection) == ["a"]


def test_a_failed_load_leaves_no_table_cannot_publish_and_resumes_after_the_finished_ones(publisher, connection):
    publisher.publish("a")
    generation = publisher.begin()
    with pytest.raises(psycopg.errors.UniqueViolation):
        publisher.stage(generation, "b", members=2)
    with pytest.raises(RefusedError, match="lacks osm_stop_members"):
        publisher.conclude(generation)
    publisher.retire()
    publisher.stage(generation, "c")
    publisher.conclude(generation)
    assert (marks(connection), marks(connection, MEMBER)) == (["b"], ["c"])


def test_a_prepared_statement_in_an_open_transaction_never_reads_an_empty_table(publisher, database):
    publisher.publish("a")
    with psycopg.connect(database.conninfo) as reader:
        for _ in range(10):
            assert marks(reader, prepare=True) == ["a"]
        for mark in "bc":
            publisher.publish(mark)
            assert marks(reader, prepare=True) in (["a"], ["b"], ["c"])
        reader.commit()
        assert marks(reader, prepare=True) == ["c"]
    publisher.publish("d")
    assert publisher.stored() == [3, 4]


@pytest.mark.parametrize("first_query", [OPERATOR, "SELECT 1"])
def test_a_repeatable_read_keeps_its_generation_in_tables_that_it_has_not_touched_yet(publisher, database, first_query):
    publisher.publish("a")
    with psycopg.connect(database.conninfo) as reader:
        reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute(first_query)
        for mark in "bc":
            publisher.publish(mark)
        assert marks(reader, MEMBER) == ["a"]
    publisher.publish("d")
    assert publisher.stored() == [3, 4]


def test_a_grant_on_a_view_is_enough_and_survives_refreshes(publisher, connection):
    publisher.publish("a")
    connection.execute("GRANT USAGE ON SCHEMA stops TO pg_monitor; GRANT SELECT ON stops.atlas_operators TO pg_monitor")
    assert ensure_tables(connection, TWO_TABLES) == []
    publisher.publish("b")
    connection.execute("SET ROLE pg_monitor")
    assert marks(connection) == ["b"]


def test_a_dangling_reference_is_named(duck):
    layout = Layout("stops", (LAYOUT.table("atlas_operators"), LAYOUT.table("atlas_stops")))
    duck.create("atlas_operators", pa.table({"atlas_business_org_abbr": ["SBB"]}))
    duck.create("atlas_stops", pa.table({"atlas_business_org_abbr": ["SBB", None, "XYZ"]}))
    with pytest.raises(RefusedError, match="refers to 'XYZ', which atlas_operators lacks"):
        check_references(duck, layout)


def test_a_rollback_to_a_generation_that_lost_a_table_is_refused(publisher, connection):
    for mark in "ab":
        publisher.publish(mark)
    connection.execute("DROP TABLE stops_store.osm_stop_members_g1")
    with pytest.raises(RefusedError, match="has lost osm_stop_members"):
        publisher.rollback()
    assert marks(connection, MEMBER) == ["b"]
