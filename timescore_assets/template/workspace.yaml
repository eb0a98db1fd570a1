# Timescore's code location, for running Dagster's own commands in this folder. `timescore serve` needs none.
load_from:
  - python_module:
      module_name: timescore_assets.definitions
      location_name: timescore
