"""The places dataset: an Overture release, with the links, search documents and embeddings derived from it."""
