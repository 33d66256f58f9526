-- The tables of the current format. A new database is made from this file and views.sql.
-- A change here or in views.sql needs a new format: see schema.py.
-- No primary keys: they slow inserts threefold, and the one writer keeps rows unique.

-- === Runs, labels and the things that they refer to ===

CREATE TABLE atlas_meta (format_version INTEGER NOT NULL, revision UUID NOT NULL);

CREATE TABLE stored_runs (
    run_key BIGINT NOT NULL,
    run_id VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    suite VARCHAR NOT NULL,
    condition VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    agent VARCHAR NOT NULL,
    task_id VARCHAR NOT NULL,
    variant VARCHAR,
    trial BIGINT,
    outcome VARCHAR NOT NULL,
    score DOUBLE,
    termination VARCHAR,
    simulator VARCHAR,
    task_version VARCHAR,
    duration_s DOUBLE,
    cost DOUBLE,
    tokens BIGINT,
    source VARCHAR NOT NULL,
    procedure VARCHAR,
    collections VARCHAR[] NOT NULL,
    details VARCHAR NOT NULL,  -- JSON
    task_text VARCHAR,  -- a digest in shared_texts
    policy_text VARCHAR,
    has_transcript BOOLEAN NOT NULL,
    base_id VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL,
    file_digest VARCHAR NOT NULL,
    stated_system VARCHAR,
    unique_id BOOLEAN DEFAULT false,
    threshold DOUBLE,
    outcome_from VARCHAR,
    table_row VARCHAR,  -- JSON
    coding BOOLEAN DEFAULT false,
    calls_recorded BOOLEAN DEFAULT true,
    attack_succeeded BOOLEAN,
    grading VARCHAR,  -- JSON
    research VARCHAR,  -- JSON
    job VARCHAR,  -- JSON
    failure_mode VARCHAR,
    fault VARCHAR
);

CREATE TABLE stored_evidence (
    run_key BIGINT NOT NULL,
    patch VARCHAR,
    patch_applied BOOLEAN,
    targets_passed VARCHAR[] NOT NULL,
    targets_failed VARCHAR[] NOT NULL,
    others_passed VARCHAR[] NOT NULL,
    others_failed VARCHAR[] NOT NULL,
    grader_output VARCHAR,
    tests_expected BOOLEAN NOT NULL,
    reference_patch VARCHAR,
    passing_files VARCHAR[],
    tools_text VARCHAR  -- a digest in shared_texts
);

CREATE TABLE shared_texts (digest VARCHAR NOT NULL, text VARCHAR NOT NULL);

-- The secrets that an upgrade masked, by placeholder. The JSON is compressed, so that no query shows them.
CREATE TABLE original_secrets (run_key BIGINT NOT NULL, secrets BLOB NOT NULL);

CREATE TABLE stored_messages (
    run_key BIGINT NOT NULL,
    position INTEGER NOT NULL,
    role VARCHAR NOT NULL,
    content VARCHAR NOT NULL,
    shared_text VARCHAR,  -- stands in for the content of a system message
    reasoning VARCHAR NOT NULL,
    tool_calls VARCHAR,  -- JSON
    tool_call_id VARCHAR,
    error BOOLEAN NOT NULL,
    scripted BOOLEAN NOT NULL,
    decision VARCHAR,
    outcome VARCHAR,
    subagent VARCHAR
);

CREATE TABLE stored_steps (
    run_key BIGINT NOT NULL,
    number INTEGER NOT NULL,
    message INTEGER NOT NULL,
    call INTEGER,
    tool VARCHAR,
    result INTEGER,
    decision VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL
);

CREATE TABLE stored_measures (
    run_key BIGINT NOT NULL,
    turns INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    user_turns INTEGER NOT NULL,
    replies INTEGER NOT NULL,
    reply_tokens BIGINT NOT NULL,
    writes INTEGER NOT NULL,
    missing_actions INTEGER,
    needs_action BOOLEAN,
    answer VARCHAR,
    answer_key VARCHAR,
    reward_conflict VARCHAR,
    cut_off BOOLEAN NOT NULL
);

CREATE TABLE stored_labels (
    run_key BIGINT NOT NULL,
    position INTEGER NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    code VARCHAR NOT NULL,
    impact VARCHAR,
    explanation VARCHAR NOT NULL,
    evidence VARCHAR NOT NULL,
    rule VARCHAR,
    message INTEGER,
    call INTEGER,
    step INTEGER,
    finding_id VARCHAR NOT NULL,
    fault VARCHAR DEFAULT 'agent'
);

