"""Bodies, decisions and the learners. NumPy and numba only."""
