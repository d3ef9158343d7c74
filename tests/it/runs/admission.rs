//! Caps, fairness, rate limits and the quota.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// Two servers on one database, with no worker, so that every admitted run stays active.
async fn a_hundred_messages_at_once_meet_each_cap_exactly(database: impl Fn() -> Option<Postgres>) {
    for (settings, users, projects, admitted, refusal) in [
        ("", 1, 1, 1, "409 project_busy"),
        ("", 1, 100, 2, "429 active_runs_per_user"),
        (
            "[limits]\nactive_runs = 7\nactive_runs_per_user = 0",
            10,
            10,
            7,
            "429 active_runs",
        ),
        (
            "[limits]\nactive_runs_per_user = 0\n[quota]\nenabled = true",
            1,
            100,
            10,
            "429 daily_quota",
        ),
    ] {
        let postgres = database();
        let settings = postgres
            .as_ref()
            .map(Postgres::settings)
            .unwrap_or_default()
            + settings;
        let kiln = Kiln::custom(&settings, [], |serve| _ = serve.args(["--role", "api"])).await;
        let (_second, other) = kiln
            .home
            .serve(
                &mut kiln
                    .home
                    .command(&["serve", "--role", "api", "--listen", "127.0.0.1:0"]),
            )
            .await;

        let mut people = Vec::new();
        let mut targets = Vec::new();

        for user in 0..users {
            let person = kiln.member(&format!("{user}@example.com")).await;
            targets.extend(
                join_all((0..projects).map(|_| person.project()))
                    .await
                    .into_iter()
                    .map(|id| (user, id)),
            );

            people.push(person);
        }

        let send = targets
            .iter()
            .cycle()
            .zip([&kiln.address, &other].repeat(50))
            .map(|((user, project), address)| {
                let request = kiln.http.post(format!(
                    "http://{address}/api/v1/projects/{project}/messages"
                ));
                answer(
                    request
                        .header("authorization", &people[*user].header.1)
                        .json(&json!({"content": "Go"})),
                )
            });

        let mut counts = BTreeMap::new();
        for (status, body) in join_all(send).await {
            *counts
                .entry(format!(
                    "{status} {}",
                    body["error"]["code"].as_str().unwrap_or("ok")
                ))
                .or_insert(0) += 1;
        }
        assert_eq!(
            counts,
            [
                ("202 ok".into(), admitted),
                (refusal.into(), 100 - admitted)
            ]
            .into()
        );

        let lists = join_all(people.iter().map(|person| person.get("/runs"))).await;
        assert_eq!(
            lists
                .iter()
                .map(|list| each(&list.1, "id").len())
                .sum::<usize>(),
            admitted
        );
    }
}

#[tokio::test]
async fn a_hundred_messages_at_once_meet_each_cap_exactly_on_sqlite() {
    a_hundred_messages_at_once_meet_each_cap_exactly(|| None).await;
}

#[tokio::test]
async fn a_hundred_messages_at_once_meet_each_cap_exactly_on_postgres() {
    a_hundred_messages_at_once_meet_each_cap_exactly(|| Some(Postgres::start())).await;
}

#[tokio::test]
async fn a_refused_request_leaves_no_file() {
    let kiln = Kiln::custom("", [], |serve| _ = serve.args(["--role", "api"])).await;
    let project = kiln.project("vanilla").await;
    kiln.send(&project).await;
    let blobs = || {
        let folders = std::fs::read_dir(kiln.home.path(".local/share/appkiln/blobs")).unwrap();
        folders
            .flat_map(|folder| folder.unwrap().path().read_dir().unwrap())
            .count()
    };
    let before = blobs();

    for request in [
        kiln.api(Method::POST, &format!("/projects/{project}/messages"))
            .json(&json!({"content": "Unwanted", "images": [PNG]})),
        kiln.api(Method::PUT, &format!("/projects/{project}/files/new.txt"))
            .body("Unwanted"),
    ] {
        assert_eq!(refusal(request).await, (409, "project_busy".into()));
    }
    assert!(blobs() == before && !kiln.home.stored().contains("Unwanted"));
}

#[tokio::test]
async fn a_newcomer_passes_one_users_line_and_a_save_by_hand_passes_both() {
    let kiln = Kiln::with(
        "[limits]\nactive_runs_per_user = 0\n[worker]\nconcurrency = 1",
        [Reply::text("One.").held()],
    )
    .await;
    kiln.model.rule(|_| Reply::text("Hello."));
    let eager = kiln.owner();
    let late = kiln.member("late@example.com").await;
    let mut runs = vec![(&eager, eager.send(&eager.project().await).await)];
    until("the first is under way", || kiln.model.calls() == 1).await;

    for person in [&eager, &eager, &late, &late] {
        runs.push((person, person.send(&person.project().await).await));
    }

    let field = async |name: &str| {
        let read = runs
            .iter()
            .map(async |(person, run)| person.get(&format!("/runs/{run}")).await.1[name].as_i64());
        join_all(read).await
    };
    assert_eq!(
        field("queuePosition").await,
        [None, Some(2), Some(4), Some(1), Some(3)]
    );

    kiln.save(&eager.project().await, "index.html", "<h1>By hand</h1>")
        .await
        .preview();

    kiln.model.release();
    kiln.follow(&runs[2].1).await.log().await;
    let started = field("startedAt").await;
    assert!(
        [0, 3, 1, 4, 2]
            .map(|index| started[index].unwrap())
            .is_sorted(),
        "{started:?}"
    );
}

