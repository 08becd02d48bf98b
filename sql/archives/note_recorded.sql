INSERT INTO waypost.recorded_versions VALUES (%s, %s, %s, %s)
ON CONFLICT (dataset, asset) DO UPDATE SET version = excluded.version
