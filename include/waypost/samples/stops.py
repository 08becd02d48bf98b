"""A complete set of sources for the stops job, with a configuration that points at them."""

import json
import math
from pathlib import Path

from waypost.samples.network import Network
from waypost.samples.official_files import write_atlas, write_gtfs
from waypost.samples.osm_file import Quality, write_osm

FILES = {"atlas": "atlas.csv", "gtfs": "gtfs.zip", "osm": "osm.xml", "border": "border.geojson"}


def write_sources(network: Network, folder: Path, quality: Quality | None = None) -> dict[str, list[int]]:
    """Write the four files and return the true matches."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atlas(network, folder / FILES["atlas"])
    write_gtfs(network, folder / FILES["gtfs"])
    write_border(folder / FILES["border"])
    return write_osm(network, quality or Quality(), network.seed, folder / FILES["osm"])


def write_border(path: Path) -> None:
    """An oval around all of Switzerland, with as many points as the real outline."""
    angles = [math.tau * nth / 2416 for nth in range(2416)]
    ring = [[round(8.25 + 3.6 * math.cos(angle), 6), round(46.8 + 1.7 * math.sin(angle), 6)] for angle in angles]
    path.write_text(json.dumps({"type": "Polygon", "coordinates": [[*ring, ring[0]]]}))


def write_config(path: Path, base: str) -> None:
    """`base` is the folder or URL that holds the files."""
    assets = [f'[assets."sample/{role}"]\nurl = {json.dumps(f"{base}/{name}")}\n' for role, name in FILES.items()]
    path.write_text("".join([*assets, "\n[stops]\n", *(f'{role} = "sample/{role}"\n' for role in FILES)]))
