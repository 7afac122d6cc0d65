# PostgreSQL as Debian packages it. The other images start from this one.
ARG BASE
FROM ${BASE}
# Not named PG_MAJOR: a variable of the base would win over an argument of its name.
ARG FLIGHTBENCH_POSTGRES
ENV PG_MAJOR=${FLIGHTBENCH_POSTGRES}

# The ids are the official image's, so that a data volume moves between the two.
RUN set -eux; \
    if ! getent passwd postgres; then \
        groupadd --system --non-unique --gid 999 postgres; \
        useradd --system --non-unique --uid 999 --gid postgres \
            --home-dir /var/lib/postgresql --shell /bin/bash postgres; \
    fi

# A module compiled against later headers may not load, and apt soon forgets old versions. So the headers'
# packages are downloaded together with the server, and kept for the toolchain image.
# ssl-cert makes a private key, which every copy of the image would share.
COPY download-headers.sh /usr/src/
RUN set -eux; \
    export DEBIAN_FRONTEND=noninteractive; \
    apt-get update; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io locales postgresql-common; \
    echo 'create_main_cluster = false' >> /etc/postgresql-common/createcluster.conf; \
    apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
        "postgresql-${PG_MAJOR}" libpq5 xz-utils zstd; \
    /usr/src/download-headers.sh; \
    echo 'en_US.UTF-8 UTF-8' >> /etc/locale.gen; \
    locale-gen; \
    rm -f /etc/ssl/private/ssl-cert-snakeoil.key /etc/ssl/certs/ssl-cert-snakeoil.pem; \
    apt-get clean; \
    rm -rf /var/lib/apt/lists/*

ENV PATH=/usr/lib/postgresql/${PG_MAJOR}/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LANG=en_US.utf8
