"""The database, SQLite or PostgreSQL. This is the only place with SQL."""
