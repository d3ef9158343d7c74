//! The tokens that GitHub's OAuth gives: their scopes, and their renewal when they expire.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

/// A lifetime so short that the token is renewed before its next use.
const NEARLY_OVER: Option<u32> = Some(1);

/// Signs a new member in, and returns the cookie of their session.
async fn join(kiln: &Kiln) -> String {
    let invite = ["user", "invite", "new@example.com"];
    let link = kiln.home.run(&invite).await.ok().stdout;
    let form = json!({"token": secret(&link), "password": PASSWORD});

    kiln.session(kiln.form("/join", form)).await.header.1
}

fn member<'a>(kiln: &'a Kiln, session: &str) -> Person<'a> {
    Person {
        kiln,
        header: ("cookie", session.to_owned()),
    }
}

/// Connects a member's GitHub account, as their browser does.
async fn connect_github(member: &Person<'_>) {
    let kiln = member.kiln;
    let start = member.api(Method::POST, "/git/oauth").json(&json!({}));
    let started = start.send().await.unwrap();
    let cookies = format!("{}; {}", cookie_of(&started), member.header.1);

    let authorization: Value = started.json().await.unwrap();
    let agreed = kiln.http.get(text(&authorization["url"])).send().await;
    let callback = location(&agreed.unwrap());

    let back = kiln.bare(Method::GET, callback.split_once("/api/v1").unwrap().1);
    let response = back.header("cookie", cookies).send().await.unwrap();
    assert_eq!(location(&response), "/account?github=connected");
}

/// Lists a member's repositories through the node at `address`.
async fn list_repositories(address: &str, session: &str) -> (u16, Value) {
    let url = format!("http://{address}/api/v1/git/repositories");
    send_json(http().get(url).header("cookie", session)).await
}

#[tokio::test]
async fn an_expired_token_is_renewed_once_for_all_nodes_even_if_the_first_client_hangs_up() {
    let forge = Forge::start().await;
    let github = || forge.oauth.state.lock();
    let kiln = Kiln::without_browser(&forge.as_github(), []).await;
    let mut serve = kiln.home.command(&["serve", "--role", "api"]);
    serve.args(["--listen", "127.0.0.1:0"]);
    let (_second_node, second_address) = kiln.home.serve(&mut serve).await;

    let session = join(&kiln).await;
    github().lifetime = NEARLY_OVER;
    connect_github(&member(&kiln, &session)).await;
    github().access_tokens.clear();
    github().lifetime = None;

    // GitHub has used up the refresh token, but has not answered yet.
    let answers = forge.oauth.answers.lock().await;
    tokio::select! {
        answer = list_repositories(&kiln.address, &session) => panic!("{answer:?}"),
        () = until("GitHub is asked", || github().refreshes == 1) => {}
    }

    let nodes = [&kiln.address, &second_address].repeat(3);
    let waiting = join_all(nodes.iter().map(|node| list_repositories(node, &session)));
    let answer_late = async {
        // Other requests are served meanwhile.
        for _ in 0..5 {
            assert_eq!(member(&kiln, &session).get("/git/credentials").await.0, 200);
        }
        drop(answers);
    };

    for (status, body) in tokio::join!(waiting, answer_late).0 {
        assert_eq!(status, 200, "{body}");
    }
    assert_eq!(github().refreshes, 1);

    let kept = kiln.home.stored() + &kiln.home.log();
    assert!(!kept.contains("made-up-access") && !kept.contains("made-up-refresh"));
}

#[tokio::test]
async fn a_refresh_token_outlasts_a_new_secret_key_and_one_that_is_revoked_asks_to_connect_again() {
    let forge = Forge::start().await;
    let github = || forge.oauth.state.lock();
    let old_key = "ab".repeat(32);
    let settings = format!("secret_key = '{old_key}'\n{}", forge.as_github());
    let mut kiln = Kiln::without_browser(&settings, []).await;

    let session = join(&kiln).await;
    github().lifetime = NEARLY_OVER;
    connect_github(&member(&kiln, &session)).await;

    let new_key = "cd".repeat(32);
    let mut rotate = kiln.home.command(&["keys", "rotate"]);
    rotate.env("APPKILN_SECRET_KEY", &new_key);
    rotate.env("APPKILN_PREVIOUS_SECRET_KEYS", format!("['{old_key}']"));
    Home::finish(&mut rotate, "").await.ok();
    kiln.replace(&[("APPKILN_SECRET_KEY", &new_key)]).await;
    assert_eq!(kiln.audited("key.rotated").await, ["operator"]);

    // Each renewal needs the refresh token that the one before it stored.
    for refreshes in [1, 2] {
        github().access_tokens.clear();
        assert_eq!(list_repositories(&kiln.address, &session).await.0, 200);
        assert_eq!(github().refreshes, refreshes);
    }

    github().refresh_tokens.clear();
    let (status, body) = list_repositories(&kiln.address, &session).await;
    assert_eq!(
        (status, text(&body["error"]["code"])),
        (409, "no_credential")
    );
    assert_has(text(&body["error"]["hint"]), "Connect it again");

    let (_, credentials) = member(&kiln, &session).get("/git/credentials").await;
    assert_eq!(credentials["items"], json!([]));
}

#[tokio::test]
async fn a_workflow_file_is_pushed_after_connecting_and_a_token_without_the_scope_is_told_so() {
    let forge = Forge::start().await;
    let kiln = Kiln::without_browser(&forge.as_github(), []).await;
    let session = join(&kiln).await;
    let member = member(&kiln, &session);

    let project = member.project().await;
    let workflow = format!("/projects/{project}/files/.github/workflows/ci.yml");
    let save = member.api(Method::PUT, &workflow).body("on: push\n");
    kiln.finish(save).await.ended("succeeded", "built");

    let token = json!({"token": FORGE_TOKEN});
    assert_eq!(member.post("/git/credentials", token).await.0, 201);
    let create = format!("/projects/{project}/remote/github");
    assert_eq!(member.post(&create, json!({"name": "app"})).await.0, 201);

    let push = format!("/projects/{project}/push");
    let (status, body) = member.post(&push, json!({})).await;
    assert_eq!((status, text(&body["error"]["code"])), (422, "git_refused"));
    assert_has(text(&body["error"]["hint"]), "`workflow` scope");

    // git itself is given the renewed token.
    forge.oauth.state.lock().lifetime = NEARLY_OVER;
    connect_github(&member).await;
    forge.oauth.state.lock().access_tokens.clear();

    let (status, body) = member.post(&push, json!({})).await;
    assert_eq!(status, 200, "{body}");
    assert_has(
        &git(&forge.bare("someone/app"), &["ls-tree", "-r", "main"]),
        ".github/workflows/ci.yml",
    );
}
