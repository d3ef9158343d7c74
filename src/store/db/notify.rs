//! PostgreSQL's `NOTIFY`, which carries wake-up hints between nodes.

use sqlx::postgres::PgListener;

use crate::store::{Store, StoreError};

const TOPIC: &str = "appkiln";

/// A connection that receives what any node sends with [`Store::notify`].
pub struct NotificationListener(PgListener);

impl Store {
    /// Sends `text` to every listening node. It must be shorter than 8,000 bytes.
    pub async fn notify(&self, text: &str) -> Result<(), StoreError> {
        let query = sqlx::query("SELECT CAST(pg_notify($1, $2) AS TEXT)")
            .bind(TOPIC)
            .bind(text);
        self.with_timeout(query.execute(&self.readers)).await?;
        Ok(())
    }
}

impl NotificationListener {
    /// Connects to the database at `url`, and starts to listen.
    pub async fn listen(url: &str) -> Result<Self, StoreError> {
        let mut listener = PgListener::connect(url).await?;
        listener.listen(TOPIC).await?;
        Ok(Self(listener))
    }

    /// Waits for the next notification, and returns its text.
    pub async fn next(&mut self) -> Result<String, StoreError> {
        Ok(self.0.recv().await?.payload().to_owned())
    }
}
