# A server image with the Debian packages that a workload names.
ARG SERVER
FROM ${SERVER}
ARG FLIGHTBENCH_PACKAGES
ARG FLIGHTBENCH_USER

USER root
RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io ${FLIGHTBENCH_PACKAGES}; \
    apt-get clean; \
    rm -rf /var/lib/apt/lists/*
USER ${FLIGHTBENCH_USER}
