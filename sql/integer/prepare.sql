-- One column of integers, uniform from 0 to 10000. They come from a hash and not
-- from random(), so a seed gives the same table on every version of PostgreSQL.
--
-- By hand:
--   createdb afs_benchmark
--   psql -d afs_benchmark -v rows=1000000 -f sql/integer/prepare.sql

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS data;

CREATE TABLE data AS
SELECT abs(hashint8extended(n, :seed) % 10001)::integer AS int32
FROM (SELECT generate_series(1, :rows) AS n) AS series;
