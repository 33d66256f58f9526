-- Where this machine keeps a run's files. Never exported, so no imported file can name a folder.
CREATE TABLE research_folders (run_key BIGINT NOT NULL, path VARCHAR NOT NULL, seal VARCHAR NOT NULL);

CREATE TABLE research_analyses (run_key BIGINT NOT NULL, labeller VARCHAR NOT NULL, text VARCHAR NOT NULL);

CREATE VIEW analyses AS
SELECT r.run_id, a.labeller, a.text FROM research_analyses a JOIN stored_runs r ON r.run_key = a.run_key;
