//! Published sites: when they move, and what their visitors get.

use std::cell::Cell;
use std::io::Read;

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// Returns the paths of the built assets that a page names.
fn assets(page: &str) -> Vec<&str> {
    page.split('"')
        .filter(|part| part.starts_with("/assets/"))
        .collect()
}

#[tokio::test]
async fn a_site_moves_only_when_its_owner_publishes_a_version_that_passes_the_browser_check() {
    let kiln = Kiln::start([page("One"), page("Two")]).await;
    let project = kiln.project("vanilla").await;
    let editor = kiln.member("other@example.com").await;
    let command = async |arguments: &str| {
        kiln.cli(&format!("projects {}", arguments.replace("ID", &project)))
            .await
    };
    assert_eq!(command("publish ID").await.code, 1);

    kiln.ask(&project).await;
    let site = kiln.site(&project, "our-site").await;
    let preview = kiln.ask(&project).await.preview().to_owned();
    assert_has(&kiln.visit(&site).await, "One");
    assert_has(&kiln.visit(&preview).await, "Two");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["siteUrl"],
        site
    );

    kiln.owner()
        .patch(
            &format!("/projects/{project}"),
            json!({"visibility": "edit"}),
        )
        .await;
    let (status, _) = editor
        .post(&format!("/projects/{project}/publish"), json!({}))
        .await;
    assert_eq!(status, 403);

    kiln.save(
        &project,
        "index.html",
        "<h1>Three</h1><script>missing()</script>",
    )
    .await;

    command("rebuild ID --anyway").await.ok();
    kiln.publish(&project, json!({"name": "never"}))
        .await
        .ended("failed", "checks_failed");
    assert_has(&kiln.visit(&site).await, "One");
    assert_eq!(
        command("publish ID --version 2").await.ok().stdout.trim(),
        site
    );

    for (arguments, shown) in [
        ("site ID", "Two"),
        ("rollback ID", "One"),
        ("rollback ID --version 2", "Two"),
        ("unpublish ID", "no app"),
        ("rollback ID", "Two"),
        ("rollback ID", "One"),
        ("publish ID --version 1", "One"),
        ("rollback ID", "One"),
        ("rollback ID --version 2", "Two"),
    ] {
        command(arguments).await.ok();
        assert_has(&kiln.visit(&site).await, shown);
    }

    assert_has(
        &command("rollback ID --version 3").await.stderr,
        "has not been published",
    );
    assert_has(&kiln.visit(&preview).await, "Three");

    let publishing = kiln
        .post(
            &format!("/projects/{project}/publish"),
            json!({"version": 2}),
        )
        .await
        .1;
    assert_eq!(
        refusal(kiln.api(Method::DELETE, &format!("/projects/{project}/site"))).await,
        (409, "project_busy".into())
    );

    kiln.follow(text(&publishing["id"])).await.log().await;
    let renamed = command("site ID --name renamed --json").await.json();
    assert_has(&kiln.visit(text(&renamed["url"])).await, "Two");
    assert_has(&kiln.visit(&site).await, "no app");

    command("delete ID").await.ok();
    assert_has(&kiln.visit(text(&renamed["url"])).await, "no app");
    assert_eq!(kiln.get("/site-name?name=renamed").await["available"], true);
}

#[tokio::test]
async fn during_20_publishes_a_visitor_gets_no_error_and_every_asset_that_a_page_names_with_or_without_a_cdn()
 {
    // The app uses neither React nor Tailwind, which would make each of its builds much slower.
    let main = "import './index.css'\n\
        document.body.append(`Edition ${import.meta.env.VITE_EDITION}`)\n";
    let files = file("src/main.tsx", main) + &file("src/index.css", "body { margin: 0; }\n");
    let settings = "[preview]\nrequests_per_minute = 0\nvisitor_requests_per_minute = 0";
    let kiln = Kiln::without_browser(settings, [Reply::text(files)]).await;
    let project = kiln.project("vite-react").await;
    let cdn = Nginx::caching(&kiln.address).await;

    kiln.ask(&project).await.preview();

    let site = kiln.site(&project, "busy").await;
    let load = async |address: &str, path: &str| {
        let response = kiln
            .http
            .get(format!("http://{address}{path}"))
            .header("host", &site["http://".len()..])
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 200, "{path}");

        let cache_state = response.headers().get("x-cache");
        let cache_state = cache_state.map(|state| state.to_str().unwrap().to_owned());

        (cache_state, response.text().await.unwrap())
    };

    let first = load(&cdn.address, "/").await.1;
    let done = Cell::new(false);
    let visiting = async |address: &str| {
        while !done.get() {
            let page = load(address, "/").await.1;

            // This waits for nothing. It is the gap between a page and its assets, in which a
            // publication may land.
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;

            let loads = assets(&page).into_iter().map(|path| load(address, path));
            assert_eq!(join_all(loads).await.len(), 2);
        }
    };

    let publishing = async {
        for number in 1..=20 {
            let edition = format!("edition {number}.");
            kiln.owner()
                .patch(
                    &format!("/projects/{project}"),
                    json!({"variables": {"VITE_EDITION": edition}}),
                )
                .await;

            kiln.site(&project, "busy").await;
            let page = load(&cdn.address, "/").await.1;
            assert_has(&load(&cdn.address, assets(&page)[0]).await.1, &edition);
        }
        done.set(true);
    };

    tokio::join!(publishing, visiting(&kiln.address), visiting(&cdn.address));

    let (state, page) = load(&cdn.address, "/").await;
    assert_eq!(
        [state, load(&cdn.address, assets(&page)[0]).await.0],
        [Some("MISS".into()), Some("HIT".into())]
    );

    load(&kiln.address, assets(&first)[0]).await;
}

