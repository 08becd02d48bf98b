"""Where data rests: Postgres, blobs, cached artifacts and scratch space."""
