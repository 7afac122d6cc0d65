#!/bin/sh
# Runs in the server image: writes its adapter to stdout as a Debian package.
# Arguments: the package's name and version. Its documents are in doc/, beside this script.
set -eu
name=$1 version=$2
libraries=/usr/lib/postgresql/$PG_MAJOR/lib
installed() { dpkg-query --show --showformat='${source:Upstream-Version}' "$1"; }
extensions=/usr/share/postgresql/$PG_MAJOR/extension
here=$(dirname "$0")
work=$(mktemp -d)
root=$work/root

install -D --target-directory="$root$libraries" "$libraries"/arrow_flight_sql*
chmod 644 "$root$libraries/arrow_flight_sql.so"
install -D --mode=644 --target-directory="$root$extensions" "$extensions"/arrow_flight_sql*
install -D --mode=644 --target-directory="$root/usr/share/doc/$name" "$here"/doc/*
install -d "$root/DEBIAN"
# An older server or C library may lack a symbol that the module was compiled to use.
cat >"$root/DEBIAN/control" <<CONTROL
Package: $name
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The flightbench project
Installed-Size: $(du --summarize --block-size=1K "$root/usr" | cut -f1)
Depends: postgresql-$PG_MAJOR (>= $(installed "postgresql-$PG_MAJOR")), libc6 (>= $(installed libc6))
Section: database
Priority: optional
Description: Arrow Flight SQL adapter for PostgreSQL $PG_MAJOR
 flightbench's own adapter, not the Apache Arrow project's. To turn it on, add
 arrow_flight_sql to shared_preload_libraries and restart the server.
CONTROL
dpkg-deb --root-owner-group -Zgzip --build "$root" "$work/package.deb" >&2
cat "$work/package.deb"
