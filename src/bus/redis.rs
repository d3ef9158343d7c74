//! Redis or Valkey, which carries hints and shares rate limits between nodes. It holds nothing that
//! must last, and nobody waits for it while it is down.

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

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Counts a request in a sliding window, by Redis's own clock.
///
/// The arguments are a unique name for the request, and then a count and a window length for each
/// limit. It returns the longest wait and the index of that limit, or zeros if it counted the
/// request.
static RATE_LIMIT_SCRIPT: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local time = redis.call('TIME')
         local now = time[1] * 1000 + math.floor(time[2] / 1000)
         local wait, limit_index, longest_window = 0, 0, 0
         for arg = 2, #ARGV, 2 do
             local count, window = tonumber(ARGV[arg]), tonumber(ARGV[arg + 1])
             local oldest = redis.call('ZRANGE', KEYS[1], -count, -count, 'WITHSCORES')[2]
             if oldest and oldest + window - now > wait then
                 wait = oldest + window - now
                 limit_index = arg / 2 - 1
             end
             longest_window = math.max(longest_window, window)
         end
         if wait == 0 then
             redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - longest_window)
             redis.call('ZADD', KEYS[1], now, ARGV[1])
             redis.call('PEXPIRE', KEYS[1], longest_window)
         end
         return {wait, limit_index}",
    )
});

/// A Redis client that reconnects by itself.
pub struct Redis {
    client: Client,
    /// The name of the pub/sub channel and the prefix of every key, so that several servers can
    /// share one Redis.
    prefix: String,
    /// The connection for commands, or `None` while Redis is down.
    connection: RwLock<Option<MultiplexedConnection>>,
    /// Wakes the listener when a command has failed, so that it reconnects.
    failed: Notify,
}

impl Redis {
    /// Creates a client, which does not connect until it is run. `server` must be the same on all
    /// nodes of one server.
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

    /// Stays connected, and carries hints both ways. Never returns.
    pub async fn run(&self, bus: &Bus) {
        let listen = async {
            let mut outage_logged = false;
            loop {
                let Err(error) = self.listen(bus, &mut outage_logged).await;
                self.set_connection(None);
                if !outage_logged {
                    outage_logged = true;
                    tracing::warn!(
                        %error,
                        "Redis is down: nodes poll the database, and count rates each for itself"
                    );
                }
                tokio::time::sleep(limits::POLL_INTERVAL).await;
            }
        };

        let send = |message: String| async move {
            self.run_command(async |mut redis| {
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

    /// Connects, and passes incoming hints to `bus` until the connection fails.
    async fn listen(
        &self,
        bus: &Bus,
        outage_logged: &mut bool,
    ) -> RedisResult<std::convert::Infallible> {
        let (mut commands, mut messages) =
            with_timeout(CONNECT_TIMEOUT, self.client.get_async_pubsub())
                .await?
                .split();
        with_timeout(CONNECT_TIMEOUT, commands.subscribe(&self.prefix)).await?;
        self.set_connection(Some(self.connect().await?));

        if std::mem::take(outage_logged) {
            tracing::info!("Redis is back");
        }

        let mut heartbeat = tokio::time::interval(limits::HEARTBEAT_INTERVAL);
        loop {
            tokio::select! {
                message = messages.next() => {
                    let message = message.ok_or_else(connection_lost)?;
                    bus.receive(&message.get_payload::<String>()?);
                }
                // A connection can fall silent without closing.
                _ = heartbeat.tick() => {
                    with_timeout(CONNECT_TIMEOUT, commands.ping::<redis::Value>()).await?;
                }
                () = self.failed.notified() => {
                    if !self.is_up() {
                        return Err(connection_lost());
                    }
                }
            }
        }
    }

    /// Opens a new connection for commands.
    pub async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let settings = AsyncConnectionConfig::new().set_connection_timeout(Some(CONNECT_TIMEOUT));
        self.client
            .get_multiplexed_async_connection_with_config(
                &settings.set_response_timeout(Some(limits::REDIS_TIMEOUT)),
            )
            .await
    }

    /// Counts a request against `limits`, each a count and a window. If one is exceeded, the
    /// request is not counted, and this returns how long to wait and the index of that limit. While
    /// Redis is down, no request has to wait.
    pub async fn count_request(
        &self,
        key: &str,
        limits: &[(u32, Duration)],
    ) -> Option<(Duration, usize)> {
        let mut call = RATE_LIMIT_SCRIPT.key(self.key(key));
        call.arg(&random_bytes::<8>());
        for (count, window) in limits {
            call.arg(count).arg(window.as_millis() as u64);
        }

        let (wait_millis, limit_index): (u64, usize) = self
            .run_command(async |mut redis| call.invoke_async(&mut redis).await)
            .await?;
        (wait_millis > 0).then(|| (Duration::from_millis(wait_millis), limit_index))
    }

    /// Takes back the last request that was counted under `key`.
    pub async fn refund_request(&self, key: &str) {
        self.run_command(async |mut redis| {
            redis::cmd("ZPOPMAX")
                .arg(self.key(key))
                .exec_async(&mut redis)
                .await
        })
        .await;
    }

    /// Returns the Redis key for `key`. It is hashed, because it may hold an IP address or a
    /// preview's name.
    fn key(&self, key: &str) -> String {
        format!("{}:{}", self.prefix, &Digest::of(key).as_str()[..32])
    }

    /// Runs a command, or returns `None` if Redis is down. One failure marks it as down, so that
    /// nobody waits for another timeout before it has reconnected.
    async fn run_command<T, Response: Future<Output = RedisResult<T>>>(
        &self,
        command: impl FnOnce(MultiplexedConnection) -> Response,
    ) -> Option<T> {
        let result = with_timeout(limits::REDIS_TIMEOUT, command(self.connection()?)).await;
        if let Err(error) = &result {
            tracing::debug!(%error, "a command to Redis failed");
            self.set_connection(None);
            self.failed.notify_one();
        }
        result.ok()
    }

    fn connection(&self) -> Option<MultiplexedConnection> {
        self.connection.read().clone()
    }

    fn set_connection(&self, connection: Option<MultiplexedConnection>) {
        *self.connection.write() = connection;
    }
}

async fn with_timeout<T>(
    time: Duration,
    work: impl Future<Output = RedisResult<T>>,
) -> RedisResult<T> {
    tokio::time::timeout(time, work)
        .await
        .map_err(std::io::Error::from)?
}

fn connection_lost() -> RedisError {
    std::io::Error::other("it closed the connection, or failed a command").into()
}
