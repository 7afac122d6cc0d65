-- Order lines: 16 columns of mixed types, three of them with NULLs.
--
-- By hand:
--   createdb afs_benchmark
--   psql -d afs_benchmark -v rows=1000000 -f sql/wide/prepare.sql

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS data;

CREATE TABLE data AS
SELECT (n + 3) / 4::bigint AS order_id,
       (1 + (n - 1) % 4)::smallint AS line_number,
       (1 + a % 200000)::integer AS product_id,
       (1 + b % 10000)::integer AS supplier_id,
       (1 + c % 50)::integer AS quantity,
       ((100 + a % 999901) * 0.01)::numeric(12, 2) AS unit_price,
       (CASE WHEN b % 3 > 0 THEN b % 31 * 0.01 END)::numeric(4, 2) AS discount,
       (1 + c % 99991) / 1000::float8 AS weight_kg,
       date '2020-01-01' + day AS order_date,
       CASE WHEN c % 11 > 0 THEN date '2020-01-02' + day + (c % 29)::integer END AS ship_date,
       timestamp '2020-01-01' + make_interval(days => day, secs => b % 86400) AS created_at,
       (timestamp '2020-01-02' + make_interval(days => day, secs => c % 86400000 * 0.001))
         AT TIME ZONE 'UTC' AS updated_at,
       a % 19 = 0 AS returned,
       (ARRAY['open', 'packed', 'shipped', 'delivered', 'cancelled'])[1 + b % 5]::varchar(10) AS status,
       'SKU-' || lpad((1 + a % 200000)::text, 8, '0') AS sku,
       CASE WHEN a % 7 > 0 THEN left(repeat(md5(a::text) || ' ', 5), 20 + (c % 141)::integer) END AS comment
FROM (SELECT n,
             hashint8extended(3 * n, :seed) & 4294967295 AS a,
             hashint8extended(3 * n + 1, :seed) & 4294967295 AS b,
             hashint8extended(3 * n + 2, :seed) & 4294967295 AS c,
             (n * 1825 / :rows)::integer AS day
      FROM (SELECT generate_series(1, :rows::bigint) AS n) AS series
      OFFSET 0) AS draws;
