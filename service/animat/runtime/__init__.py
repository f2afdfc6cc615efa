"""Live animats and their sessions: ticks, group commit, loading and unloading."""
