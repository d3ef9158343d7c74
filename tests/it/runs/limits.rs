//! Rate limits, and the daily quota of runs.

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use crate::support::*;

#[tokio::test]
async fn each_scope_has_its_limit_names_itself_and_is_logged() {
    let settings = format!(
        "{NO_BROWSER}trusted_proxies = ['127.0.0.1']\n\
         [limits]\nactive_runs_per_user = 0\n\
         [github]\nclient_id = 'a'\nclient_secret = 'b'"
    );
    let kiln = Kiln::custom(&settings, [], |serve| {
        _ = serve.env_remove("APPKILN_LIMITS__MESSAGES_PER_MINUTE")
    })
    .await;
    kiln.model.rule(|_| Reply::text("Hello."));
    let owner = kiln.owner();
    let other = kiln.member("other@example.com").await;
    let project = owner.project().await;
    let other_project = other.project().await;

    let from = |request: RequestBuilder, host: usize| {
        request.header("x-forwarded-for", format!("192.0.2.{host}"))
    };
    let with_image = json!({"content": "Go", "images": [PNG]});
    type NthRequest<'a> = &'a dyn Fn(usize) -> RequestBuilder;
    // Each scope's name, its limit, its period in seconds, and a request that counts against it.
    let scopes: [(&str, usize, u64, NthRequest); 8] = [
        ("messages", 10, 60, &|_| owner.message(&project)),
        ("uploads", 6, 60, &|_| {
            other.message(&other_project).json(&with_image)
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
        let retry_after = response.headers()["retry-after"].to_str().unwrap();
        assert!((1..=period).contains(&retry_after.parse().unwrap()));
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
    let sign_in = from(kiln.signing_in("other@example.com", "wrong"), 201);
    assert_eq!(send_json(sign_in).await.0, 401);

    kiln.save(
        &owner.project().await,
        "index.html",
        "<h1>No limit on this</h1>",
    )
    .await
    .preview();
}

#[tokio::test]
async fn a_repeated_request_gets_its_run_at_the_rate_limit_too() {
    let kiln = Kiln::custom(NO_BROWSER, [], |serve| {
        _ = serve.env("APPKILN_LIMITS__MESSAGES_PER_MINUTE", "1")
    })
    .await;
    let project = kiln.project("vanilla").await;
    let send = |key| {
        send_json(
            kiln.owner()
                .message(&project)
                .header("idempotency-key", key),
        )
    };

    let first = send("1").await;
    let other = send("2").await;
    let again = send("1").await;

    assert_eq!(other.0, 429);
    assert_eq!(again.0, 202);
    assert_eq!(again.1["id"], first.1["id"]);
}

#[tokio::test]
async fn only_runs_that_succeed_use_up_the_quota_and_deleting_them_gives_nothing_back() {
    let replies = [
        Reply::error(400, "no"),
        page("Stopped").held(),
        page("One"),
        page("Two"),
    ];
    let kiln = Kiln::without_browser("[quota]\nenabled = true\nruns_per_day = 2", replies).await;
    let owner = kiln.owner();
    let project = kiln.project("vanilla").await;
    let quota_counts = async || {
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
    assert_eq!(quota_counts().await, [0, 1, 1]);

    kiln.post(&format!("/runs/{run}/cancel"), json!({})).await;
    kiln.save(&project, "index.html", "<h1>Free</h1>")
        .await
        .preview();
    assert_eq!(quota_counts().await, [0, 0, 2]);

    kiln.ask(&project).await.preview();
    kiln.ask(&project).await.preview();
    assert_eq!(owner.delete(&format!("/projects/{project}")).await, 204);

    let refused = owner.message(&owner.project().await).send().await.unwrap();
    let header = |name| refused.headers()[name].to_str().unwrap();
    assert_eq!(
        ["ratelimit-scope", "ratelimit-limit", "ratelimit-remaining"].map(header),
        ["daily_quota", "2", "0"]
    );
    assert_eq!(refused.status().as_u16(), 429);
    assert_eq!(header("retry-after"), header("ratelimit-reset"));
    assert_eq!(quota_counts().await, [2, 0, 0]);

    let mut command = kiln.home.command(&["quota"]);
    let output = Home::finish(command.env("APPKILN_TOKEN", &kiln.token), "").await;
    assert_has(&output.ok().stdout, "0 of 2 runs are left");
}
