//! Running a server: health, storage, backups and upgrades.

mod backup;
mod cluster;
mod collecting;
mod health;
mod make_release;
mod releases;
mod retention;
mod storage;
mod webhooks;
