-- What each file gave when it was last imported, so that an unchanged one need not be read again.
CREATE TABLE imported_files (
    path VARCHAR NOT NULL,
    entry VARCHAR NOT NULL,  -- JSON
    run_keys BIGINT[] NOT NULL,
    run_states UBIGINT  -- a hash of those runs as the import left them
);
