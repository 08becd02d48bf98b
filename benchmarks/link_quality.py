"""F1 of the link score on labelled pairs of Overture records, at the default threshold.

The weights were chosen on the pairs whose id's MD5 is not a multiple of three. The others are held out.
"""

import argparse
import tempfile
from pathlib import Path

from waypost.config import PlacesConfig
from waypost.paths import Home
from waypost.places.records import define_macros, make_records
from waypost.store.duck import duck_session

SHAPES = {
    "names": '{"primary": "VARCHAR", "common": "MAP(VARCHAR, VARCHAR)"}',
    "addresses": '[{"freeform": "VARCHAR", "locality": "VARCHAR", "postcode": "VARCHAR"}]',
    "phones": '["VARCHAR"]',
    "websites": '["VARCHAR"]',
    "brand": '{"wikidata": "VARCHAR", "names": {"primary": "VARCHAR"}}',
    "categories": '{"primary": "VARCHAR", "alternate": ["VARCHAR"]}',
}
MEASURES = """
SELECT
    held_out, count(*) AS pairs,
    count(*) FILTER (linked AND label = 1) / count(*) FILTER (linked) AS precision,
    count(*) FILTER (linked AND label = 1) / count(*) FILTER (label = 1) AS recall,
    2 * precision * recall / (precision + recall) AS f1
FROM (SELECT *, score >= ? AS linked FROM link_scores('pairs') JOIN labelled USING (pair))
GROUP BY ALL ORDER BY ALL
"""


def measure(duck, path):
    define_macros(duck)
    duck.execute(
        "CREATE TABLE labelled AS SELECT row_number() OVER () AS pair,"
        " ('0x' || md5(id)[:8])::BIGINT % 3 = 0 AS held_out,"
        " * FROM read_parquet(?)",
        str(path),
    )
    for side, prefix in (("a", ""), ("b", "base_")):
        columns = ", ".join(f"from_json({prefix}{name}, '{shape}') AS {name}" for name, shape in SHAPES.items())
        absent = ", ".join(f"NULL AS {name}" for name in ("lon", "lat", "confidence", "basic_category", "taxonomy"))
        duck.execute(f"CREATE VIEW source_{side} AS SELECT pair AS id, {absent}, {columns} FROM labelled")
        duck.execute(f"CREATE TABLE profiles_{side} AS FROM place_profiles('source_{side}')")
        make_records(duck, side, f"profiles_{side}")
    duck.execute("CREATE TABLE pairs AS SELECT id AS pair, NULL::DOUBLE AS distance, a, b FROM a JOIN b USING (id)")
    return duck.rows(MEASURES, PlacesConfig.model_fields["link_threshold"].default)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="Parquet, with the second record in the columns base_*")
    with tempfile.TemporaryDirectory() as folder, duck_session(Home(Path(folder))) as duck:
        for row in measure(duck, parser.parse_args().pairs):
            title = "Held out" if row.pop("held_out") else "Tuned on"
            print(title, "{pairs} pairs: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}".format(**row))


if __name__ == "__main__":
    main()
