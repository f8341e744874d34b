"""Tables with one edge on each line, whose columns must be recognised."""
