# The packages image with an earlier version of PostgreSQL. If apt no longer offers that version, nothing changes.
ARG PACKAGES
FROM ${PACKAGES}
ARG FLIGHTBENCH_VERSION

RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    set --; \
    for package in "postgresql-${PG_MAJOR}" "postgresql-client-${PG_MAJOR}" libpq5; do \
        if apt-cache madison "$package" | grep --quiet --fixed-strings " ${FLIGHTBENCH_VERSION} "; then \
            set -- "$@" "$package=${FLIGHTBENCH_VERSION}"; \
        fi; \
    done; \
    if [ $# -gt 0 ]; then \
        apt-get install -y --no-install-recommends --allow-downgrades -o Dpkg::Options::=--force-unsafe-io "$@"; \
        /usr/src/download-headers.sh; \
    fi; \
    apt-get clean; \
    rm -rf /var/lib/apt/lists/*
