# A base for the tests on PostgreSQL 18, which only Debian testing has. Starting from the toolchain image, and
# taking from testing only what PostgreSQL needs, is much quicker than building a whole system.
ARG BASE
FROM ${BASE}

RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    . /etc/os-release; \
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $VERSION_CODENAME" | sed -n 1p); \
    echo "deb $mirror testing main" > /etc/apt/sources.list.d/testing.list; \
    printf 'Package: *\nPin: release a=testing\nPin-Priority: 50\n' > /etc/apt/preferences.d/testing; \
    apt-get update --error-on=any; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io --target-release=testing \
        postgresql-18 postgresql-18-pgvector libc6-dev libicu-dev libkrb5-dev libssl-dev; \
    apt-get clean
