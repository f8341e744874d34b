"""The file formats of networks.

`reading.py` recognises a file's format and calls its reader, which returns a `Network`. Throughout, `file` is the
file's name as messages show it, and an edge's source and target are its ends.
"""
