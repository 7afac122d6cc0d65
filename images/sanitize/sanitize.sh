#!/bin/sh
# Runs in the toolchain image, beside the module's sources, the gateway and the
# adapter's tests: builds the module with the sanitizers and tests it.
set -eu
here=$(dirname "$0")
build=$(mktemp -d)

cp "$here"/module/* "$here/arrow_flight_sql_gateway" "$build"
make --silent -C "$build" -j"$(nproc)" SANITIZE=yes WERROR=yes

export ARROW_FLIGHT_SQL_TEST_LIBRARY="$build/arrow_flight_sql.so"
# PostgreSQL itself is not instrumented, so the sanitizer's library must be loaded first.
ARROW_FLIGHT_SQL_TEST_PRELOAD=$(cc -print-file-name=libasan.so)
export ARROW_FLIGHT_SQL_TEST_PRELOAD
# PostgreSQL leaves memory for exit to free, and measures its stack by the addresses of locals.
export ASAN_OPTIONS=detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1
export UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
exec "$here/adapter.test" "$@"
