"""OpenStreetMap XML and PBF."""
