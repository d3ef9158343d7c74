//! Hashed files, whose answers are repeated from memory and sent with no copy.

use reqwest::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const SETTINGS: &str = "public_url = 'https://build.example.com'\ntrusted_proxies = ['127.0.0.1']
    [preview]\ndomain = 'apps.example.com'\nvisitor_requests_per_minute = 60";

struct Asset {
    kiln: Kiln,
    project: String,
    url: String,
    path: String,
    content: String,
}

impl Asset {
    async fn built() -> Self {
        let content = String::from_iter((0..20_000).map(|line| format!("{line:09}\n")));
        let files = file("src/data.txt", &content)
            + &app(
                "import url from './data.txt?url'\n",
                "<a href={url}>Data</a>",
            );
        let kiln = Kiln::with(SETTINGS, [Reply::text(files)]).await;
        let project = kiln.public_project("vite-react").await;
        let log = kiln.ask(&project).await;
        let manifest = kiln
            .get(&format!(
                "/builds/{}/manifest",
                log.each("build", "buildId")[0]
            ))
            .await;
        let path = each(&manifest, "path")
            .into_iter()
            .find(|path| path.starts_with("assets/data-"))
            .unwrap();

        Self {
            kiln,
            project,
            url: log.preview().to_owned(),
            path: format!("/{path}"),
            content,
        }
    }

    fn get(&self) -> reqwest::RequestBuilder {
        self.kiln.app(Method::GET, &self.url, &self.path)
    }
}

#[tokio::test]
async fn a_repeated_answer_is_the_same_and_gives_way_to_all_that_could_change_it() {
    let asset = Asset::built().await;
    let mut answers = Vec::new();

    for _ in 0..3 {
        let response = asset.get().send().await.unwrap();
        let mut headers = response.headers().clone();
        headers.remove("date");
        answers.push((headers.remove("x-request-id").unwrap(), headers));
        assert!(response.text().await.unwrap() == asset.content);
    }
    assert!(
        answers
            .windows(2)
            .all(|pair| pair[0].0 != pair[1].0 && pair[0].1 == pair[1].1),
        "{answers:?}"
    );

    let tag = answers[0].1["etag"].to_str().unwrap();
    for (name, value, status) in [
        ("if-none-match", tag, 304),
        ("x-forwarded-proto", "http", 308),
        ("range", "bytes=9-", 206),
    ] {
        assert_eq!(read(asset.get()).await.0, 200);
        assert_eq!(
            read(asset.get().header(name, value)).await.0,
            status,
            "{name}"
        );
    }
    assert!(
        read(asset.get().header("range", "bytes=4099-150000"))
            .await
            .1
            == asset.content[4099..=150_000]
    );
    assert_eq!(
        asset
            .get()
            .header("accept-encoding", "br")
            .send()
            .await
            .unwrap()
            .headers()["content-encoding"],
        "br"
    );
    assert_eq!(
        read(asset.kiln.app(Method::POST, &asset.url, &asset.path))
            .await
            .0,
        405
    );
    assert_eq!(
        read(
            asset
                .kiln
                .app(Method::GET, "https://other.apps.example.com", &asset.path)
        )
        .await
        .0,
        404
    );

    let from_afar = || asset.get().header("x-forwarded-for", "192.0.2.1");
    for _ in 0..60 {
        assert_eq!(read(from_afar()).await.0, 200);
    }

    let refused = from_afar().send().await.unwrap();
    let policy = "content-security-policy";
    assert_eq!(
        (refused.status().as_u16(), &refused.headers()[policy]),
        (429, &answers[0].1[policy])
    );

    // The page is never served from memory, and asking for it ends the second for which the files still are.
    asset
        .kiln
        .owner()
        .patch(
            &format!("/projects/{}/audience", asset.project),
            json!({"preview": "members"}),
        )
        .await;
    assert_eq!(
        read(asset.kiln.app(Method::GET, &asset.url, "/")).await.0,
        401
    );
    assert_eq!(read(asset.get()).await.0, 401);
}

#[tokio::test]
async fn a_reader_whose_socket_is_full_gets_every_byte_once() {
    let asset = Asset::built().await;
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(8192).unwrap();
    let mut socket = socket
        .connect(asset.kiln.address.parse().unwrap())
        .await
        .unwrap();
    let ask = |more| {
        format!(
            "GET {} HTTP/1.1\r\nHost: {}\r\n{more}\r\n",
            asset.path,
            &asset.url["https://".len()..]
        )
    };

    socket
        .write_all((ask("").repeat(39) + &ask("Connection: close\r\n")).as_bytes())
        .await
        .unwrap();
    let mut received = String::new();
    tokio::time::timeout(PATIENCE, socket.read_to_string(&mut received))
        .await
        .unwrap()
        .unwrap();
    let bodies = received
        .split("HTTP/1.1 200 OK")
        .skip(1)
        .map(|answer| answer.split_once("\r\n\r\n").unwrap().1);
    assert_eq!(
        bodies.map(|body| body == asset.content).collect::<Vec<_>>(),
        [true; 40]
    );
}
