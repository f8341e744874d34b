"""The seed index of a reference's k-mers."""
