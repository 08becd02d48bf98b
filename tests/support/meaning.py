"""What a feed tells a rider of each trip, worked out from the spec and without ids."""

from collections import defaultdict
from datetime import date, timedelta
from itertools import combinations

from support.feeds import rows

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def seconds(time):
    return time and sum(int(part) * unit for part, unit in zip(time.split(":"), (3600, 60, 1), strict=True))


class Meaning:
    def __init__(self, files):
        self.files = files
        self.stops = {stop["stop_id"]: stop for stop in self.rows("stops")}
        self.routes = {route["route_id"]: route for route in self.rows("routes")}
        self.agencies = {agency["agency_id"]: agency for agency in self.rows("agency")}

    def rows(self, table):
        return [defaultdict(str, row) for row in rows(self.files, table)] if f"{table}.txt" in self.files else []

    def calls(self, trip):
        found = [call for call in self.rows("stop_times") if call["trip_id"] == trip["trip_id"]]
        return sorted(found, key=lambda call: int(call["stop_sequence"]))

    def of(self, trip, calls):
        """`calls` may be only some of the trip's."""
        route, stops = self.routes[trip["route_id"]], [self.stops[call["stop_id"]] for call in calls]
        agency = self.agencies[route["agency_id"]] if route["agency_id"] else self.rows("agency")[0]
        legs = [stops[first : last + 1] for first, last in combinations(range(len(stops)), 2)]
        return {
            "route": (agency["agency_name"], route["route_short_name"]),
            "stops": [(stop["stop_name"], stop["stop_lat"], self._station(stop)) for stop in stops],
            "times": self._times(trip, calls),
            "dates": self._dates(trip["service_id"]),
            "fares": [self._fares(agency, route, leg) for leg in legs],
            "products": [self._products(route, leg[0], leg[-1]) for leg in legs],
            "credits": self._credits(agency, route),
            "in French": [self._translated(stop) for stop in stops],
        }

    def _station(self, stop):
        return stop["parent_station"] and self.stops[stop["parent_station"]]["stop_name"]

    def _times(self, trip, calls):
        periods = [one for one in self.rows("frequencies") if one["trip_id"] == trip["trip_id"]]
        first = seconds(self.calls(trip)[0]["departure_time"])
        starts = [
            start
            for one in periods
            for start in range(seconds(one["start_time"]), seconds(one["end_time"]), int(one["headway_secs"]))
        ]
        return [
            call["departure_time"] and [seconds(call["departure_time"]) - first + start for start in starts or [first]]
            for call in calls
        ]

    def _dates(self, service):
        found = set()
        for week in (one for one in self.rows("calendar") if one["service_id"] == service):
            first, last = date.fromisoformat(week["start_date"]), date.fromisoformat(week["end_date"])
            days = (first + timedelta(days=day) for day in range((last - first).days + 1))
            found |= {day for day in days if week[DAYS[day.weekday()]] == "1"}
        for one in (one for one in self.rows("calendar_dates") if one["service_id"] == service):
            (found.add if one["exception_type"] == "1" else found.discard)(date.fromisoformat(one["date"]))
        return found

    def _fares(self, agency, route, leg):
        journey, found = (route["route_id"], leg[0]["zone_id"], leg[-1]["zone_id"]), set()
        for fare in self.rows("fare_attributes"):
            zones = defaultdict(set)
            for rule in (rule for rule in self.rows("fare_rules") if rule["fare_id"] == fare["fare_id"]):
                zones[rule["route_id"], rule["origin_id"], rule["destination_id"]].add(rule["contains_id"])
            matches = [
                all(cell in ("", value) for cell, value in zip(cells, journey, strict=True))
                and ("" in passed or passed == {stop["zone_id"] for stop in leg})
                for cells, passed in zones.items()
            ]
            if fare["agency_id"] in ("", agency["agency_id"]) and (any(matches) or not matches):
                found.add(fare["price"])
        return found

    def _products(self, route, origin, destination):
        placed = {one["route_id"]: one["network_id"] for one in self.rows("route_networks")}
        leg = {
            "network_id": {route["network_id"] or placed.get(route["route_id"])},
            "from_area_id": self._areas(origin),
            "to_area_id": self._areas(destination),
        }
        rules = self.rows("fare_leg_rules")
        has_priorities = bool(rules) and "rule_priority" in rules[0]

        def covers(rule, name):
            unlisted = not leg[name] or leg[name] - {other[name] for other in rules}
            return rule[name] in leg[name] if rule[name] else has_priorities or unlisted

        found = [rule for rule in rules if all(covers(rule, name) for name in leg)]
        best = max((int(rule["rule_priority"] or 0) for rule in found), default=0)
        return {self._amount(rule["fare_product_id"]) for rule in found if int(rule["rule_priority"] or 0) == best}

    def _areas(self, stop):
        for place in (stop["stop_id"], stop["parent_station"]):
            if found := {one["area_id"] for one in self.rows("stop_areas") if one["stop_id"] == place}:
                return found
        return set()

    def _amount(self, product):
        return next(one["amount"] for one in self.rows("fare_products") if one["fare_product_id"] == product)

    def _credits(self, agency, route):
        return {
            one["organization_name"]
            for one in self.rows("attributions")
            if one["agency_id"] in ("", agency["agency_id"]) and one["route_id"] in ("", route["route_id"])
        }

    def _translated(self, stop):
        given = [one for one in self.rows("translations") if one["table_name"] == "stops"]
        by_record = [one["translation"] for one in given if one["record_id"] == stop["stop_id"]]
        return by_record or [one["translation"] for one in given if one["field_value"] == stop["stop_name"]]
