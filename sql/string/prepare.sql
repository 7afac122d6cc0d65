-- One column of text, 64 hexadecimal characters a row.
--
-- By hand:
--   createdb afs_benchmark
--   psql -d afs_benchmark -v rows=1000000 -f sql/string/prepare.sql

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS data;

CREATE TABLE data AS
SELECT encode(sha256(int8send(:seed) || int8send(n)), 'hex') AS string
FROM (SELECT generate_series(1, :rows) AS n) AS series;
