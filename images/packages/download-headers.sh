#!/bin/sh
# Downloads the packages with the headers of exactly the installed server and libpq.
set -eu
version() { dpkg-query --show --showformat='${Version}' "$1"; }

rm -rf /usr/src/headers
install -d -o _apt /usr/src/headers
cd /usr/src/headers
apt-get download "postgresql-server-dev-$PG_MAJOR=$(version "postgresql-$PG_MAJOR")" "libpq-dev=$(version libpq5)"
