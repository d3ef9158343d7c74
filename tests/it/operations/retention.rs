//! Retention, the storage quota, and the floor of free disk.

use std::time::{Duration, SystemTime};

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn retention_spares_conversations_receipts_and_published_builds() {
    let first = Reply::text(format!(
        "Here it is.\n{}",
        file("index.html", "<h1>One</h1>")
    ))
    .thinking("Pondering");
    let mut kiln = Kiln::with(
        "public_url = 'http://localhost:7700'",
        [first, page("Five")],
    )
    .await;
    let project = kiln.project("vanilla").await;
    let run = kiln.send(&project).await;
    let before = kiln.follow(&run).await.log().await;
    let receipt = kiln.get(&format!("/runs/{run}/receipt")).await;

    for heading in ["Two", "Three", "Four"] {
        kiln.save(&project, "index.html", &format!("<h1>{heading}</h1>"))
            .await;
    }

    for version in [2, 4] {
        kiln.publish(
            &project,
            json!({"version": version, "name": "kept", "audience": "public"}),
        )
        .await;
    }

    kiln.save(&project, "more.txt", "").await;
    kiln.replace(&[]).await;
    assert_eq!(kiln.follow(&run).await.log().await.0, before.0);

    let short = [
        ("APPKILN_RETENTION__EVENT_DAYS", "0.00001"),
        ("APPKILN_RETENTION__VERSION_DAYS", "0.00001"),
    ];
    kiln.replace(&[
        short[0],
        short[1],
        ("APPKILN_RETENTION__NEWEST_VERSIONS", "1"),
    ])
    .await;

    let numbers = async || {
        let page = kiln.get(&format!("/projects/{project}/versions")).await;
        Vec::from_iter(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|version| version["number"].clone()),
        )
    };

    awaited(numbers, |numbers| *numbers == [5, 4, 2]).await;
    let after = kiln.follow(&run).await.log().await;
    assert_eq!(after.0.len(), before.0.len());

    for (was, is) in before.0.iter().zip(&after.0) {
        let passing = matches!(text(&was["type"]), "thinking" | "log" | "progress")
            || was["state"] == "writing";
        assert!(
            if passing {
                is["type"] == "expired"
            } else {
                is == was
            },
            "{was} {is}"
        );
    }
    assert!(
        !before.of("thinking").is_empty()
            && after.each("text", "text").concat().contains("Here it is.")
    );
    assert_eq!(kiln.get(&format!("/runs/{run}/receipt")).await, receipt);

    let rolled = kiln
        .post(&format!("/projects/{project}/site/rollback"), json!({}))
        .await
        .1;
    assert_has(&kiln.visit(text(&rolled["url"])).await, "Two");
    assert_eq!(
        kiln.get(&format!("/projects/{project}/versions/4")).await["changes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    kiln.export(&project, "?format=git").await;
    kiln.ask(&project).await.preview();
    assert_has(&kiln.model.sent(1), "Here it is.");
}

#[tokio::test]
async fn a_full_quota_stops_runs_in_its_owners_projects_until_room_is_made() {
    let kiln = Kiln::with(
        "[storage]\nquota_mb = 1\n[limits]\nquota_reads_per_minute = 0",
        [page("Theirs")],
    )
    .await;
    let large = kiln.project("vanilla").await;
    let small = kiln.project("vanilla").await;
    let used = async || {
        kiln.get("/quota").await["storage"]["usedBytes"]
            .as_i64()
            .unwrap()
    };

    // A file that is in two versions and two builds counts once.
    kiln.save(&large, "a.txt", &"a".repeat(600_000)).await;
    kiln.save(&large, "b.txt", "b").await;
    awaited(&used, |used| (600_000..700_000).contains(used)).await;
    kiln.save(&large, "a.txt", &"c".repeat(600_000)).await;
    awaited(&used, |used| *used > 1 << 20).await;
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
    assert_eq!(answer(member.message(&member.project().await)).await.0, 202);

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
        std::fs::File::open(&tree)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(hours * 3600))
            .unwrap();
        tree
    });

    let left = || trees.each_ref().map(|tree| tree.exists());
    let own = ("APPKILN_CACHE_DIR", cache.to_str().unwrap());
    kiln.replace(&[own]).await;
    until("the old one has gone", || left() == [false, true, true]).await;

    kiln.replace(&[own, ("APPKILN_STORAGE__MIN_FREE_MB", "4000000000")])
        .await;
    assert_eq!(left(), [false, false, true]);
    assert_eq!(
        refusal(kiln.owner().message(&project)).await,
        (503, "disk_low".into())
    );
    assert_has(&kiln.visit(&preview).await, "One");
    assert_eq!(
        kiln.api(Method::DELETE, &format!("/projects/{project}"))
            .send()
            .await
            .unwrap()
            .status(),
        204
    );
}
