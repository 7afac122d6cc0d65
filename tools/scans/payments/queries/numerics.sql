SELECT id, amount, fee FROM payments;
