# For a tag such as v0.1.0: builds, smoke-tests and pushes the images. docs/pipeline/containers.md names the settings.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  images:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v4
      - name: Check the tag and the settings
        run: |
          grep -qxF "__version__ = \"${GITHUB_REF_NAME#v}\"" pygpu/__init__.py ||
            { echo "::error::The tag is not the version in pygpu/__init__.py"; exit 1; }
          test -n "$REPOSITORY" || { echo "::error::Set the variable IMAGE_REPOSITORY"; exit 1; }
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: printenv REGISTRY_TOKEN | docker login "${REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin
      - name: Build, test and push
        run: |
          python3 -m venv .venv
          .venv/bin/pip install --quiet --constraint constraints.txt docker
          .venv/bin/python bin/build_images.py --push "$REPOSITORY"
