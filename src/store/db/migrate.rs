//! Brings a database's schema up to date with the files in `migrations/`.

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, SqlSafeStr};

use super::Dialect;
use crate::store::{Store, StoreError};

/// One step of the schema. It is applied in a single transaction, so a crash leaves none of it.
struct MigrationFile {
    name: &'static str,
    /// Runs before `sql`, and only on SQLite.
    sqlite_prelude: &'static str,
    sql: &'static str,
}

macro_rules! migration {
    ($name:literal) => {
        MigrationFile {
            name: $name,
            sqlite_prelude: "",
            sql: include_str!(concat!("../../../migrations/", $name, ".sql")),
        }
    };
}

/// Every migration, in order. Never edit a released one: the store refuses to open a database if a
/// checksum has changed.
const MIGRATIONS: &[MigrationFile] = &[
    migration!("0001_runs"),
    migration!("0002_web"),
    migration!("0003_agent"),
    migration!("0004_team"),
    migration!("0005_channels"),
    migration!("0006_mirrors"),
    migration!("0007_money"),
    migration!("0008_sites"),
    migration!("0009_data"),
    migration!("0010_operations"),
    migration!("0011_webhooks"),
    migration!("0012_packs"),
    migration!("0013_access"),
    migration!("0014_syncs"),
    migration!("0015_models"),
    MigrationFile {
        sqlite_prelude: include_str!("../../../migrations/0016_unpack.sqlite.sql"),
        ..migration!("0016_unpack")
    },
    migration!("0017_refresh"),
    migration!("0018_prices"),
    migration!("0019_people"),
    migration!("0020_app_data"),
];

impl Store {
    /// Checks that the database answers, and that no newer release has migrated it further.
    pub async fn check(&self) -> Result<(), StoreError> {
        let version: i64 = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations")
            .fetch_one(&self.readers)
            .await?;

        if version > MIGRATIONS.len() as i64 {
            return Err(StoreError::Newer);
        }
        Ok(())
    }

    pub(super) async fn migrate(&self) -> Result<(), StoreError> {
        match migrator(self.dialect, MIGRATIONS.len())
            .run(&self.writer)
            .await
        {
            Ok(()) => self.index_older_documents().await,
            Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer),
            Err(error) => Err(StoreError::Migration(error)),
        }
    }
}

/// Returns a migrator that stops at the schema `last_version`.
pub fn migrator(dialect: Dialect, last_version: usize) -> Migrator {
    let mut migrations = Vec::new();
    for (version, file) in (1..).zip(&MIGRATIONS[..last_version]) {
        let sql = match dialect {
            Dialect::Sqlite => [file.sqlite_prelude, file.sql].concat(),
            Dialect::Postgres => file.sql.to_owned(),
        };
        let sql = AssertSqlSafe(sql).into_sql_str();
        let migration =
            Migration::new(version, file.name.into(), MigrationType::Simple, sql, false);
        migrations.push(migration);
    }

    Migrator::with_migrations(migrations)
}
