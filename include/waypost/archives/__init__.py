"""The datasets `archive_<name>`: every realtime message as it came, and what really ran."""
