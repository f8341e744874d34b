#!/usr/bin/env python3
"""Build the pygpu images, smoke-test them, and push them if a repository is named.

It needs the Python package `docker`, and Docker or a Podman socket in DOCKER_HOST.
"""

import argparse
import runpy
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException

ROOT = Path(__file__).resolve().parents[1]
VERSION = runpy.run_path(str(ROOT / "pygpu" / "__init__.py"))["__version__"]
PATIENCE = 3600  # seconds of silence from the engine


def follow(events: Iterable[dict[str, Any]]) -> None:
    """The engine reports a failed build or push as an event, and not by its status."""
    for event in events:
        if "error" in event:
            raise DockerException(event["error"].strip())
        print(event.get("stream", ""), end="", file=sys.stderr, flush=True)


def build(client: docker.DockerClient, image: str, cuda: str, base: str | None) -> None:
    arguments = {"CUDA": cuda} | ({"BASE": base} if base else {})
    labels = {"org.opencontainers.image.version": VERSION}
    recipe = "containers/Dockerfile"
    follow(
        client.api.build(str(ROOT), image, dockerfile=recipe, buildargs=arguments, labels=labels, rm=True, decode=True)
    )


def smoke_test(client: docker.DockerClient, image: str) -> None:
    """Run as a user whom the image does not know, with no home, no network and a read-only root."""
    container = client.containers.create(
        image,
        ["bash", "-c", (ROOT / "containers" / "smoke_test.sh").read_text()],
        user="12345:12345",
        environment={"HOME": "/nonexistent"},
        read_only=True,
        network_mode="none",
        tmpfs={"/tmp": "mode=1777"},
    )
    try:
        container.start()
        if container.wait()["StatusCode"]:
            raise DockerException(f"{image} fails its smoke test:\n{container.logs().decode(errors='replace')}")
    finally:
        container.remove(force=True)


def repository(name: str) -> str:
    """Without a registry's host, Docker would push to its default registry."""
    host, _, path = name.partition("/")
    if not path or not ({".", ":"} & set(host)) or {":", "@"} & set(path):
        raise argparse.ArgumentTypeError(f"expected HOST/PATH with no tag, such as registry.example/lab/pygpu: {name}")
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", action="append", choices=["12", "13"], help="the CUDA release; by default both")
    parser.add_argument("--base", metavar="IMAGE", help="replaces the Dockerfile's base image")
    parser.add_argument("--push", type=repository, metavar="REPOSITORY", help="such as registry.example/lab/pygpu")
    options = parser.parse_args()
    images = {
        cuda: f"{options.push or 'localhost/pygpu'}:{VERSION}-cuda{cuda}" for cuda in options.cuda or ["12", "13"]
    }
    try:
        client = docker.from_env(version="auto", timeout=PATIENCE)
        for cuda, image in images.items():
            build(client, image, cuda, options.base)
            smoke_test(client, image)
        for image in images.values():  # none is pushed unless all pass
            if options.push:
                follow(client.images.push(image, stream=True, decode=True))
            print(image)
    except (DockerException, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
