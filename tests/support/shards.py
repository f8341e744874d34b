"""Map a sample in shards, and gather them."""

from support.commands import lines, pygpu, records


def shard_files(folder, total, *arguments):
    paths = [folder / f"{number}.shard" for number in range(1, total + 1)]
    for number, path in enumerate(paths, 1):
        pygpu("map", *arguments, "--sample", "s", "--shard", f"{number}/{total}", "-o", path)
    return paths


def assert_as_a_single_run(folder, device, total, reference, *arguments):
    shards = shard_files(folder, total, reference, *arguments, "--device", device, "--memory", "1M")
    pygpu("gather", reference, *shards[::-1], "-o", folder / "gathered/o.bam", "--device", device, "--memory", "1M")
    pygpu("map", reference, *arguments, "--sample", "s", "-o", folder / "single/o.bam", "--device", device)
    single, gathered = (
        {
            path.name: lines(path) if path.suffix == ".bam" else path.suffix == ".bai" or path.read_text()
            for path in paths
        }
        for paths in ((folder / name).iterdir() for name in ("single", "gathered"))
    )
    assert gathered == single
    return records(folder / "gathered/o.bam")


def refusal(folder, *arguments):
    message = pygpu("gather", *arguments, "-o", folder / "out/o.bam", status=1).stderr
    assert not (folder / "out").exists()
    return message
