//! Custom domains, with a DNS server on loopback.

use std::sync::{Arc, Mutex};

use reqwest::Method;

use crate::support::*;

/// The TXT question about `_appkiln.shop.example.com`, as RFC 1035 encodes it.
const TXT_QUESTION: &[u8] = b"\x08_appkiln\x04shop\x07example\x03com\0\0\x10\0\x01";

/// Starts a DNS server whose one TXT record holds `value`, and returns its address.
async fn start_dns_server(value: Arc<Mutex<String>>) -> String {
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap().to_string();

    tokio::spawn(async move {
        let mut query = [0; 512];
        while let Ok((_, client)) = socket.recv_from(&mut query).await {
            let response = dns_response(&query, &value.lock().unwrap());
            socket.send_to(&response, client).await.unwrap();
        }
    });

    address
}

/// Answers [`TXT_QUESTION`] with `value`. An empty value or any other question gets NXDOMAIN.
fn dns_response(query: &[u8], value: &str) -> Vec<u8> {
    // The question follows a 12-byte header: a name that ends in zero, a type and a class.
    let name_length = query[12..].iter().position(|&byte| byte == 0).unwrap();
    let question = &query[12..12 + name_length + 5];
    let known = question.eq_ignore_ascii_case(TXT_QUESTION) && !value.is_empty();

    // The query's id, the flags, and the number of entries in each section.
    let mut response = query[..2].to_vec();
    response.extend([0x85, if known { 0x80 } else { 0x83 }]);
    response.extend([0, 1, 0, u8::from(known), 0, 0, 0, 0]);
    response.extend(question);

    if known {
        // A pointer to the question's name, type TXT, class IN, no time to live, and the text.
        let length = value.len() as u8;
        response.extend([0xc0, 12, 0, 16, 0, 1, 0, 0, 0, 0]);
        response.extend([0, length + 1, length]);
        response.extend(value.as_bytes());
    }

    response
}

#[tokio::test]
async fn a_domain_leads_to_a_site_and_deserves_a_certificate_only_once_it_is_proved() {
    let record = Arc::<Mutex<String>>::default();
    let settings = format!(
        "public_url = 'https://build.example.org'\n\
         [preview]\n\
         domain = 'apps.example.net'\n\
         resolver = '{}'",
        start_dns_server(record.clone()).await
    );
    let kiln = Kiln::without_browser(&settings, [page("Shop"), page("Rival")]).await;
    let shop = kiln.project("vanilla").await;
    let rival = kiln.project("vanilla").await;

    let preview = kiln.ask(&shop).await.preview().to_owned();
    kiln.ask(&rival).await;
    kiln.site(&shop, "shop").await;
    kiln.site(&rival, "rival").await;

    let command = async |verb: &str, project: &str, name: &str| {
        kiln.cli(&format!("projects domains {verb} {project} {name}"))
            .await
    };

    let certificate_status = async |host: &str| {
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

    let added = command("add", &shop, "https://Shop.Example.com/ --json")
        .await
        .json();
    assert_has(
        &command("verify", &shop, "shop.example.com").await.stderr,
        "no TXT record",
    );
    assert_eq!(certificate_status("shop.example.com").await, 404);
    assert!(!shown().await.contains("<h1>"));

    *record.lock().unwrap() = text(&added["recordValue"]).to_owned();
    assert_eq!(command("verify", &rival, "shop.example.com").await.code, 1);
    assert_eq!(
        command("verify", &shop, "shop.example.com")
            .await
            .ok()
            .stdout,
        "https://shop.example.com\n"
    );
    assert_has(&shown().await, "Shop");

    let (_, body) =
        read(kiln.app(Method::GET, "https://shop.example.com", "/api/v1/session")).await;
    assert_has(&body, "Shop");

    let hosts = [
        "shop.example.com",
        "shop.apps.example.net",
        &preview["https://".len()..],
        "other.example.com",
        "nobody.apps.example.net",
    ];
    assert_eq!(
        futures_util::future::join_all(hosts.map(certificate_status)).await,
        [200, 200, 404, 404, 404]
    );

    // The domain changes hands.
    let rival_site = kiln.get(&format!("/projects/{rival}/site")).await;
    *record.lock().unwrap() = text(&rival_site["domains"][0]["recordValue"]).to_owned();
    command("verify", &rival, "shop.example.com").await.ok();
    assert_has(&shown().await, "Rival");

    command("remove", &rival, "shop.example.com").await.ok();
    assert_eq!(certificate_status("shop.example.com").await, 404);

    assert_eq!(
        kiln.audited("site.domain_verified").await,
        ["owner@example.com", "owner@example.com"]
    );
    assert_eq!(
        kiln.audited("site.domain_removed").await,
        ["owner@example.com"]
    );
}
