//! Retention, the storage quota, and the floor of free disk.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::storage::used_bytes;
use crate::support::*;

async fn version_numbers(kiln: &Kiln, project: &str) -> Vec<Value> {
    let page = kiln.get(&format!("/projects/{project}/versions")).await;
    let versions = page["items"].as_array().unwrap();
    versions
        .iter()
        .map(|version| version["number"].clone())
        .collect()
}

/// Asserts that `after` is `before` with each transient event expired, and all others unchanged.
fn assert_only_transient_events_expired(before: &Log, after: &Log) {
    assert_eq!(after.0.len(), before.0.len());

    for (old, new) in before.0.iter().zip(&after.0) {
        let is_transient = matches!(text(&old["type"]), "thinking" | "log" | "progress")
            || old["state"] == "writing";
        if is_transient {
            assert_eq!(new["type"], "expired", "{old}");
        } else {
            assert_eq!(new, old);
        }
    }
}

#[tokio::test]
async fn retention_spares_conversations_receipts_and_published_builds() {
    let index = file("index.html", "<h1>One</h1>");
    let first = Reply::text(format!("Here it is.\n{index}")).thinking("Pondering");
    let settings = "public_url = 'http://localhost:7700'";
    let mut kiln = Kiln::with(settings, [first, page("Five")]).await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let before = kiln.follow(&run).await.log().await;
    let receipt = kiln.get(&format!("/runs/{run}/receipt")).await;

    for heading in ["Two", "Three", "Four"] {
        kiln.save(&project, "index.html", &format!("<h1>{heading}</h1>"))
            .await;
    }

    for version in [2, 4] {
        let publication = json!({"version": version, "name": "kept", "audience": "public"});
        kiln.publish(&project, publication).await;
    }

    kiln.save(&project, "more.txt", "").await;

    // The default settings delete nothing yet.
    kiln.replace(&[]).await;
    assert_eq!(kiln.follow(&run).await.log().await.0, before.0);

    kiln.replace(&[
        ("APPKILN_RETENTION__EVENT_DAYS", "0.00001"),
        ("APPKILN_RETENTION__VERSION_DAYS", "0.00001"),
        ("APPKILN_RETENTION__NEWEST_VERSIONS", "1"),
    ])
    .await;
    let versions = async || version_numbers(&kiln, &project).await;
    poll_until(versions, |numbers| *numbers == [5, 4, 2]).await;

    let after = kiln.follow(&run).await.log().await;
    assert_only_transient_events_expired(&before, &after);
    assert!(!before.of("thinking").is_empty());
    assert_has(&after.each("text", "text").concat(), "Here it is.");
    assert_eq!(kiln.get(&format!("/runs/{run}/receipt")).await, receipt);

    let rollback = format!("/projects/{project}/site/rollback");
    let (_, site) = kiln.post(&rollback, json!({})).await;
    assert_has(&kiln.visit(text(&site["url"])).await, "Two");
    let version = kiln.get(&format!("/projects/{project}/versions/4")).await;
    assert_eq!(version["changes"].as_array().unwrap().len(), 1);

    kiln.export(&project, "?format=git").await;
    kiln.ask(&project).await.preview();
    assert_has(&kiln.model.sent(1), "Here it is.");
}

#[tokio::test]
async fn a_full_quota_stops_runs_in_its_owners_projects_until_room_is_made() {
    let settings = "[storage]\nquota_mb = 1\n[limits]\nquota_reads_per_minute = 0";
    let kiln = Kiln::with(settings, [page("Theirs")]).await;
    let large = kiln.project("vanilla").await;
    let small = kiln.project("vanilla").await;
    let used = async || used_bytes(&kiln).await;

    // A file that is in two versions and two builds counts once.
    kiln.save(&large, "a.txt", &"a".repeat(600_000)).await;
    kiln.save(&large, "b.txt", "b").await;
    poll_until(&used, |used| (600_000..700_000).contains(used)).await;
    kiln.save(&large, "a.txt", &"c".repeat(600_000)).await;
    poll_until(&used, |used| *used > 1 << 20).await;
    assert_has(&kiln.cli("quota").await.stdout, "of 1.00 MiB");

    let member = kiln.member("other@example.com").await;
    kiln.owner()
        .patch(&format!("/projects/{small}"), json!({"visibility": "edit"}))
        .await;

    for request in [
        kiln.owner().message(&small),
        member.message(&small),
        kiln.importing(zipped([("index.html", "x")])),
    ] {
        assert_eq!(refusal(request).await, (413, "storage_quota".into()));
    }
    assert_eq!(each(&kiln.get("/projects").await, "id").len(), 2);
    assert_eq!(
        send_json(member.message(&member.project().await)).await.0,
        202
    );

    kiln.owner().delete(&format!("/projects/{large}")).await;
    kiln.save(&small, "a.txt", "a").await.preview();
}

#[tokio::test]
async fn old_caches_go_and_under_the_floor_idle_ones_go_and_then_runs_are_refused() {
    let mut kiln = Kiln::with("public_url = 'http://localhost:7700'", [page("One")]).await;
    let project = kiln.project("vanilla").await;
    let preview = kiln.ask(&project).await.preview().to_owned();
    let cache = kiln.home.path("cache");
    let trees = [("old", 31 * 24), ("idle", 2), ("in-use", 0)].map(|(name, hours)| {
        let tree = cache.join("packages/trees").join(name);
        std::fs::create_dir_all(tree.join("node_modules")).unwrap();
        let last_used = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::open(&tree).unwrap().set_modified(last_used).unwrap();
        tree
    });

    let remaining = || trees.each_ref().map(|tree| tree.exists());
    let own_cache = ("APPKILN_CACHE_DIR", cache.to_str().unwrap());
    kiln.replace(&[own_cache]).await;
    until("the old one has gone", || {
        remaining() == [false, true, true]
    })
    .await;

    let high_floor = ("APPKILN_STORAGE__MIN_FREE_MB", "4000000000");
    kiln.replace(&[own_cache, high_floor]).await;
    assert_eq!(remaining(), [false, false, true]);
    let refused = refusal(kiln.owner().message(&project)).await;
    assert_eq!(refused, (503, "disk_low".into()));

    // Serving and deleting still work.
    assert_has(&kiln.visit(&preview).await, "One");
    let status = kiln.owner().delete(&format!("/projects/{project}")).await;
    assert_eq!(status, 204);
}
