-- Events of a web application, each with a small jsonb document.

\if :{?seed}
\else
  \set seed 1
\endif

DROP TABLE IF EXISTS events;

CREATE TABLE events AS
SELECT n AS id,
       (1 + a % 50000)::integer AS user_id,
       timestamptz '2024-01-01 00:00+00' + n * interval '1 second' AS created_at,
       jsonb_build_object(
           'kind', (ARRAY['view', 'click', 'search', 'purchase'])[1 + b % 4],
           'page', '/products/' || a % 20000,
           'duration_ms', b % 30000,
           'mobile', a % 3 = 0,
           'tags', jsonb_build_array('campaign-' || b % 40, 'region-' || a % 12)) AS payload
FROM (SELECT n,
             hashint8extended(2 * n, :seed) & 4294967295 AS a,
             hashint8extended(2 * n + 1, :seed) & 4294967295 AS b
      FROM (SELECT generate_series(1, :rows::bigint) AS n) AS series
      OFFSET 0) AS draws;
