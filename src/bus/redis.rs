//! Redis or Valkey, which carries hints and shares rate limits. It holds nothing that must last, and nobody waits while it is down.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::RwLock;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisError, RedisResult, Script};
use tokio::sync::Notify;

use super::Bus;
use crate::limits;
use crate::protocol::ids::{Digest, random_bytes};

const CONNECT_TIME: Duration = Duration::from_secs(5);

/// A sliding window by Redis's own clock. The arguments are a name for the request, and a count and a length for each limit.
/// It gives the longest wait with the place of its limit, or zeros once it has counted the request.
static TAKE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local time = redis.call('TIME')
         local now, wait, place, memory = time[1] * 1000 + math.floor(time[2] / 1000), 0, 0, 0
         for at = 2, #ARGV, 2 do
             local count, length = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
             local oldest = redis.call('ZRANGE', KEYS[1], -count, -count, 'WITHSCORES')[2]
             if oldest and oldest + length - now > wait then wait, place = oldest + length - now, at / 2 - 1 end
             memory = math.max(memory, length)
         end
         if wait == 0 then
             redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - memory)
             redis.call('ZADD', KEYS[1], now, ARGV[1])
             redis.call('PEXPIRE', KEYS[1], memory)
         end
         return {wait, place}",
    )
});

pub struct Redis {
    client: Client,
    /// Of the channel and of every key, so that several servers can share one Redis.
    prefix: String,
    connection: RwLock<Option<MultiplexedConnection>>,
    failed: Notify,
}

impl Redis {
    /// It connects in [`Self::carry`]. `server` is the same on all nodes of one server.
    pub fn new(url: &str, server: &str) -> RedisResult<Arc<Self>> {
        let prefix = format!(
            "appkiln:{}",
            &Digest::of(format!("appkiln redis 1:{server}")).as_str()[..16]
        );
        Ok(Arc::new(Self {
            client: Client::open(url)?,
            prefix,
            connection: RwLock::default(),
            failed: Notify::new(),
        }))
    }

    pub fn is_up(&self) -> bool {
        self.connection().is_some()
    }

    /// Keeps it connected, and the hints going both ways. Never returns.
    pub async fn carry(&self, bus: &Bus) {
        let listen = async {
            let mut told = false;
            loop {
                let Err(error) = self.listen(bus, &mut told).await;
                self.set_connection(None);
                if !std::mem::replace(&mut told, true) {
                    tracing::warn!(%error, "Redis is down: nodes poll the database, and count rates each for itself");
                }
                tokio::time::sleep(limits::POLL).await;
            }
        };

        let send = |message: String| async move {
            self.ask(async |mut redis| {
                redis::cmd("PUBLISH")
                    .arg(&self.prefix)
                    .arg(message)
                    .exec_async(&mut redis)
                    .await
            })
            .await;
        };

        tokio::join!(listen, bus.keep_sending(send));
    }

    async fn listen(&self, bus: &Bus, told: &mut bool) -> RedisResult<std::convert::Infallible> {
        let (mut commands, mut messages) = within(CONNECT_TIME, self.client.get_async_pubsub())
            .await?
            .split();
        within(CONNECT_TIME, commands.subscribe(&self.prefix)).await?;
        self.set_connection(Some(self.connect().await?));

        if std::mem::take(told) {
            tracing::info!("Redis is back");
        }

        let mut beat = tokio::time::interval(limits::HEARTBEAT);
        loop {
            tokio::select! {
                message = messages.next() => bus.receive(&message.ok_or_else(lost)?.get_payload::<String>()?),
                // A connection can fall silent without closing.
                _ = beat.tick() => within(CONNECT_TIME, commands.ping::<redis::Value>()).await.map(drop)?,
                () = self.failed.notified() => if !self.is_up() { return Err(lost()) },
            }
        }
    }

    pub async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let settings = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIME));
        self.client
            .get_multiplexed_async_connection_with_config(
                &settings.set_response_timeout(Some(limits::REDIS_TIME)),
            )
            .await
    }

    /// Counts a request, unless it must wait: then gives how long, and the place of the limit that says so. While Redis is down, none must.
    pub async fn take(&self, key: &str, limits: &[(u32, Duration)]) -> Option<(Duration, usize)> {
        let mut call = TAKE.key(self.key(key));
        call.arg(&random_bytes::<8>());
        limits
            .iter()
            .for_each(|(count, length)| _ = call.arg(count).arg(length.as_millis() as u64));
        let (wait, place): (u64, usize) = self
            .ask(async |mut redis| call.invoke_async(&mut redis).await)
            .await?;

        (wait > 0).then(|| (Duration::from_millis(wait), place))
    }

    /// Takes back the last request.
    pub async fn forgive(&self, key: &str) {
        self.ask(async |mut redis| {
            redis::cmd("ZPOPMAX")
                .arg(self.key(key))
                .exec_async(&mut redis)
                .await
        })
        .await;
    }

    /// It is hashed, since it may hold an address or a preview's name.
    fn key(&self, key: &str) -> String {
        format!("{}:{}", self.prefix, &Digest::of(key).as_str()[..32])
    }

    /// After one failure nobody is kept waiting for another, until it has been connected anew.
    async fn ask<T, Asked: Future<Output = RedisResult<T>>>(
        &self,
        ask: impl FnOnce(MultiplexedConnection) -> Asked,
    ) -> Option<T> {
        let answer = within(limits::REDIS_TIME, ask(self.connection()?)).await;
        if let Err(error) = &answer {
            tracing::debug!(%error, "a command to Redis failed");
            self.set_connection(None);
            self.failed.notify_one();
        }
        answer.ok()
    }

    fn connection(&self) -> Option<MultiplexedConnection> {
        self.connection.read().clone()
    }

    fn set_connection(&self, connection: Option<MultiplexedConnection>) {
        *self.connection.write() = connection;
    }
}

async fn within<T>(time: Duration, work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    tokio::time::timeout(time, work)
        .await
        .map_err(std::io::Error::from)?
}

fn lost() -> RedisError {
    std::io::Error::other("it closed the connection, or failed a command").into()
}
