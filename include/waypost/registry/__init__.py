"""Assets, their versions and how they are fetched. Every input arrives through here."""
