SELECT id, merchant_id, items + 1 AS next_item FROM payments;
