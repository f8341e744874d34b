"""The census of small subgraphs, scored against shuffles."""
