SELECT *, moment::text FROM data
