//! Files as fields.

use futures_util::stream;
use reqwest::Method;

use super::*;

fn rules() -> Value {
    json!({"scans": {"read": "anyone", "write": "anyone", "fields": {"scan": "file?", "note": "text?"}}})
}

#[tokio::test]
async fn a_file_of_25_mib_comes_back_whole_and_in_ranges() {
    let kiln = Kiln::without_browser("", []).await;
    let (_, app) = kiln.project_with_rules(rules()).await;
    let member = kiln.owner().enter(&app).await;
    let size = 25 << 20;
    let bytes: Vec<u8> = (0..size).map(|n| (n % 251) as u8).collect();

    let (_, file) = member
        .try_upload("C:\\Videos\\Été.mp4", bytes.clone())
        .await;
    assert_eq!(
        file,
        json!({"id": file["id"], "name": "Été.mp4", "size": size, "type": "video/mp4"})
    );
    let (_, document) = member.send("POST scans", json!({"scan": file["id"]})).await;
    assert_eq!(document["_files"], json!({"scan": file}));

    let path = format!("/_data/scans/{}/scan", text(&document["id"]));
    let get = async |name, value: &str| {
        member
            .request(Method::GET, &path)
            .header(name, value)
            .send()
            .await
            .unwrap()
    };
    let whole = get("accept", "*/*").await;
    let etag = whole.headers()["etag"].to_str().unwrap().to_owned();
    assert!(whole.bytes().await.unwrap() == bytes);
    assert_eq!(get("if-none-match", &etag).await.status(), 304);

    for (range, expected) in [
        ("0-0", 0..1),
        ("1048570-3145730", 1_048_570..3_145_731),
        ("-5", size - 5..size),
    ] {
        let part = get("range", &format!("bytes={range}")).await;
        assert_eq!(part.status(), 206);
        assert!(part.bytes().await.unwrap() == bytes[expected], "{range}");
    }
    assert_eq!(get("range", &format!("bytes={size}-")).await.status(), 416);
}

#[tokio::test]
async fn no_file_is_served_as_something_that_a_browser_runs() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln.project_with_rules(rules()).await;
    let stranger = kiln.stranger(&app);
    let download = "application/octet-stream";

    for (name, content_type) in [
        ("a.html", download),
        ("a.svg", download),
        ("a.xml", download),
        ("a.js", download),
        ("a.css", download),
        ("a\"\r\nset-cookie: a=b", download),
        ("a.txt", "text/plain; charset=utf-8"),
        ("a.png", "image/png"),
    ] {
        let file = stranger.upload(name, "<script>alert(1)</script>").await;
        let id = stranger.create("scans", json!({"scan": file})).await;

        for request in [
            stranger.request(Method::GET, &format!("/_data/scans/{id}/scan")),
            kiln.api(
                Method::GET,
                &format!("/projects/{project}/data/preview/scans/{id}/scan"),
            ),
        ] {
            let response = request.send().await.unwrap();
            let header = |name| response.headers()[name].to_str().unwrap();
            assert_eq!(header("content-type"), content_type);
            assert_eq!(header("x-content-type-options"), "nosniff");
            assert_has(header("content-security-policy"), "sandbox");
            assert_eq!(
                header("content-disposition").starts_with("attachment"),
                content_type == download
            );
            assert!(!response.headers().contains_key("set-cookie"));
        }
    }
}

#[tokio::test]
async fn only_its_uploader_can_attach_a_file() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln.publish_app("scans", "public", rules()).await;
    let ann = kiln.member("ann@example.com").await.enter(&app.site).await;
    let bob = kiln.owner().enter(&app.site).await;
    let stranger = kiln.stranger(&app.site);

    let anns = ann.upload("a.txt", "Ann's").await;
    let strangers = stranger.upload("a.txt", "A stranger's").await;
    stranger.create("scans", json!({"scan": strangers})).await;
    let in_preview = kiln
        .owner()
        .enter(&app.preview)
        .await
        .upload("a.txt", "A draft")
        .await;

    for (visitor, file) in [
        (&bob, &*anns),
        (&stranger, &anns),
        (&stranger, &strangers),
        (&bob, &in_preview),
        (&bob, "a\0"),
    ] {
        assert_eq!(
            refused(visitor.send("POST scans", json!({"scan": file})).await).2,
            "scan"
        );
    }

    // An id in a text field is only text.
    let id = bob.create("scans", json!({"note": anns})).await;
    assert_eq!(bob.status(&format!("GET scans/{id}/note")).await, 404);

    let foreign = ann
        .request(Method::POST, "/_files?name=a")
        .header("origin", "http://other.example");
    assert_eq!(refusal(foreign).await, (403, "wrong_origin".into()));

    let closed = json!({"scans": {"read": "anyone", "write": "owner", "fields": {"scan": "file?", "note": "text?"}}});
    publish(&kiln, &app.project, &closed, json!({})).await;
    assert_eq!(stranger.try_upload("a.txt", "").await.0, 401);
    assert_eq!(ann.try_upload("a.txt", "").await.0, 403);
}

#[tokio::test]
async fn files_are_under_a_quota_of_which_strangers_get_half() {
    let kiln = Kiln::without_browser("[data]\nfile_mb = 1\nfiles_mb = 2", []).await;
    let (project, app) = kiln.project_with_rules(rules()).await;
    let member = kiln.owner().enter(&app).await;
    let stranger = kiln.stranger(&app);
    let upload =
        async |visitor: &Visitor, size| refused(visitor.try_upload("a", vec![0; size]).await).1;

    // A body of unknown length is cut off at the limit.
    let parts = [vec![0; 1000], vec![0; 1 << 20]].map(Ok::<_, std::io::Error>);
    let endless = member
        .try_upload("a", reqwest::Body::wrap_stream(stream::iter(parts)))
        .await;
    assert_eq!(refused(endless).1, "too_large");

    let first = stranger.upload("a", vec![1; 1_000_000]).await;
    assert_eq!(upload(&stranger, 60_000).await, "data_full");
    member.upload("a", vec![2; 1 << 20]).await;
    assert_eq!(upload(&member, 60_000).await, "data_full");

    let id = stranger.create("scans", json!({"scan": first})).await;
    stranger.status(&format!("DELETE scans/{id}")).await;
    member.upload("a", vec![3; 60_000]).await;

    let overview = kiln.get(&format!("/projects/{project}/data/preview")).await;
    assert_eq!(overview["fileBytes"], (1 << 20) + 60_000 + 16_384);
}

#[tokio::test]
async fn replacing_a_file_again_and_again_does_not_get_around_the_quota() {
    let kiln = Kiln::without_browser("[data]\nfiles_mb = 4", []).await;
    let (_, app) = kiln.project_with_rules(rules()).await;
    let stranger = kiln.stranger(&app);
    let patch = format!("PATCH scans/{}", stranger.create("scans", json!({})).await);

    for _ in 0..6 {
        let scan = stranger
            .upload("Taxi receipt.png", vec![0; 1_000_000])
            .await;
        assert_eq!(stranger.send(&patch, json!({"scan": scan})).await.0, 200);
    }
    assert_eq!(refused(stranger.try_upload("a", "").await).1, "data_full");
    kiln.owner().enter(&app).await.upload("a", "").await;

    // A search finds a file by its name, and not by its id.
    assert_eq!(
        stranger.summary("scans", &[("search", "taxi")]).await[0]["count"],
        1
    );
    assert_eq!(
        stranger.summary("scans", &[("search", "file")]).await[0]["count"],
        0
    );
}
