//! An app that many people use at once keeps working.

use futures_util::future::join_all;
use reqwest::Method;

use super::*;

#[tokio::test]
async fn two_hundred_tabs_behind_one_address_get_every_change_as_a_patch() {
    let kiln = Kiln::without_browser("", []).await;
    let app = kiln
        .publish_app("board", "members", json!({"tasks": "members"}))
        .await;
    let member = kiln.owner().enter(&app.site).await;
    let mut tabs = join_all((0..200).map(|_| member.follow(""))).await;

    for n in 0..20 {
        member.create("tasks", json!({"n": n})).await;
    }
    for tab in &mut tabs {
        tab.until(|event| event["document"]["n"] == 19).await;
        assert!(
            tab.events
                .iter()
                .enumerate()
                .all(|(n, event)| event["document"]["n"] == n)
        );
    }
}

#[tokio::test]
async fn one_persons_flood_of_lists_stops_neither_a_colleague_nor_the_front_page() {
    let kiln = Kiln::without_browser("[preview]\nvisitor_requests_per_minute = 30", []).await;
    let app = kiln
        .publish_app("board", "members", json!({"tasks": "members"}))
        .await;
    let ann = kiln.member("ann@example.com").await.enter(&app.site).await;
    let bob = kiln.owner().enter(&app.site).await;

    let statuses = join_all((0..40).map(|_| ann.status("GET tasks"))).await;
    assert_eq!(statuses.iter().filter(|status| **status == 429).count(), 10);
    assert_eq!(bob.status("GET tasks").await, 200);
    assert_eq!(
        ann.request(Method::GET, "/").send().await.unwrap().status(),
        200
    );

    // Someone whom the app does not let in is counted too, by their address.
    let stranger = kiln.stranger(&app.site);
    let statuses = join_all((0..40).map(|_| stranger.status("GET tasks"))).await;
    assert_eq!(statuses.iter().filter(|status| **status == 429).count(), 10);
}
