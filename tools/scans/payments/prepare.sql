-- Payments, with two numerics of no precision, and the 5,000 merchants that they go to.

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS payments, merchants;

CREATE TABLE merchants AS
SELECT n AS merchant_id, 'merchant ' || left(md5(n::text), 8) AS name
FROM generate_series(1, 5000) AS n;

ALTER TABLE merchants ADD PRIMARY KEY (merchant_id);

CREATE TABLE payments AS
SELECT n AS id,
       (1 + a % 5000)::integer AS merchant_id,
       (1 + b % 50)::integer AS items,
       (100 + a % 999901) * 0.01 AS amount,
       b % 100000 * 0.0001 AS fee
FROM (SELECT n,
             hashint8extended(2 * n, :seed) & 4294967295 AS a,
             hashint8extended(2 * n + 1, :seed) & 4294967295 AS b
      FROM (SELECT generate_series(1, :rows::bigint) AS n) AS series
      OFFSET 0) AS draws;

ALTER TABLE payments ADD PRIMARY KEY (id);
