"""The `animat` command."""
