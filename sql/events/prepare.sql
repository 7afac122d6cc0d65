-- An application's events: uuids, a timestamptz, a numeric with no precision, and a jsonb document.
--
-- By hand:
--   createdb afs_benchmark
--   psql -d afs_benchmark -v rows=1000000 -f sql/events/prepare.sql

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS data;

CREATE TABLE data AS
SELECT md5(:seed || '-event-' || n)::uuid AS id,
       md5(:seed || '-account-' || a % 50000)::uuid AS account_id,
       (timestamp '2024-01-01' + make_interval(secs => n * 0.25 + b % 250000 * 0.000001))
         AT TIME ZONE 'UTC' AS occurred_at,
       (ARRAY['view', 'search', 'add_to_cart', 'purchase', 'refund'])[1 + b % 5] AS kind,
       CASE WHEN b % 5 > 1 THEN trim_scale((1 + c % 999999) * 0.001) END AS amount,
       jsonb_strip_nulls(jsonb_build_object(
         'path', '/products/' || a % 200000,
         'duration_ms', c % 30000,
         'signed_in', a % 3 > 0,
         'device', jsonb_build_object('os', (ARRAY['android', 'ios', 'linux', 'windows'])[1 + c % 4],
                                      'version', 10 + a % 8),
         'tags', to_jsonb((ARRAY['new', 'sale', 'gift'])[1:b % 4]),
         'query', CASE WHEN b % 5 = 1 THEN 'café "' || left(md5(c::text), 8) || '"' END)) AS payload
FROM (SELECT n,
             hashint8extended(3 * n, :seed) & 4294967295 AS a,
             hashint8extended(3 * n + 1, :seed) & 4294967295 AS b,
             hashint8extended(3 * n + 2, :seed) & 4294967295 AS c
      FROM (SELECT generate_series(1, :rows::bigint) AS n) AS series
      OFFSET 0) AS draws;
