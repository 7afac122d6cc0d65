# A C compiler and PostgreSQL's headers, for the build stages and the sanitizers.
ARG PACKAGES
FROM ${PACKAGES}

# The headers' packages are unpacked, not installed: the server's depends on 1 GB of LLVM,
# which only JIT bitcode needs. Build with with_llvm=no.
RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        gcc libc6-dev libicu-dev libkrb5-dev libssl-dev make; \
    for package in /usr/src/headers/*.deb; do dpkg-deb --extract "$package" /; done; \
    apt-get clean; \
    rm -rf /var/lib/apt/lists/*
