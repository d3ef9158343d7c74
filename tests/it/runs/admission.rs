//! Which runs are admitted, and the order in which they start.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// One cap, the users and projects that run into it, and the expected outcome of 100 messages.
struct Cap {
    settings: &'static str,
    users: usize,
    projects_per_user: usize,
    admitted: usize,
    /// The status and error code of all the others.
    refusal: &'static str,
}

const CAPS: [Cap; 4] = [
    Cap {
        settings: "",
        users: 1,
        projects_per_user: 1,
        admitted: 1,
        refusal: "409 project_busy",
    },
    Cap {
        settings: "",
        users: 1,
        projects_per_user: 100,
        admitted: 2,
        refusal: "429 active_runs_per_user",
    },
    Cap {
        settings: "[limits]\nactive_runs = 7\nactive_runs_per_user = 0",
        users: 10,
        projects_per_user: 10,
        admitted: 7,
        refusal: "429 active_runs",
    },
    Cap {
        settings: "[limits]\nactive_runs_per_user = 0\n[quota]\nenabled = true",
        users: 1,
        projects_per_user: 100,
        admitted: 10,
        refusal: "429 daily_quota",
    },
];

/// Sends the messages to two servers on one database. There is no worker, so every admitted run
/// stays active.
async fn a_hundred_messages_at_once_meet_each_cap_exactly(database: impl Fn() -> Option<Postgres>) {
    for cap in CAPS {
        let postgres = database();
        let settings = match &postgres {
            Some(postgres) => postgres.settings() + cap.settings,
            None => cap.settings.to_owned(),
        };
        let kiln = Kiln::custom(&settings, [], |serve| _ = serve.args(["--role", "api"])).await;
        let args = ["serve", "--role", "api", "--listen", "127.0.0.1:0"];
        let (_second, other) = kiln.home.serve(&mut kiln.home.command(&args)).await;

        let mut people = Vec::new();
        let mut targets = Vec::new();
        for user in 0..cap.users {
            let person = kiln.member(&format!("{user}@example.com")).await;
            for project in join_all((0..cap.projects_per_user).map(|_| person.project())).await {
                targets.push((user, project));
            }
            people.push(person);
        }

        let mut requests = Vec::new();
        for number in 0..100 {
            let (user, project) = &targets[number % targets.len()];
            let address = [&kiln.address, &other][number % 2];
            let request = kiln
                .http
                .post(format!(
                    "http://{address}/api/v1/projects/{project}/messages"
                ))
                .header("authorization", &people[*user].header.1)
                .json(&json!({"content": "Go"}));
            requests.push(send_json(request));
        }

        let mut counts = BTreeMap::new();
        for (status, body) in join_all(requests).await {
            let code = body["error"]["code"].as_str().unwrap_or("ok");
            *counts.entry(format!("{status} {code}")).or_insert(0) += 1;
        }

        let expected = [
            ("202 ok".to_owned(), cap.admitted),
            (cap.refusal.to_owned(), 100 - cap.admitted),
        ];
        assert_eq!(counts, BTreeMap::from(expected));

        let lists = join_all(people.iter().map(|person| person.get("/runs"))).await;
        let stored: usize = lists.iter().map(|(_, list)| each(list, "id").len()).sum();
        assert_eq!(stored, cap.admitted);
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

    assert_eq!(blobs(), before);
    assert!(!kiln.home.stored().contains("Unwanted"));
}

#[tokio::test]
async fn a_newcomer_overtakes_one_users_queue_and_a_manual_save_overtakes_both() {
    let kiln = Kiln::without_browser(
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
