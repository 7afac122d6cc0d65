ARG FLIGHTBENCH_BASE
FROM ${FLIGHTBENCH_BASE}
RUN apt-get update && apt-get install --yes --no-install-recommends python3-asyncpg python3-uvloop
# As for the libpq client, malloc keeps the memory that is freed.
ENV MALLOC_TRIM_THRESHOLD_=1099511627776 MALLOC_TOP_PAD_=16777216 MALLOC_MMAP_MAX_=0
COPY child_protocol.py client.py /client/
USER nobody
CMD ["python3", "/client/client.py"]
