"""Tables, the journal and checkpoints, on SQLite and Postgres."""
