"""Reading and writing researchers' tables."""
