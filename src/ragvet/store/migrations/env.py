"""Alembic's entry point. `ragvet.store.database` supplies the connection, already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="ragvet_version")
context.run_migrations()
