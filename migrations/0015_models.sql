-- The models that were made the default. Of those that still exist, the one with the highest priority is it.
-- `user_id` is empty for the server's models, and names the owner for a member's own.
CREATE TABLE default_models (
    user_id TEXT NOT NULL,
    model TEXT NOT NULL,
    priority BIGINT NOT NULL,
    PRIMARY KEY (user_id, model)
);

-- Until now, saving a model made it the default. Every model gets a row, because the settings file may hide the newest.
INSERT INTO default_models (user_id, model, priority) SELECT '', id, saved_at FROM models;
INSERT INTO default_models (user_id, model, priority) SELECT user_id, model, saved_at FROM user_keys WHERE settings IS NOT NULL;

-- The latest failure of each kind, for each model and key. `key_owner` is a user's id, or empty for the server's key.
CREATE TABLE model_failures (
    model TEXT NOT NULL,
    key_owner TEXT NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL,
    failed_at BIGINT NOT NULL,
    PRIMARY KEY (model, key_owner, reason)
);
