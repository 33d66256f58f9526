-- Searches that are kept as labels. The name is also the code of their category.
CREATE TABLE kept_searches (name VARCHAR NOT NULL, position INTEGER NOT NULL, text VARCHAR NOT NULL, places VARCHAR[] NOT NULL);
