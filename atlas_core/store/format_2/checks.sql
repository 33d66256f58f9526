ALTER TABLE stored_checks ADD COLUMN failed_steps INTEGER[] DEFAULT [];
ALTER TABLE stored_checks ADD COLUMN chance DOUBLE;
