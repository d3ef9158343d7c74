//! Custom domains, with a DNS server on loopback.

use std::sync::{Arc, Mutex};

use reqwest::Method;

use crate::support::*;

/// Answers TXT questions about `_appkiln.shop.example.com` with the value, as RFC 1035 lays it out. Gives its address.
async fn dns(value: Arc<Mutex<String>>) -> String {
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        let mut packet = [0; 512];
        while let Ok((_, asker)) = socket.recv_from(&mut packet).await {
            let question =
                &packet[12..12 + packet[12..].iter().position(|&byte| byte == 0).unwrap() + 5];
            let value = value.lock().unwrap().clone();
            let known = question
                .eq_ignore_ascii_case(b"\x08_appkiln\x04shop\x07example\x03com\0\0\x10\0\x01")
                && !value.is_empty();
            let head = [
                packet[0],
                packet[1],
                0x85,
                if known { 0x80 } else { 0x83 },
                0,
                1,
                0,
                known.into(),
                0,
                0,
                0,
                0,
            ];

            let record = [
                &[
                    0xc0,
                    12,
                    0,
                    16,
                    0,
                    1,
                    0,
                    0,
                    0,
                    0,
                    0,
                    value.len() as u8 + 1,
                    value.len() as u8,
                ],
                value.as_bytes(),
            ]
            .concat();

            socket
                .send_to(
                    &[&head[..], question, if known { &record } else { &[] }].concat(),
                    asker,
                )
                .await
                .unwrap();
        }
    });

    address
}

#[tokio::test]
async fn a_domain_leads_to_a_site_and_deserves_a_certificate_only_once_it_is_proved() {
    let record = Arc::<Mutex<String>>::default();
    let settings = format!(
        "public_url = 'https://build.example.org'\n[preview]\ndomain = 'apps.example.net'\nresolver = '{}'",
        dns(record.clone()).await
    );
    let kiln = Kiln::with(&settings, [page("Shop"), page("Rival")]).await;
    let [shop, rival] = [kiln.project("vanilla").await, kiln.project("vanilla").await];
    let preview = kiln.ask(&shop).await.preview().to_owned();
    let _ = kiln.ask(&rival).await;
    let _ = (
        kiln.site(&shop, "shop").await,
        kiln.site(&rival, "rival").await,
    );
    let command = async |verb: &str, project: &str, name: &str| {
        kiln.cli(&format!("projects domains {verb} {project} {name}"))
            .await
    };

    let ask = async |host: &str| {
        read(kiln.bare(Method::GET, &format!("/domains/ask?domain={host}")))
            .await
            .0
    };

    let shown = async || kiln.visit("https://shop.example.com").await;

    for name in [
        "build.example.org",
        "apps.example.net",
        "x.apps.example.net",
        "192.0.2.1",
        "localhost",
        "*.example.com",
        "a_b.example.com",
    ] {
        assert_eq!(command("add", &shop, name).await.code, 1, "{name}");
    }
    assert_has(
        &command("add", &rival, "shop.example.com").await.ok().stdout,
        "_appkiln.shop.example.com",
    );

    let asked = command("add", &shop, "https://Shop.Example.com/ --json")
        .await
        .json();
    assert_has(
        &command("verify", &shop, "shop.example.com").await.stderr,
        "no TXT record",
    );
    assert!(ask("shop.example.com").await == 404 && !shown().await.contains("<h1>"));

    *record.lock().unwrap() = text(&asked["recordValue"]).to_owned();
    assert_eq!(command("verify", &rival, "shop.example.com").await.code, 1);
    assert_eq!(
        command("verify", &shop, "shop.example.com")
            .await
            .ok()
            .stdout,
        "https://shop.example.com\n"
    );
    assert_has(&shown().await, "Shop");
    assert_has(
        &read(kiln.app(Method::GET, "https://shop.example.com", "/api/v1/session"))
            .await
            .1,
        "Shop",
    );

    let hosts = [
        "shop.example.com",
        "shop.apps.example.net",
        &preview["https://".len()..],
        "other.example.com",
        "nobody.apps.example.net",
    ];
    assert_eq!(
        futures_util::future::join_all(hosts.map(ask)).await,
        [200, 200, 404, 404, 404]
    );

    // The domain changes hands.
    *record.lock().unwrap() =
        text(&kiln.get(&format!("/projects/{rival}/site")).await["domains"][0]["recordValue"])
            .to_owned();
    command("verify", &rival, "shop.example.com").await.ok();
    assert_has(&shown().await, "Rival");

    command("remove", &rival, "shop.example.com").await.ok();
    assert_eq!(ask("shop.example.com").await, 404);
}
