"""The task engine under the mining commands. What a user's own application needs is in `pygpu.graph.tasks`."""

from pygpu.graph.engine.application import Application
from pygpu.graph.engine.cores import degeneracy
from pygpu.graph.engine.graphs import BOTH, IN, OUT, Graph, build_graph, edge_place, from_edges, renumbered
from pygpu.graph.engine.scheduler import Engine, EngineOptions, Options, Techniques, open_engine
from pygpu.graph.engine.tasks import DESCEND, DONE, FOUND, Found, Shape, Tally, Worker, add_count

__all__ = [
    "BOTH",
    "DESCEND",
    "DONE",
    "FOUND",
    "IN",
    "OUT",
    "Application",
    "Engine",
    "EngineOptions",
    "Found",
    "Graph",
    "Options",
    "Shape",
    "Tally",
    "Techniques",
    "Worker",
    "add_count",
    "build_graph",
    "degeneracy",
    "edge_place",
    "from_edges",
    "open_engine",
    "renumbered",
]
