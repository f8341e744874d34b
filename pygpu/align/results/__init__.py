"""What `align` and `search` share of their results: CIGARs, views and tables."""
