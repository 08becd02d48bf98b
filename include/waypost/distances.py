"""How far apart two nearby positions are."""

import math

METRES_PER_DEGREE = 111_195


def metres_between(lon: float, lat: float, other_lon: float, other_lat: float) -> float:
    east = ((other_lon - lon + 180) % 360 - 180) * math.cos(math.radians(lat))
    return METRES_PER_DEGREE * math.hypot(east, other_lat - lat)
