# A C compiler and PostgreSQL's headers, for the build stages and the sanitizers.
ARG PACKAGES
FROM ${PACKAGES}

# The headers' package is unpacked, not installed: it depends on 1 GB of LLVM,
# which only JIT bitcode needs. Build with with_llvm=no.
RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        gcc libc6-dev libicu-dev libkrb5-dev libpq-dev libssl-dev make; \
    cd /tmp; \
    apt-get download "postgresql-server-dev-${PG_MAJOR}"; \
    dpkg-deb --extract postgresql-server-dev-*.deb /; \
    apt-get clean; \
    rm -rf postgresql-server-dev-*.deb /var/lib/apt/lists/*
