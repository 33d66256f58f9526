-- Outcomes that a table gave to a log's run. A log that has grown replaces its run, and gets them back from here.
CREATE TABLE joined_outcomes (
    run_key BIGINT NOT NULL,
    outcome VARCHAR NOT NULL,
    score DOUBLE,
    source VARCHAR NOT NULL,
    own_outcome VARCHAR NOT NULL  -- the log's
);
