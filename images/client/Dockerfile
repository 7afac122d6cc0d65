# Every client, and the probe that runs them. It shares its layers with the server.
ARG PACKAGES
ARG TOOLCHAIN

FROM ${TOOLCHAIN} AS build
COPY libpq /src
RUN cc -O2 -Wall -Wextra -Werror -I"$(pg_config --includedir)" -o /flightbench-libpq /src/*.c -lpq
LABEL flightbench=stage

FROM ${PACKAGES}
USER postgres
COPY --from=build /flightbench-libpq /usr/local/bin/
COPY flightbench-probe flightbench-client /usr/local/bin/
