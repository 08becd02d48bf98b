"""The stops job: official Swiss platforms and lines, matched to OpenStreetMap."""
