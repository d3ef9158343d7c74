-- A git token that expires, with the refresh token that renews it.
ALTER TABLE git_credentials ADD COLUMN sealed_refresh_token TEXT;
ALTER TABLE git_credentials ADD COLUMN expires_at BIGINT;
-- A refresh token works once, so whoever uses it holds a lock until this time.
ALTER TABLE git_credentials ADD COLUMN locked_until BIGINT NOT NULL DEFAULT 0;
