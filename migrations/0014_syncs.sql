-- A project remembers each branch of each repository that it was connected to, also after it is disconnected.
-- `commit_id` is the branch's commit at the last push or pull, and `tree` the manifest of its files.
-- `pushed_version` is the version that was last pushed to it, and `head_at_push` the project's newest version then.
CREATE TABLE branch_syncs (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    url TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    tree TEXT NOT NULL,
    synced_at BIGINT NOT NULL,
    pushed_version BIGINT,
    head_at_push BIGINT,
    PRIMARY KEY (project_id, url, branch)
);

INSERT INTO branch_syncs (project_id, url, branch, commit_id, tree, synced_at)
SELECT syncs.project_id, remotes.url, syncs.branch, syncs.commit_id, syncs.tree, syncs.synced_at
FROM syncs JOIN remotes ON remotes.project_id = syncs.project_id;

DROP TABLE syncs;
ALTER TABLE branch_syncs RENAME TO syncs;
