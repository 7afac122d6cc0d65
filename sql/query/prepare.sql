-- Sales and their products. One sale in five is cancelled and the query leaves
-- those out, so that its result has exactly the rows asked for.
--
-- By hand:
--   createdb afs_benchmark
--   psql -d afs_benchmark -v rows=1000000 -f sql/query/prepare.sql

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS data, products;

CREATE TABLE products AS
SELECT n AS product_id,
       'product ' || left(md5(n::text), 8) AS name,
       (100 + abs(hashint8extended(-n, :seed) % 99901))::integer AS price_cents
FROM generate_series(1, 1000) AS n;

ALTER TABLE products ADD PRIMARY KEY (product_id);

CREATE TABLE data AS
SELECT n AS sale_id,
       (1 + abs(hashint8extended(2 * n, :seed) % 1000))::integer AS product_id,
       (1 + abs(hashint8extended(2 * n + 1, :seed) % 50))::integer AS quantity,
       n % 5 = 0 AS cancelled
FROM (SELECT generate_series(1, :rows::bigint + :rows / 4) AS n) AS series;
