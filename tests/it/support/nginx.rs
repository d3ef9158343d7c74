//! A real nginx in front of a server, with its defaults but for what a WebSocket needs.

use super::{Group, until};

pub struct Nginx {
    pub address: String,
    _server: Group,
    _folder: tempfile::TempDir,
}

impl Nginx {
    pub async fn before(upstream: &str) -> Self {
        let program =
            which::which("nginx").or(which::which("/usr/sbin/nginx")).expect("nginx is missing: run `make test`");
        let folder = tempfile::tempdir().unwrap();
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let places = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{ access_log off; {places} server {{ listen {address}; location / {{
                 proxy_pass http://{upstream}; proxy_http_version 1.1;
                 proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection; }} }} }}"
        );
        std::fs::write(folder.path().join("nginx.conf"), settings).unwrap();
        let mut command = tokio::process::Command::new(program);
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()).process_group(0);
        let server = Group(command.spawn().unwrap());
        until("nginx listens", || std::net::TcpStream::connect(&address).is_ok()).await;
        Self { address, _server: server, _folder: folder }
    }
}
