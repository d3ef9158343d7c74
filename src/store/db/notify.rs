//! PostgreSQL's NOTIFY, which carries wake-up hints between nodes.

use sqlx::postgres::PgListener;

use crate::store::{Store, StoreError};

const TOPIC: &str = "appkiln";

pub struct Notices(PgListener);

impl Store {
    /// Of under 8,000 bytes.
    pub async fn notify(&self, text: &str) -> Result<(), StoreError> {
        let query = sqlx::query("SELECT CAST(pg_notify($1, $2) AS TEXT)");
        self.in_time(query.bind(TOPIC).bind(text).execute(&self.readers))
            .await?;
        Ok(())
    }
}

impl Notices {
    pub async fn listen(url: &str) -> Result<Self, StoreError> {
        let mut listener = PgListener::connect(url).await?;
        listener.listen(TOPIC).await?;
        Ok(Self(listener))
    }

    pub async fn next(&mut self) -> Result<String, StoreError> {
        Ok(self.0.recv().await?.payload().to_owned())
    }
}
