-- Format 2 to format 3. The tables and views of format 2 can be read here; views.sql runs afterwards.

-- Texts that differed only by a ".0" could be stored under one key, and their runs could then not be read.
-- Which run had which text was not recorded, so all get the first.
DELETE FROM shared_texts WHERE rowid NOT IN (SELECT min(rowid) FROM shared_texts GROUP BY digest);
