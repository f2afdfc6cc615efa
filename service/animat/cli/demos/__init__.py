"""`animat demo`. Each demo has a server and a database of its own, and leaves nothing behind."""
