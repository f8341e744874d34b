"""The commands that measure each figure in docs/performance/."""