#[tokio::test]
async fn a_site_is_a_production_build_that_is_compressed_framed_only_by_us_and_has_no_bridge() {
    let kiln = Kiln::without_browser(
        "",
        [Reply::text(
            app("", "<h1>Hi</h1>") + &file("public/assets/logo-original.svg", "<svg/>"),
        )],
    )
    .await;
    let project = kiln.public_project("vite-react").await;

    let preview = kiln.ask(&project).await.preview().to_owned();
    let site = kiln.site(&project, "plain").await;
    let raw = reqwest::Client::builder()
        .no_proxy()
        .no_gzip()
        .build()
        .unwrap();
    let get = async |url: &str, path: &str, (name, value): (&str, &str)| {
        let request = raw
            .get(format!("http://{}{path}", kiln.address))
            .header("host", &url["http://".len()..]);
        request.header(name, value).send().await.unwrap()
    };

    let html = ("accept", "text/html");
    for (url, is_preview) in [(&preview, true), (&site, false)] {
        let response = get(url, "/any/route", html).await;
        let header = |name: &str| response.headers()[name].to_str().unwrap();
        assert_eq!(
            ["cache-control", "referrer-policy", "x-content-type-options"].map(header),
            ["no-cache", "same-origin", "nosniff"]
        );
        assert_has(
            header("content-security-policy"),
            &format!(
                "frame-ancestors 'self' http://{}",
                kiln.address.replace("127.0.0.1", "localhost")
            ),
        );

        let page = response.text().await.unwrap();
        let script = get(url, assets(&page)[0], html).await.text().await.unwrap();
        let bridge = get(url, "/__appkiln/bridge.js", ("accept", "*/*")).await;
        assert_eq!(page.contains("bridge.js"), is_preview);
        assert_eq!(script.contains("kiln"), is_preview);
        assert_eq!(bridge.status() == 200, is_preview);
    }

    let page = kiln.visit(&site).await;
    let script = assets(&page)[0];
    let plain = get(&site, script, html).await.bytes().await.unwrap();

    for (offer, chosen) in [
        ("gzip, deflate, br", "br"),
        ("gzip", "gzip"),
        ("br;q=0, *", "gzip"),
    ] {
        let response = get(&site, script, ("accept-encoding", offer)).await;
        let headers = ["content-encoding", "vary", "cache-control"]
            .map(|name| response.headers()[name].to_str().unwrap());
        assert_eq!(
            headers,
            [
                chosen,
                "Accept-Encoding",
                "public, max-age=31536000, immutable"
            ]
        );

        let compressed = response.bytes().await.unwrap();
        let mut decompressed = Vec::new();

        match chosen {
            "br" => brotli::Decompressor::new(&compressed[..], 4096)
                .read_to_end(&mut decompressed)
                .unwrap(),
            _ => flate2::read::GzDecoder::new(&compressed[..])
                .read_to_end(&mut decompressed)
                .unwrap(),
        };
        assert!(decompressed == plain, "{chosen} changed the script");
        assert!(compressed.len() < plain.len() / 2);
    }

    for path in ["/assets/logo-original.svg", "/assets/gone-12345678.js"] {
        assert_eq!(
            get(&site, path, ("accept", "*/*")).await.headers()["cache-control"],
            "no-cache",
            "{path}"
        );
    }
}
