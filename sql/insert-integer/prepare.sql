-- The empty table that clients fill with integers, uniform from 0 to 10000.
-- query.sql reads them back, off the clock.

DROP TABLE IF EXISTS data;

CREATE TABLE data (int32 integer);
