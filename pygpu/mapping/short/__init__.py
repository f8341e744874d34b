"""The stages of the short-read mapper."""
