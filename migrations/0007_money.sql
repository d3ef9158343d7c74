-- Money is in millionths of a US dollar. The table `calls` is no longer written: the store moves its rows here as it opens.

-- `balance` is the sum of the user's `ledger.amount`.
ALTER TABLE users ADD COLUMN balance BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN monthly_budget BIGINT;

-- `spent` is the sum of the channel's `ledger.cost`.
ALTER TABLE channels ADD COLUMN budget BIGINT;
ALTER TABLE channels ADD COLUMN spent BIGINT NOT NULL DEFAULT 0;

-- A row lives from before a call until its settlement. `payer` is `credits`, `server` or `own_key`. With no `expires_at`, it is the
-- run's worker's, and lasts as long as that has the run.
CREATE TABLE holds (
    id TEXT PRIMARY KEY,
    channel_id TEXT NOT NULL REFERENCES channels (id) ON DELETE CASCADE,
    user_id TEXT,
    payer TEXT NOT NULL,
    step TEXT,
    amount BIGINT NOT NULL,
    estimate TEXT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX holds_by_channel ON holds (channel_id);
CREATE INDEX holds_by_user ON holds (user_id);

-- Only ever added to, and it outlives deleted runs. `kind` is `grant`, `call` or `correction`, whose figures are differences.
-- `cost` is what the call cost, or null if no price is known; `amount` is what it did to the user's balance.
CREATE TABLE ledger (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    kind TEXT NOT NULL,
    user_id TEXT,
    amount BIGINT NOT NULL,
    call_id TEXT,
    channel_id TEXT,
    payer TEXT,
    step TEXT,
    model TEXT,
    purpose TEXT,
    input BIGINT NOT NULL DEFAULT 0,
    output BIGINT NOT NULL DEFAULT 0,
    cache_read BIGINT NOT NULL DEFAULT 0,
    cache_write BIGINT NOT NULL DEFAULT 0,
    cost BIGINT,
    estimated BIGINT NOT NULL DEFAULT 0,
    granted_by TEXT,
    note TEXT,
    idempotency_key TEXT,
    request_hash TEXT
);
CREATE UNIQUE INDEX ledger_by_call ON ledger (call_id, kind) WHERE call_id IS NOT NULL;
CREATE UNIQUE INDEX ledger_by_key ON ledger (granted_by, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ledger_by_user ON ledger (user_id, at);
CREATE INDEX ledger_by_channel ON ledger (channel_id);
CREATE INDEX ledger_by_time ON ledger (at);

-- The outside agent that builds it, by its name in the settings.
ALTER TABLE projects ADD COLUMN builder TEXT;
