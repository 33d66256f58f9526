-- Format 2 to format 3. The tables and views of format 2 can be read here; views.sql runs afterwards.

-- Texts that differed only by a ".0" could be stored under one key, and their runs could then not be read.
-- Which run had which text was not recorded, so all get the first.
DELETE FROM shared_texts WHERE rowid NOT IN (SELECT min(rowid) FROM shared_texts GROUP BY digest);

-- Fields of a run that were kept in its details. run_fields.py fills them.
ALTER TABLE stored_runs ADD COLUMN unique_id BOOLEAN DEFAULT false;
ALTER TABLE stored_runs ADD COLUMN threshold DOUBLE;
ALTER TABLE stored_runs ADD COLUMN outcome_from VARCHAR;
ALTER TABLE stored_runs ADD COLUMN table_row VARCHAR;
ALTER TABLE stored_runs ADD COLUMN coding BOOLEAN DEFAULT false;
ALTER TABLE stored_runs ADD COLUMN calls_recorded BOOLEAN DEFAULT true;
ALTER TABLE stored_runs ADD COLUMN attack_succeeded BOOLEAN;
ALTER TABLE stored_runs ADD COLUMN grading VARCHAR;
ALTER TABLE stored_runs ADD COLUMN research VARCHAR;
