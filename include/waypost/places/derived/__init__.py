"""What is computed from places, and recomputed only where its inputs changed: links, search and embeddings."""
