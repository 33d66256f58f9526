-- Figures that are kept by name, to be made again.
CREATE TABLE saved_figures (name VARCHAR NOT NULL, report VARCHAR NOT NULL, request VARCHAR NOT NULL);  -- JSON

-- Marks follow from the order in which systems came. They are written down before that order is disturbed.
CREATE TABLE system_marks (
    system VARCHAR NOT NULL,
    first_run BIGINT NOT NULL,  -- by which a renamed system is known again
    colour INTEGER NOT NULL,
    shape INTEGER NOT NULL
);
