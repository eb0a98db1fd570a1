# Dagster's own settings. Timescore copies this file into .timescore/dagster, where the history is kept.

telemetry:
  enabled: false

nux:
  enabled: false

# A step uses every core, so runs take turns. Slow steps have a lane of their own, and hold up no scores.
concurrency:
  runs:
    max_concurrent_runs: 2
    tag_concurrency_limits:
      - key: timescore/lane
        value:
          applyLimitPerUniqueValue: true
        limit: 1

run_queue:
  dequeue_interval_seconds: 1

# Steps write to the run's event log; capturing their output as well would cost two processes a run.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  sensor:
    purge_after_days:
      skipped: 1
