"""One file for each kind of metrics, which turns them into a `Section` of the page."""
