ALTER DATABASE :"DBNAME" SET timezone = 'America/St_Johns';
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE data (yes boolean, small smallint, big bigint, single real, precise float8, amount numeric,
  price numeric(12,2), note text, code char(4), mood mood, raw bytea, id uuid, day date, clock time, naive timestamp,
  moment timestamptz, document jsonb, original json, list int[], span interval);
INSERT INTO data VALUES
  (true, -1, 9007199254740993, 0.1, 1e-300, 1e-20, 1.50, E'a,"b"\r\né😀\\', 'x', 'glad', '\x00ff', md5('a')::uuid,
   '0099-01-02', '01:02:03.000004', '1969-12-31 23:59:59.5', '2024-06-01 12:00+02', '{"b": 1.50, "a": "é"}', '[1 ,2]',
   '{1,NULL}', '1 day'),
  (false, 0, 0, 'NaN', '-Infinity', 1e30, 0, '', '', 'sad', '', md5('b')::uuid,
   '9999-12-30', '00:00', '2000-01-01', '1900-01-01', 'null', '""', '{}', '0');
INSERT INTO data DEFAULT VALUES;
