# The code location that `timescore serve` gives to Dagster.
load_from:
  - python_module:
      module_name: timescore_assets.definitions
      location_name: timescore