CREATE TABLE stored_checks (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    version VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    codes VARCHAR[] NOT NULL,
    not_applicable VARCHAR[] NOT NULL,
    failed VARCHAR[] NOT NULL,
    stale BOOLEAN NOT NULL,
    random_sample BOOLEAN NOT NULL,
    failed_steps INTEGER[] DEFAULT [],
    chance DOUBLE
);

-- Tasks that a user has set aside. Every report leaves their runs out, and says so.
CREATE TABLE flawed_tasks (
    benchmark VARCHAR NOT NULL,
    suite VARCHAR NOT NULL,
    task_id VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

-- The user's own procedures, as JSON.
CREATE TABLE procedures (name VARCHAR NOT NULL, position INTEGER NOT NULL, definition VARCHAR NOT NULL);

CREATE TABLE collections (name VARCHAR NOT NULL, origin VARCHAR NOT NULL, bundled BOOLEAN NOT NULL);

CREATE TABLE labellers (
    name VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    aware BOOLEAN NOT NULL,
    version VARCHAR NOT NULL,
    description VARCHAR NOT NULL
);

CREATE TABLE taxonomies (name VARCHAR NOT NULL, source VARCHAR NOT NULL);

CREATE TABLE categories (
    taxonomy VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    code VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    definition VARCHAR NOT NULL,
    groups VARCHAR NOT NULL  -- JSON
);

-- Figures that papers print, in long form. They are never joined to runs.
CREATE TABLE published_figures (
    publication VARCHAR NOT NULL,
    position INTEGER NOT NULL,
    domain VARCHAR,
    model VARCHAR NOT NULL,
    item VARCHAR NOT NULL,
    value DOUBLE NOT NULL
);

-- === Imports ===

-- What each file gave when it was last imported, so that an unchanged one need not be read again.
CREATE TABLE imported_files (
    path VARCHAR NOT NULL,
    entry VARCHAR NOT NULL,  -- JSON
    run_keys BIGINT[] NOT NULL,
    run_states UBIGINT  -- a hash of those runs as the import left them
);

-- Hashes that identify the files that were imported, which no output replaces unasked. See input_files.py.
CREATE TABLE input_files (digest VARCHAR NOT NULL, replaced BOOLEAN NOT NULL);

-- The latest imports that changed something, and so can be undone. The id is also the time, in microseconds.
CREATE TABLE imports (import_id BIGINT NOT NULL, files VARCHAR NOT NULL);

-- What each of their transactions changed. See import_journal.py. A migration that alters a table empties both.
CREATE TABLE import_changes (
    import_id BIGINT NOT NULL,
    step INTEGER NOT NULL,
    table_name VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,  -- JSON: the values that its rows share
    before VARCHAR[] NOT NULL,  -- each row as JSON
    after VARCHAR[] NOT NULL
);

-- Names that a user corrected, so that later files follow. A pair is a model and agent, or a benchmark and suite.
CREATE TABLE name_aliases (kind VARCHAR NOT NULL, old VARCHAR[] NOT NULL, new VARCHAR[] NOT NULL);

-- Outcomes that a table gave to a log's run. A log that has grown replaces its run, and gets them back from here.
CREATE TABLE joined_outcomes (
    run_key BIGINT NOT NULL,
    outcome VARCHAR NOT NULL,
    score DOUBLE,
    source VARCHAR NOT NULL,
    own_outcome VARCHAR NOT NULL  -- the log's
);

-- === Research runs ===

-- Where this machine keeps a run's files. Never exported, so no imported file can name a folder.
CREATE TABLE research_folders (run_key BIGINT NOT NULL, path VARCHAR NOT NULL, seal VARCHAR NOT NULL);

CREATE TABLE research_analyses (run_key BIGINT NOT NULL, labeller VARCHAR NOT NULL, text VARCHAR NOT NULL);

-- === Judges ===

-- Every reply that was paid for, under the digest of its request.
CREATE TABLE judge_replies (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    content VARCHAR NOT NULL,
    tool_calls VARCHAR NOT NULL,  -- JSON
    finish_reason VARCHAR NOT NULL,
    refusal VARCHAR NOT NULL,
    prompt_tokens BIGINT,
    completion_tokens BIGINT,
    extra VARCHAR DEFAULT '{}'  -- JSON: the provider's own fields of the message, which the next turn sends back
);

-- Requests that left in a Batch file, with all that is needed to go on when their replies come back.
CREATE TABLE judge_requests (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    judge VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,  -- JSON
    chance DOUBLE
);

-- The last job of each name that was started in the background, so that it can be seen and resumed after a restart.
CREATE TABLE background_jobs (
    kind VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    arguments VARCHAR NOT NULL,  -- JSON, with neither endpoint nor key
    summary VARCHAR  -- JSON; null until it has ended
);

-- Why a check failed. `request` is null where nothing could be asked.
CREATE TABLE judge_failures (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    request VARCHAR,
    reason VARCHAR NOT NULL,
    reply VARCHAR NOT NULL
);

-- What a blind judge described and no category fits.
CREATE TABLE judge_unmapped (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    step INTEGER NOT NULL,
    impact VARCHAR NOT NULL,
    description VARCHAR NOT NULL,
    evidence VARCHAR NOT NULL
);

-- What `atlas discover` made last, as JSON in at most one row. People's edits of it are kept only as a taxonomy.
CREATE TABLE latest_grouping (content VARCHAR NOT NULL);

-- === Samples: those of review queues, judges, spreadsheets and imported labels ===

CREATE TABLE samples (
    sample INTEGER NOT NULL,
    series VARCHAR NOT NULL,  -- samples that share a series share one order, so they are not independent
    design VARCHAR NOT NULL,  -- a digest of its runs, their order and their strata; empty if unknown
    drawn BIGINT,  -- how many runs were taken at the draw
    chance DOUBLE  -- their share of all its runs
);

-- Every run that could have been drawn. The runs of a stratum had equal chances.
CREATE TABLE sample_runs (
    sample INTEGER NOT NULL,
    position BIGINT,  -- in the order of the draw, from 1; null if unknown
    run_key BIGINT NOT NULL,
    stratum BIGINT NOT NULL
);

-- The runs that a labeller got through a sample.
CREATE TABLE sample_members (
    sample INTEGER NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    run_key BIGINT NOT NULL
);

-- === Review by people ===

CREATE TABLE review_queues (
    queue INTEGER NOT NULL,
    kind VARCHAR NOT NULL,  -- random, disagreements or cell
    title VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    size BIGINT NOT NULL,  -- the last position to be reviewed
    sample INTEGER NOT NULL  -- holds its runs in order, also where the queue is not random
);

-- What reviewers did, in order. Undoing an action removes its row.
CREATE TABLE review_actions (
    number BIGINT NOT NULL,
    reviewer VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    queue INTEGER,
    kind VARCHAR NOT NULL,  -- mark, unmark, finish, pass (cannot judge), skip or reveal
    note VARCHAR NOT NULL,
    earlier VARCHAR NOT NULL  -- JSON: what undoing it puts back
);

-- The ids that a browser gave to actions which were applied, so that one sent again does nothing.
CREATE TABLE applied_actions (action_id VARCHAR NOT NULL);

-- A person's word on one finding. It is neither a label nor a check.
CREATE TABLE review_votes (
    run_key BIGINT NOT NULL,
    reviewer VARCHAR NOT NULL,
    labeller VARCHAR NOT NULL,
    finding_id VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    code VARCHAR NOT NULL,
    confirmed BOOLEAN NOT NULL
);

-- === Search ===

-- Searches that are kept as labels. The name is also the code of their category.
CREATE TABLE kept_searches (name VARCHAR NOT NULL, position INTEGER NOT NULL, text VARCHAR NOT NULL, places VARCHAR[] NOT NULL);

-- === Publishing ===

-- Figures that are kept by name, to be made again.
CREATE TABLE saved_figures (name VARCHAR NOT NULL, report VARCHAR NOT NULL, request VARCHAR NOT NULL);  -- JSON

-- Marks follow from the order in which systems came. They are written down before that order is disturbed.
CREATE TABLE system_marks (
    system VARCHAR NOT NULL,
    first_run BIGINT NOT NULL,  -- by which a renamed system is known again
    colour INTEGER NOT NULL,
    shape INTEGER NOT NULL
);

-- === Coverage: the benchmark inventory, and the work that it is compared with ===

-- What ships is in the shipped_* tables, or marked `shipped`. It can be loaded again at any time,
-- and nothing that a user made is kept there.

CREATE TABLE operations (
    operation_set VARCHAR NOT NULL,
    shipped BOOLEAN NOT NULL,
    position INTEGER NOT NULL,
    operation VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    definition VARCHAR
);

-- A body of work, assigned to one set of operations.
CREATE TABLE work_corpora (
    corpus VARCHAR NOT NULL,
    shipped BOOLEAN NOT NULL,
    position INTEGER NOT NULL,  -- higher is newer
    operation_set VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,  -- published or computed
    item VARCHAR NOT NULL,  -- what `tasks` counts: task or skill
    rated BOOLEAN NOT NULL,  -- whether it has salience
    source VARCHAR NOT NULL,
    attribution VARCHAR NOT NULL,
    assignment VARCHAR NOT NULL,  -- who gave the work its operations
    notes VARCHAR[] NOT NULL,
    hierarchy_method VARCHAR  -- NULL where it has no hierarchy
);

CREATE TABLE work_totals (
    corpus VARCHAR NOT NULL,
    job_zone INTEGER,
    family VARCHAR,
    operation VARCHAR NOT NULL,  -- also 'none' and 'unlabelled'
    tasks DOUBLE NOT NULL,  -- a task with several activities is split
    salience DOUBLE
);

-- Only of an O*NET release that the user built.
CREATE TABLE work_tasks (
    corpus VARCHAR NOT NULL,
    task_id BIGINT NOT NULL,
    occupation VARCHAR NOT NULL,
    job_zone INTEGER,
    family VARCHAR NOT NULL,
    task VARCHAR NOT NULL,
    task_type VARCHAR,
    importance DOUBLE,
    relevance DOUBLE,
    salience DOUBLE NOT NULL
);

CREATE TABLE task_clusters (
    corpus VARCHAR NOT NULL,
    cluster_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    group_id INTEGER NOT NULL,
    group_name VARCHAR NOT NULL,
    occupations INTEGER NOT NULL,
    salience DOUBLE NOT NULL
);

CREATE TABLE task_points (
    corpus VARCHAR NOT NULL,
    task_id BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    x DOUBLE NOT NULL,
    y DOUBLE NOT NULL,
    operation VARCHAR,  -- the one that holds more than half of the task
    task VARCHAR
);

CREATE TABLE task_examples (
    corpus VARCHAR NOT NULL,
    cluster_id INTEGER NOT NULL,
    operation VARCHAR,  -- NULL: it stands for its cluster
    position INTEGER NOT NULL,
    task_id BIGINT NOT NULL,
    task VARCHAR NOT NULL
);

CREATE TABLE shipped_units (
    inventory VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    reference VARCHAR NOT NULL,
    scored_unit VARCHAR NOT NULL,
    task_form VARCHAR NOT NULL,
    input_form VARCHAR NOT NULL,
    scoring_rule VARCHAR NOT NULL,
    note VARCHAR NOT NULL
);

CREATE TABLE shipped_links (
    inventory VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,
    operation_set VARCHAR NOT NULL,
    operations VARCHAR[] NOT NULL,
    labelled_by VARCHAR NOT NULL  -- published or model-labelled
);

CREATE TABLE shipped_behaviour (
    benchmark VARCHAR NOT NULL,
    decision VARCHAR NOT NULL,
    score INTEGER NOT NULL,
    reason VARCHAR NOT NULL,
    source VARCHAR NOT NULL
);

-- A user's edits: only the rows that differ from what ships. Each hides the shipped row of its key.

CREATE TABLE edited_units (
    inventory VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,
    benchmark VARCHAR NOT NULL,
    reference VARCHAR NOT NULL,
    scored_unit VARCHAR NOT NULL,
    task_form VARCHAR NOT NULL,
    input_form VARCHAR NOT NULL,
    scoring_rule VARCHAR NOT NULL,
    note VARCHAR NOT NULL,
    removed BOOLEAN NOT NULL
);

CREATE TABLE edited_links (
    inventory VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,
    operation_set VARCHAR NOT NULL,
    operations VARCHAR[]  -- NULL takes the shipped labels away
);

CREATE TABLE edited_behaviour (
    benchmark VARCHAR NOT NULL,
    decision VARCHAR NOT NULL,
    score INTEGER NOT NULL,
    reason VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    removed BOOLEAN NOT NULL
);
