//! A real nginx in front of a server, with its defaults but for what a WebSocket needs.

use crate::support::{Group, until};

/// A running nginx, which ends when this is dropped.
pub struct Nginx {
    pub address: String,
    _server: Group,
    _folder: tempfile::TempDir,
}

impl Nginx {
    /// Starts a plain reverse proxy in front of `upstream`.
    pub async fn before(upstream: &str) -> Self {
        Self::with(&[upstream], "").await
    }

    /// Starts a proxy that acts as a CDN: it caches what the headers allow, and reports hits and
    /// misses in `x-cache`.
    pub async fn caching(upstream: &str) -> Self {
        let cache = "proxy_cache all;
                     proxy_cache_key $http_host$request_uri;
                     proxy_cache_valid 200 404 1h;
                     proxy_set_header Host $http_host;
                     add_header x-cache $upstream_cache_status always;";
        Self::with(&[upstream], cache).await
    }

    /// Starts a load balancer that sends each request to the next node.
    pub async fn balancing(nodes: &[&str]) -> Self {
        Self::with(nodes, "proxy_set_header Host $http_host;").await
    }

    /// Starts a proxy to `nodes`, with `more` directives in its location.
    async fn with(nodes: &[&str], more: &str) -> Self {
        let nodes: String = nodes
            .iter()
            .map(|node| format!("server {node} max_fails=0;"))
            .collect();
        let location = format!(
            "{more} proxy_pass http://localhost; proxy_http_version 1.1;
             proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;"
        );
        let upstream =
            format!("proxy_cache_path cache keys_zone=all:1m; upstream localhost {{ {nodes} }}");

        Self::start("master_process off;", &upstream, &location).await
    }

    /// Starts nginx with directives for the main context, for `http`, and for its one location.
    pub async fn start(main: &str, http: &str, location: &str) -> Self {
        let program = which::which("nginx")
            .or(which::which("/usr/sbin/nginx"))
            .expect("nginx is missing: run `make test`");
        let folder = tempfile::tempdir().unwrap();
        let address = crate::support::free_address();
        let places = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let settings = format!(
            "daemon off; {main} pid pid; events {{}}
             http {{
                 access_log off; {places} {http}
                 server {{ listen {address}; location / {{ {location} }} }}
             }}"
        );

        std::fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut command = tokio::process::Command::new(program);
        command
            .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
            .arg(folder.path())
            .process_group(0);
        let server = Group(command.spawn().unwrap());
        until("nginx listens", || {
            std::net::TcpStream::connect(&address).is_ok()
        })
        .await;

        Self {
            address,
            _server: server,
            _folder: folder,
        }
    }
}
