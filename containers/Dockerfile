# From the root of a clone: docker build -f containers/Dockerfile -t localhost/pygpu .
# BASE can be any Debian or Ubuntu with Python 3.11 or later. CUDA comes as wheels, and the driver from the host.
ARG BASE=debian:bookworm-20250520-slim
FROM ${BASE}

# Nextflow needs ps.
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends ca-certificates procps python3 python3-venv >/dev/null \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/pygpu
ENV PATH=/opt/pygpu/bin:$PATH

COPY LICENSE README.md constraints.txt pyproject.toml /usr/src/pygpu/
COPY pygpu /usr/src/pygpu/pygpu
# Kernels that the clone has precompiled, from the same source and with the same Numba, are not compiled again.
RUN pip install --quiet --no-cache-dir --constraint /usr/src/pygpu/constraints.txt '/usr/src/pygpu[multiqc]' \
    && find /usr/src/pygpu/pygpu -name __kernels__ -prune -exec mv {} /opt/pygpu/lib/python3*/site-packages/pygpu/ ';' \
    && python -I -m pygpu.precompile

# The two images share every layer above this line. constraints.txt pins CUDA 13, so CUDA 12 has pins of its own.
ARG CUDA=13
COPY containers/cuda12.txt /usr/src/pygpu/
RUN case "$CUDA" in 12) pins=cuda12.txt ;; 13) pins=constraints.txt ;; *) echo "CUDA must be 12 or 13" >&2; exit 1 ;; esac \
    && pip install --quiet --no-cache-dir --constraint "/usr/src/pygpu/$pins" "/usr/src/pygpu[cuda$CUDA]" \
    && python -I -m pygpu.precompile

# Apptainer shows the user's home, whose Python packages must not replace these.
ENV LANG=C.UTF-8 PYTHONNOUSERSITE=1 NVIDIA_DRIVER_CAPABILITIES=compute,utility
LABEL org.opencontainers.image.title=pygpu org.opencontainers.image.licenses=MIT
USER 65534:65534
WORKDIR /tmp
CMD ["pygpu", "--help"]
