-- Names that a user corrected, so that later files follow. A pair is a model and agent, or a benchmark and suite.
CREATE TABLE name_aliases (kind VARCHAR NOT NULL, old VARCHAR[] NOT NULL, new VARCHAR[] NOT NULL);
