# One job at a time, so that each has every core and no two share a card.
runners:
  local:
    load: galaxy.jobs.runners.local:LocalJobRunner
    workers: 1
execution:
  default: local
  environments:
    local:
      runner: local
      env:
        - execute: export GALAXY_SLOTS=$(nproc)
        - execute: export PYGPU_CACHE_DIR="${PYGPU_CACHE_DIR:-$HOME/.cache/pygpu}" # a job's own home is empty
