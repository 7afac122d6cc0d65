SELECT * FROM payments WHERE id > :rows / 2 AND id <= :rows / 2 + :rows / 10;
