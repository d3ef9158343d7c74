//! A real Redis and a real S3 server, each of a test's own and on loopback.

use std::process::Stdio;

use tokio::process::{Child, Command};

use crate::support::{PATIENCE, free_address, json, until};

const HOST: &str = "127.0.0.1";

/// A Redis that requires TLS and a password.
pub struct Redis {
    pub server: Child,
    port: String,
    folder: tempfile::TempDir,
}

/// A SeaweedFS server with one S3 bucket.
pub struct Bucket {
    pub server: Child,
    ports: [String; 8],
    _folder: tempfile::TempDir,
}

fn free_port() -> String {
    free_address().rsplit(':').next().unwrap().to_owned()
}

/// Builds a command for the first of `names` that is installed, to run quietly in `folder`.
fn command(names: &[&str], folder: &tempfile::TempDir, words: &str) -> Command {
    let program = names.iter().find_map(|name| which::which(name).ok());
    let mut command = Command::new(
        program.unwrap_or_else(|| panic!("{} is missing: run `make test-cluster`", names[0])),
    );
    command
        .env_clear()
        .env("HOME", folder.path())
        .current_dir(folder)
        .args(words.split_whitespace());
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true);

    command
}

async fn wait_for_port(port: &str) {
    until("it listens", || {
        std::net::TcpStream::connect(format!("{HOST}:{port}")).is_ok()
    })
    .await;
}

impl Redis {
    pub const PASSWORD: &str = "made-up-redis-password";

    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = free_port();
        let certificate = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes
             -keyout key.pem -out cert.pem -subj /CN=redis
             -addext subjectAltName=IP:{HOST} -addext basicConstraints=CA:FALSE"
        );
        assert!(
            command(&["openssl"], &folder, &certificate)
                .status()
                .await
                .unwrap()
                .success()
        );

        Self {
            server: Self::serve(&folder, &port).await,
            port,
            folder,
        }
    }

    /// Kills the server, and starts an empty one on the same port.
    pub async fn restart(&mut self) {
        self.server.kill().await.unwrap();
        self.server = Self::serve(&self.folder, &self.port).await;
    }

    /// Returns the environment variables with which appkiln uses this Redis.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        let url = format!("rediss://:{}@{HOST}:{}", Self::PASSWORD, self.port);
        [
            ("APPKILN_REDIS_URL", url),
            (
                "SSL_CERT_FILE",
                self.folder.path().join("cert.pem").display().to_string(),
            ),
        ]
    }

    async fn serve(folder: &tempfile::TempDir, port: &str) -> Child {
        let words = format!(
            "--bind {HOST} --port 0 --tls-port {port} --tls-cert-file cert.pem
             --tls-key-file key.pem --tls-auth-clients no --requirepass {}",
            Self::PASSWORD
        );
        let server = command(&["redis-server", "valkey-server"], folder, &words)
            .spawn()
            .unwrap();
        wait_for_port(port).await;

        server
    }
}

impl Bucket {
    pub const SECRET: &str = "made-up-bucket-secret";
    pub const SETTINGS: &str = "storage_url = 's3://kiln/a/prefix'\n";

    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ports = [(); 8].map(|()| free_port());
        let user = json!({
            "name": "test",
            "credentials": [{"accessKey": "made-up", "secretKey": Self::SECRET}],
            "actions": ["Admin"],
        });
        std::fs::write(
            folder.path().join("s3.json"),
            json!({"identities": [user]}).to_string(),
        )
        .unwrap();

        let parts = ["master", "volume", "filer", "s3"]
            .iter()
            .zip(ports.chunks(2));
        let places: String = parts
            .map(|(part, own)| format!("-{part}.port={} -{part}.port.grpc={} ", own[0], own[1]))
            .collect();
        let words = format!(
            "server -dir=. -ip={HOST} -ip.bind={HOST} {places}
             -s3 -s3.config=s3.json -s3.port.iceberg=0
             -master.telemetry=false -master.electionTimeout=1s -master.volumeSizeLimitMB=64
             -volume.max=16 -volume.minFreeSpace=0"
        );
        let server = command(&["weed"], &folder, &words).spawn().unwrap();
        wait_for_port(&ports[6]).await;

        let created = crate::support::http()
            .post(format!("http://{HOST}:{}/buckets/kiln/", ports[4]))
            .timeout(PATIENCE)
            .send()
            .await;
        created.unwrap().error_for_status().unwrap();

        Self {
            server,
            ports,
            _folder: folder,
        }
    }

    /// Returns the environment variables with which appkiln reaches this bucket.
    pub fn variables(&self) -> [(&'static str, String); 4] {
        [
            ("AWS_ENDPOINT", format!("http://{HOST}:{}", self.ports[6])),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_ACCESS_KEY_ID", "made-up".into()),
            ("AWS_SECRET_ACCESS_KEY", Self::SECRET.into()),
        ]
    }
}

impl Drop for Bucket {
    /// Removes the sockets that SeaweedFS makes in /tmp, whatever folder it is given.
    fn drop(&mut self) {
        let names = [
            "master",
            "master-grpc",
            "volume",
            "volume-grpc",
            "filer",
            "filer-grpc",
            "s3",
            "s3-grpc",
        ];
        for (name, port) in names.iter().zip(&self.ports) {
            let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{name}-{port}.sock"));
        }
    }
}
