"""Overture Maps releases, followed by delta or snapshot."""
