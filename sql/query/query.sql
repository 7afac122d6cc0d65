SELECT sale_id, name, quantity * price_cents AS total_cents
FROM data JOIN products USING (product_id)
WHERE NOT cancelled;
