"""Open inputs, and move their bytes to and from the device."""
