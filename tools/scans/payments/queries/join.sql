SELECT id, name, amount FROM payments JOIN merchants USING (merchant_id);
