-- The empty table that clients fill with strings of 64 hexadecimal characters.
-- query.sql reads them back, off the clock.

DROP TABLE IF EXISTS data;

CREATE TABLE data (string text);
