"""One command for each figure in docs/performance/performance.md."""
