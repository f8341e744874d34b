"""Network formats with a fixed syntax."""
