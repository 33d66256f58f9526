-- Every reply that was paid for, under the digest of its request.
CREATE TABLE judge_replies (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    content VARCHAR NOT NULL,
    tool_calls VARCHAR NOT NULL,  -- JSON
    finish_reason VARCHAR NOT NULL,
    refusal VARCHAR NOT NULL,
    prompt_tokens BIGINT,
    completion_tokens BIGINT
);

-- Requests that left in a Batch file, with all that is needed to go on when their replies come back.
CREATE TABLE judge_requests (
    request VARCHAR NOT NULL,
    run_key BIGINT NOT NULL,
    judge VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,  -- JSON
    chance DOUBLE
);

-- Every run that a judge's random draws could have reached. The runs of a stratum had equal chances.
CREATE TABLE judge_frames (
    run_key BIGINT NOT NULL,
    labeller VARCHAR NOT NULL,
    taxonomy VARCHAR NOT NULL,
    stratum BIGINT NOT NULL
);

-- The checks of random samples that gave an answer.
CREATE VIEW sampled_checks AS
FROM stored_checks WHERE random_sample AND NOT stale AND len(failed) < len(codes);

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

-- A run with unanswered steps cannot be called clean, so as a whole its check has failed.
CREATE OR REPLACE VIEW checked_codes AS
SELECT run_key, labeller, version, random_sample, taxonomy, code,
       CASE WHEN stale THEN 'stale' WHEN list_contains(failed, code) OR len(failed_steps) > 0 THEN 'failed'
            WHEN list_contains(not_applicable, code) THEN 'not_applicable' ELSE 'checked' END AS status
FROM (SELECT *, unnest(codes) AS code FROM stored_checks);
