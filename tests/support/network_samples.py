"""Networks from text, for the tests of their readers."""

from pygpu.graph import read_network


def read_saved(folder, content, name="network.txt", **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_network(folder / name, **options)


def edges(network):
    ends = zip(network.sources, network.targets, network.weights, strict=True)
    return [(network.names[source], network.names[target], weight) for source, target, weight in ends]
