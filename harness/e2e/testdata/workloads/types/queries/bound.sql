SELECT note, $2 AS given FROM data WHERE moment >= $1 AND document ? 'a' AND $2 <> '?'
