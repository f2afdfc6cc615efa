"""What the server counts, for Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)

TICKS = Counter("animat_ticks", "Ticks received, refused ones included")
STEP_SECONDS = Histogram("animat_step_seconds", "From a message of ticks to its answer", buckets=_SECONDS)
COMMIT_SECONDS = Histogram("animat_commit_seconds", "Of one flushed append to the journal", buckets=_SECONDS)
CHECKPOINT_LAG = Gauge("animat_checkpoint_lag_seconds", "How far the tables are behind, at worst")
JOURNAL_BYTES = Gauge("animat_journal_bytes", "Of ticks that are not yet checkpointed")
LIVE_ANIMATS = Gauge("animat_live_animats", "Animats in memory")
