//! The way to a test's PostgreSQL, which the test can break.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::Postgres;

pub struct Cable {
    /// For a server that connects through it.
    pub settings: String,
    whole: watch::Sender<bool>,
    fatal_word: Arc<Mutex<Option<&'static str>>>,
}

/// Dropping it mends the cable.
pub struct Cut<'a>(&'a Cable);

impl Cable {
    pub async fn to(postgres: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let real = postgres.url.split(['@', '/']).nth(3).unwrap().to_owned();
        let settings = postgres
            .settings()
            .replace(&real, &listener.local_addr().unwrap().to_string());
        let cable = Self {
            settings,
            whole: watch::Sender::new(true),
            fatal_word: Arc::default(),
        };
        let whole = cable.whole.subscribe();
        let fatal_word = cable.fatal_word.clone();
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let far = TcpStream::connect(&real).await.unwrap();
                let mut whole = whole.clone();
                let fatal_word = fatal_word.clone();
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = whole.wait_for(|whole| !whole) => {}
                        _ = carry(near, far, &fatal_word) => {}
                    }
                });
            }
        });

        cable
    }

    /// Closes every connection, new ones too.
    pub fn cut(&self) -> Cut<'_> {
        self.whole.send_replace(false);
        Cut(self)
    }

    /// The next connection to send `word` stays open, and passes nothing more on.
    pub fn fall_silent_at(&self, word: &'static str) {
        *self.fatal_word.lock().unwrap() = Some(word);
    }

    pub fn has_fallen_silent(&self) -> bool {
        self.fatal_word.lock().unwrap().is_none()
    }
}

impl Drop for Cut<'_> {
    fn drop(&mut self) {
        self.0.whole.send_replace(true);
    }
}

async fn carry(
    mut near: TcpStream,
    mut far: TcpStream,
    fatal_word: &Mutex<Option<&str>>,
) -> std::io::Result<()> {
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    let (mut asked, mut reply) = near.split();
    let (mut answered, mut ask) = far.split();
    let forward = async {
        let mut buffer = vec![0; 65536];
        while let length @ 1.. = asked.read(&mut buffer).await? {
            if fatal_word
                .lock()
                .unwrap()
                .take_if(|word| String::from_utf8_lossy(&buffer[..length]).contains(*word))
                .is_some()
            {
                return Ok(());
            }
            ask.write_all(&buffer[..length]).await?;
        }

        Err(std::io::ErrorKind::UnexpectedEof.into())
    };

    tokio::select! {
        silenced = forward => std::io::Result::map(silenced, drop)?,
        _ = tokio::io::copy(&mut answered, &mut reply) => return Ok(()),
    }

    tokio::io::copy(&mut asked, &mut tokio::io::sink())
        .await
        .map(drop)
}
