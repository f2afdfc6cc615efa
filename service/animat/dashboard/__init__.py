"""The web inspector. It only reads the database, so it can never hold up or change an animat."""
