"""Animat: a gRPC service for long-lived learning agents."""
