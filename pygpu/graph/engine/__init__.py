"""The task engine under the mining commands: parallel depth-first search, with load balancing and bounded memory.

An application is two functions: one makes a root's task, and one takes a step of a task. `application` builds a kernel
of workers around them, `launches` runs it once, `backlog` holds what is left, and `scheduler` repeats that until
nothing is. What a user's own application needs is in `pygpu.graph.tasks`.
"""

from pygpu.graph.engine.application import Application
from pygpu.graph.engine.csr import BOTH, IN, OUT, Graph, build_graph, degree_of, edge_index, from_edges, renumbered
from pygpu.graph.engine.k_cores import degeneracy_order
from pygpu.graph.engine.scheduler import Engine, EngineOptions, Options, Techniques, open_engine
from pygpu.graph.engine.tasks import DESCEND, DONE, FOUND, ResultRows, SearchCounts, TaskShape, Worker, add_count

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
    "Graph",
    "Options",
    "ResultRows",
    "SearchCounts",
    "TaskShape",
    "Techniques",
    "Worker",
    "add_count",
    "build_graph",
    "degeneracy_order",
    "degree_of",
    "edge_index",
    "from_edges",
    "open_engine",
    "renumbered",
]
