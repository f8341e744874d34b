"""From the depth of a sample to its ratios, findings and files."""