#[tokio::test]
async fn each_scope_has_its_limit_names_itself_and_is_logged() {
    let settings = "trusted_proxies = ['127.0.0.1']\n[limits]\nactive_runs_per_user = 0\n[github]\nclient_id = 'a'\nclient_secret = 'b'";
    let kiln = Kiln::custom(settings, [], |serve| {
        _ = serve.env_remove("APPKILN_LIMITS__MESSAGES_PER_MINUTE")
    })
    .await;
    kiln.model.rule(|_| Reply::text("Hello."));
    let owner = kiln.owner();
    let other = kiln.member("other@example.com").await;
    let project = owner.project().await;
    let theirs = other.project().await;
    let from = |request: RequestBuilder, host: usize| {
        request.header("x-forwarded-for", format!("192.0.2.{host}"))
    };
    let with_image = json!({"content": "Go", "images": [PNG]});
    type Nth<'a> = &'a dyn Fn(usize) -> RequestBuilder;
    let scopes: [(&str, usize, u64, Nth); 8] = [
        ("messages", 10, 60, &|_| owner.message(&project)),
        ("uploads", 6, 60, &|_| {
            other.message(&theirs).json(&with_image)
        }),
        ("quota_reads", 30, 60, &|_| owner.api(Method::GET, "/quota")),
        ("enhancements", 3, 60, &|_| {
            owner
                .api(Method::POST, "/enhance")
                .json(&json!({"content": "a shop"}))
        }),
        ("key_changes", 10, 900, &|_| {
            owner.api(Method::DELETE, "/keys/none")
        }),
        ("github", 20, 60, &|_| {
            kiln.bare(Method::GET, "/auth/github")
        }),
        ("sign_ins", 10, 60, &|_| {
            from(kiln.signing_in("no address", "wrong"), 200)
        }),
        ("failed_sign_ins", 20, 900, &|n| {
            from(kiln.signing_in("owner@example.com", "wrong"), n)
        }),
    ];

    for (scope, limit, period, request) in scopes {
        let mut refused = join_all((0..limit + 3).map(|n| request(n).send())).await;
        refused.retain(|response| response.as_ref().unwrap().status() == 429);
        assert_eq!(refused.len(), 3, "{scope}");

        let response = refused.remove(0).unwrap();
        assert_eq!(response.headers()["ratelimit-scope"], scope);
        assert!(
            (1..=period).contains(
                &response.headers()["retry-after"]
                    .to_str()
                    .unwrap()
                    .parse()
                    .unwrap()
            )
        );
        assert_has(
            &response.text().await.unwrap(),
            &format!("the limit is {limit} (limits.{scope}_per_"),
        );

        until("it is logged", || {
            kiln.home
                .log()
                .contains(&format!(r#"security="rate_limit" scope="{scope}""#))
        })
        .await;
    }
    assert_eq!(other.get("/quota").await.0, 200);
    assert_eq!(
        answer(from(kiln.signing_in("other@example.com", "wrong"), 201))
            .await
            .0,
        401
    );

    kiln.save(
        &owner.project().await,
        "index.html",
        "<h1>No limit on this</h1>",
    )
    .await
    .preview();
}

#[tokio::test]
async fn only_runs_that_succeed_use_up_the_quota_and_deleting_them_gives_nothing_back() {
    let replies = [
        Reply::error(400, "no"),
        page("Stopped").held(),
        page("One"),
        page("Two"),
    ];
    let kiln = Kiln::with("[quota]\nenabled = true\nruns_per_day = 2", replies).await;
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;
    let standing = async || {
        let response = owner.api(Method::GET, "/quota").send().await.unwrap();
        let left = response.headers()["ratelimit-remaining"]
            .to_str()
            .unwrap()
            .to_owned();
        let quota: Value = response.json().await.unwrap();
        assert_eq!(quota["remaining"].to_string(), left);

        ["used", "held", "remaining"].map(|field| quota[field].as_u64().unwrap())
    };

    kiln.ask(&project).await.ended("failed", "model_error");
    let run = kiln.send(&project).await;
    until("it is under way", || kiln.model.calls() == 2).await;
    assert_eq!(standing().await, [0, 1, 1]);

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    kiln.save(&project, "index.html", "<h1>Free</h1>")
        .await
        .preview();
    assert_eq!(standing().await, [0, 0, 2]);

    kiln.ask(&project).await.preview();
    kiln.ask(&project).await.preview();
    assert_eq!(owner.delete(&format!("/projects/{project}")).await, 204);

    let refused = owner.message(&owner.project().await).send().await.unwrap();
    let header = |name| refused.headers()[name].to_str().unwrap();
    assert_eq!(
        ["ratelimit-scope", "ratelimit-limit", "ratelimit-remaining"].map(header),
        ["daily_quota", "2", "0"]
    );
    assert_eq!(
        (refused.status().as_u16(), header("retry-after")),
        (429, header("ratelimit-reset"))
    );
    assert_eq!(standing().await, [2, 0, 0]);

    let said = Home::finish(
        kiln.home
            .command(&["quota"])
            .env("APPKILN_TOKEN", &kiln.token),
        "",
    )
    .await;
    assert_has(&said.ok().stdout, "0 of 2 runs are left");
}

#[tokio::test]
async fn a_repeated_request_gets_its_run_at_the_rate_limit_too() {
    let kiln = Kiln::custom("", [], |serve| {
        _ = serve.env("APPKILN_LIMITS__MESSAGES_PER_MINUTE", "1")
    })
    .await;
    let project = kiln.project("vanilla").await;
    let send = |key| {
        answer(
            kiln.owner()
                .message(&project)
                .header("idempotency-key", key),
        )
    };
    let first = send("1").await;
    let other = send("2").await;
    let again = send("1").await;
    assert_eq!(
        (other.0, again.0, &again.1["id"]),
        (429, 202, &first.1["id"])
    );
}
