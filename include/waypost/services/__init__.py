"""The processes that a deployment is made of, on one machine or on many."""
