-- Runs unchanged on SQLite and PostgreSQL. A `record` is a JSON object that holds the whole row;
-- the columns beside it are what queries search and sort by.

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    user_name TEXT NOT NULL,
    record TEXT NOT NULL
);

CREATE TABLE receipts (
    user_name TEXT NOT NULL,
    id TEXT NOT NULL,
    request_hash TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    result TEXT NOT NULL,
    PRIMARY KEY (user_name, id)
);

CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
);

CREATE TABLE configs (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    hash TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (agent, hash)
);

-- `number` counts up within the agent, so it is above that of every ancestor. A parent of 0 is none.
-- `ancestors` counts the version itself and all that it descends from.
CREATE TABLE versions (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    number BIGINT NOT NULL,
    id TEXT NOT NULL,
    first_parent BIGINT NOT NULL,
    second_parent BIGINT NOT NULL,
    ancestors BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, number),
    UNIQUE (agent, id)
);

CREATE TABLE branches (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    name TEXT NOT NULL,
    tip BIGINT NOT NULL,
    archived BIGINT NOT NULL,
    approvals BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, name)
);

-- Each configuration that has been a branch's tip, which is what a writer may restore.
CREATE TABLE held (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    branch TEXT NOT NULL,
    config_hash TEXT NOT NULL,
    version_id TEXT NOT NULL,
    PRIMARY KEY (agent, branch, config_hash)
);

CREATE TABLE drafts (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    user_name TEXT NOT NULL,
    branch TEXT NOT NULL,
    record TEXT NOT NULL,
    config TEXT NOT NULL,
    PRIMARY KEY (agent, user_name, branch)
);

-- `branch` is empty for an event that concerns them all.
CREATE TABLE events (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    number BIGINT NOT NULL,
    branch TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, number)
);

-- `slots` is a JSON list of 100 branch names, which caller keys hash into.
CREATE TABLE deployments (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    slots TEXT NOT NULL,
    PRIMARY KEY (agent, number)
);

CREATE TABLE proposals (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    number BIGINT NOT NULL,
    state TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, number)
);

CREATE TABLE revisions (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    proposal BIGINT NOT NULL,
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, proposal, number)
);

-- `event` is the number of the review's event in the timeline.
CREATE TABLE reviews (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    proposal BIGINT NOT NULL,
    event BIGINT NOT NULL,
    record TEXT NOT NULL,
    result_hash TEXT NOT NULL,
    PRIMARY KEY (agent, proposal, event)
);

CREATE INDEX reviews_by_result ON reviews (agent, result_hash);

CREATE TABLE comments (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    proposal BIGINT NOT NULL,
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (agent, proposal, number)
);
