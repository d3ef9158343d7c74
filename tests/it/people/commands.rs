//! Tests of the commands for groups, collaborators, an app's people, sessions, mail and the audit
//! trail.

use crate::support::*;

/// A group's name with the characters that mean something in a URL.
const ODD_GROUP: &str = "/R&D + QA #1? 50%";
/// An address with such characters.
const ODD_ADDRESS: &str = "a+b/c#d@example.com";

/// Runs a command as someone who has an API token.
macro_rules! run {
    ($person:expr, $($arg:expr),+) => {{
        let mut command = $person.kiln.client(&[$($arg),+]);
        command.env("APPKILN_TOKEN", $person.header.1.trim_start_matches("Bearer "));
        Home::finish(&mut command, "").await
    }};
}

/// Asserts that a table has a row with these cells next to each other.
#[track_caller]
fn assert_row(table: &str, cells: &str) {
    let has_cells = |row: &str| {
        Vec::from_iter(row.split_whitespace())
            .join(" ")
            .contains(cells)
    };
    assert!(table.lines().any(has_cells), "no `{cells}` in:\n{table}");
}

fn with_wrong_password(smtp: &Smtp) -> String {
    smtp.settings().replace("made-up", "made-up-wrong")
}

/// Runs `doctor`, and returns one of its checks.
async fn doctor_check(home: &Home, name: &str) -> Value {
    let output = home.run(&["doctor", "--json"]).await;
    let report: Value = serde_json::from_str(&output.stdout).unwrap();

    let checks = report["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == name);
    check.unwrap_or_else(|| panic!("{report}")).clone()
}

/// Gives the harness's own user a password, and signs them in to two browsers.
async fn two_browsers(kiln: &Kiln) -> [Person<'_>; 2] {
    let mut set_password = kiln
        .home
        .command(&["user", "password", "owner@example.com"]);
    Home::finish(&mut set_password, PASSWORD).await.ok();

    let sign_in = |browser: &str| {
        let request = kiln.signing_in("owner@example.com", PASSWORD);
        kiln.session(request.header("user-agent", browser))
    };
    [sign_in("Older/1").await, sign_in("Newer/2").await]
}

#[tokio::test]
async fn a_group_is_managed_whatever_its_name_and_its_members_addresses_hold() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    kiln.member(ODD_ADDRESS).await;

    run!(admin, "groups", "create", ODD_GROUP).ok();
    run!(admin, "groups", "add", ODD_GROUP, ODD_ADDRESS).ok();
    let listed = run!(kiln.owner(), "groups", "list").ok();
    assert_row(&listed.stdout, &format!("{ODD_GROUP} local 1"));

    run!(admin, "groups", "rename", ODD_GROUP, "a/b").ok();
    let members = run!(admin, "groups", "members", "a/b").ok();
    assert_row(&members.stdout, &format!("{ODD_ADDRESS} never"));

    run!(admin, "groups", "remove", "a/b", ODD_ADDRESS).ok();
    let members = run!(admin, "groups", "members", "a/b").ok();
    assert_eq!(members.stdout, "");
    assert_has(&members.stderr, "has no members");

    let refused = run!(kiln.owner(), "groups", "delete", "a/b");
    assert_eq!(refused.code, 1);
    assert_has(&refused.stderr, "administrator");

    run!(admin, "groups", "delete", "a/b").ok();
    assert_eq!(
        run!(admin, "groups", "list", "--json").json()["items"],
        json!([])
    );
}

#[tokio::test]
async fn a_project_is_shared_with_a_colleague_and_a_group_and_taken_back() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let colleague = kiln.member(ODD_ADDRESS).await;
    let id = &kiln.project("vanilla").await;
    let path = format!("/projects/{id}");

    let shared = run!(owner, "projects", "share", id, "--with", ODD_ADDRESS).ok();
    assert_row(&shared.stdout, &format!("With {ODD_ADDRESS}, to view"));
    assert_eq!(colleague.get(&path).await.0, 200);

    let admin = kiln.admin().await;
    run!(admin, "groups", "create", ODD_GROUP).ok();
    let group = &format!("group:{ODD_GROUP}");
    let shared = run!(
        owner, "projects", "share", id, "--with", group, "--access", "edit"
    )
    .ok();
    assert_has(&shared.stderr, "has no members yet");

    let left = run!(
        owner,
        "projects",
        "share",
        id,
        "--remove",
        ODD_ADDRESS,
        "--json"
    )
    .json();
    assert_eq!(
        left["collaborators"],
        json!([{"who": group, "access": "edit", "members": 0}])
    );
    assert_eq!(colleague.get(&path).await.0, 404);
}

#[tokio::test]
async fn adding_one_of_an_apps_people_again_replaces_their_roles() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    kiln.member(ODD_ADDRESS).await;
    let id = &kiln.project("vanilla").await;
    let who = ODD_ADDRESS;

    let added = run!(
        owner, "projects", "people", id, "--add", who, "--role", "B", "--role", "a"
    );
    assert_eq!(added.ok().stdout, "", "a member needs no link");
    let listed = run!(owner, "projects", "people", id).ok();
    assert_row(&listed.stdout, &format!("{who} member active a,b"));

    let changed = run!(
        owner, "projects", "people", id, "--add", who, "--role", "c", "--json"
    );
    assert_eq!(changed.json()["roles"], json!(["c"]));

    run!(owner, "projects", "people", id, "--remove", who).ok();
    assert_eq!(
        run!(owner, "projects", "people", id, "--json").json()["items"],
        json!([])
    );
}

#[tokio::test]
async fn a_group_with_no_members_is_added_to_an_apps_people_with_a_warning() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let id = &kiln.project("vanilla").await;
    run!(admin, "groups", "create", ODD_GROUP).ok();

    let group = &format!("group:{ODD_GROUP}");
    let added = run!(owner, "projects", "people", id, "--add", group).ok();
    assert_has(&added.stderr, "has no members yet");

    let listed = run!(owner, "projects", "people", id).ok();
    assert_row(&listed.stdout, &format!("{group} group of 0"));
}

#[tokio::test]
async fn a_guest_is_given_a_link_and_the_owner_is_told_while_the_site_shuts_guests_out() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let id = &kiln.project("vanilla").await;
    let guest = "guest@example.org";

    let invited = run!(owner, "projects", "people", id, "--add", guest).ok();
    assert_has(&invited.stdout, "/join#");
    assert_has(&invited.stderr, "Send this link to guest@example.org");
    assert_has(
        &invited.stderr,
        &format!("appkiln projects access {id} --site chosen"),
    );

    run!(owner, "projects", "access", id, "--site", "chosen").ok();
    let repeated = run!(owner, "projects", "people", id, "--add", guest).ok();
    assert_eq!(repeated.stdout, "");
    assert_has(&repeated.stderr, "still open");
    assert!(
        !repeated.stderr.contains("cannot open"),
        "{}",
        repeated.stderr
    );

    let link = run!(owner, "projects", "people", id, "--link", guest)
        .ok()
        .stdout;
    assert_ne!(link, invited.stdout);
    let join = json!({"token": secret(&link), "password": PASSWORD, "name": "Gus"});
    let (status, joined) = send_json(kiln.form("/join", join)).await;
    assert!(status < 300, "{joined}");

    let listed = run!(owner, "projects", "people", id).ok();
    assert_row(&listed.stdout, "guest@example.org guest active - Gus");
}

#[tokio::test]
async fn sign_up_is_turned_on_only_for_a_public_app() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let id = &kiln.project("vanilla").await;

    let refused = run!(owner, "projects", "access", id, "--sign-up", "true");
    assert_eq!(refused.code, 1);
    assert_has(&refused.stderr, "only at a public app");

    let opened = run!(
        owner,
        "projects",
        "access",
        id,
        "--site",
        "public",
        "--sign-up",
        "true"
    );
    assert_has(&opened.ok().stdout, "Site     public\nSign-up  true");

    let closed = run!(
        owner,
        "projects",
        "access",
        id,
        "--sign-up",
        "false",
        "--json"
    );
    assert_eq!(closed.json()["signUp"], false);
}

#[tokio::test]
async fn an_app_that_is_published_to_chosen_people_is_listed_for_them_alone() {
    let kiln = Kiln::without_browser("", [page("Claims")]).await;
    let owner = kiln.owner();
    let colleague = kiln.member("ann@example.com").await;
    let id = &kiln.project("vanilla").await;
    kiln.ask(id).await;

    let published = run!(
        owner,
        "projects",
        "publish",
        id,
        "--name",
        "claims",
        "--audience",
        "chosen"
    )
    .ok();
    assert_has(&published.stderr, &format!("appkiln projects people {id}"));
    assert_has(&run!(colleague, "apps").ok().stderr, "no published apps");

    run!(owner, "projects", "people", id, "--add", "ann@example.com").ok();
    let url = published.stdout.trim();
    let found = run!(colleague, "apps", "claim").ok();
    assert_row(&found.stdout, &format!("{url} owner@example.com chosen"));
    assert_eq!(
        run!(colleague, "apps", "payroll", "--json").json()["items"],
        json!([])
    );
}

#[tokio::test]
async fn the_audit_trail_is_filtered_limited_and_exported() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    for name in ["One", "Two", "Three"] {
        run!(admin, "groups", "create", name).ok();
    }

    let found = run!(admin, "audit", "--actor", "admin@", "--subject", "two").ok();
    assert_row(&found.stdout, "admin@example.com group.created group:Two");
    assert_eq!(found.stdout.lines().count(), 2, "{}", found.stdout);

    let time = found
        .stdout
        .lines()
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    let (day, _) = time.split_once('T').unwrap();
    assert_has(
        &run!(admin, "audit", "--since", day, "--until", day)
            .ok()
            .stdout,
        "group:Two",
    );
    assert!(
        !run!(admin, "audit", "--until", time)
            .ok()
            .stdout
            .contains("group:Two")
    );
    assert_has(
        &run!(admin, "audit", "--since", "2999-01-01").ok().stderr,
        "No entry",
    );

    let newest = run!(
        admin, "audit", "--action", "group", "--limit", "1", "--json"
    );
    assert_has(&newest.stderr, "raise --limit");
    assert_eq!(newest.json()["items"][0]["subject"], "group:Three");

    let csv = run!(admin, "audit", "--action", "group.created", "--csv")
        .ok()
        .stdout;
    assert_eq!(csv.lines().count(), 4, "{csv}");
    assert_eq!(run!(kiln.owner(), "audit").code, 1);
}

#[tokio::test]
async fn a_member_ends_one_session_and_then_all() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();
    let [older, newer] = two_browsers(&kiln).await;

    let listed = run!(owner, "sessions", "list").ok().stdout;
    let row = listed.lines().find(|row| row.ends_with("Older/1")).unwrap();
    assert_row(row, "password 127.0.0.1");

    run!(owner, "sessions", "end", row.split(' ').next().unwrap()).ok();
    assert_eq!(older.get("/projects").await.0, 401);
    assert_eq!(newer.get("/projects").await.0, 200);

    run!(owner, "sessions", "end", "--all").ok();
    assert_eq!(newer.get("/projects").await.0, 401);
    assert_has(&run!(owner, "sessions", "list").ok().stderr, "No browser");
}

#[tokio::test]
async fn an_administrator_lists_and_ends_another_members_sessions() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    let browsers = two_browsers(&kiln).await;

    let listed = run!(
        admin,
        "sessions",
        "list",
        "--user",
        "owner@example.com",
        "--json"
    )
    .json();
    assert_eq!(listed["items"].as_array().unwrap().len(), 2);

    run!(
        admin,
        "sessions",
        "end",
        "--all",
        "--user",
        "owner@example.com"
    )
    .ok();
    for browser in browsers {
        assert_eq!(browser.get("/projects").await.0, 401);
    }
}

#[tokio::test]
async fn a_token_is_made_and_listed_with_its_expiry() {
    let kiln = Kiln::start([]).await;
    let owner = kiln.owner();

    let created = run!(owner, "tokens", "create", "CI", "--expires-in", "30d").ok();
    assert_eq!(
        kiln.with_token(&created.stdout).get("/projects").await.0,
        200
    );

    let token = &run!(owner, "tokens", "list", "--json").json()["items"][0];
    let life = token["expiresAt"].as_f64().unwrap() - token["createdAt"].as_f64().unwrap();
    assert_eq!((life / 86_400_000.0).round(), 30.0);

    let expiry = created.stderr.trim().rsplit(' ').next().unwrap();
    let listed = run!(owner, "tokens", "list").ok().stdout;
    assert_has(&listed, expiry.trim_end_matches('.'));
    assert_has(&listed, "never");
}

#[tokio::test]
async fn a_leavers_mirrored_run_is_counted_and_handed_over() {
    let kiln = Kiln::start([]).await;
    let admin = kiln.admin().await;
    run!(kiln.owner(), "mirror", "--", "true").ok();

    let runs = run!(kiln.owner(), "runs", "list", "--json").json();
    let shown = run!(kiln.owner(), "runs", "show", text(&runs["items"][0]["id"])).ok();
    assert_has(&shown.stdout, "Author   owner@example.com");

    let listed = run!(admin, "user", "list").ok();
    assert_row(&listed.stdout, "owner@example.com member enabled 0 1 no");

    run!(admin, "user", "disable", "owner@example.com").ok();
    let handed = run!(
        admin,
        "user",
        "transfer",
        "owner@example.com",
        "admin@example.com"
    )
    .ok();
    assert_has(
        &handed.stderr,
        "Mirrored runs handed to admin@example.com: 1",
    );
}

#[tokio::test]
async fn a_test_message_is_sent_and_links_are_said_to_be_mailed() {
    let smtp = Smtp::start().await;
    let kiln = Kiln::with(&smtp.settings(), []).await;
    let admin = kiln.admin().await;

    let tested = run!(admin, "mail", "test").ok();
    assert_has(&tested.stderr, "accepted a message to admin@example.com");
    smtp.message(1, "admin@example.com").await;
    assert_row(&run!(admin, "mail", "list").ok().stdout, "delivered 1");

    let id = &kiln.project("vanilla").await;
    for output in [
        run!(
            kiln.owner(),
            "projects",
            "people",
            id,
            "--add",
            "guest@example.org"
        ),
        run!(admin, "user", "invite", "new@example.com"),
        run!(admin, "user", "reset", "owner@example.com"),
    ] {
        assert_has(&output.stderr, "also mailed to");
        assert_has(&output.ok().stdout, "/join#");
    }
}

#[tokio::test]
async fn a_test_message_that_is_refused_exits_with_1_and_the_fault() {
    let smtp = Smtp::start().await;
    let kiln = Kiln::with(&with_wrong_password(&smtp), []).await;
    let admin = kiln.admin().await;

    let tested = run!(admin, "mail", "test");
    assert_eq!(tested.code, 1);
    assert_has(&tested.stderr, "Wrong password");
    assert_has(&run!(admin, "mail", "list").ok().stdout, "Wrong password");
}

#[tokio::test]
async fn a_test_message_is_not_waited_for_when_nothing_would_send_it() {
    let home = Home::new();
    assert_has(&home.run(&["mail", "test"]).await.stderr, "sends no mail");

    let smtp = Smtp::start().await;
    home.configure(&smtp.settings());
    let tested = home.run(&["mail", "test"]).await;
    assert_eq!(tested.code, 1);
    assert_has(&tested.stderr, "waits for `appkiln serve`");
}

#[tokio::test]
async fn doctor_signs_in_to_the_smtp_server() {
    let home = Home::new();
    let smtp = Smtp::start().await;

    home.configure(&smtp.settings());
    assert_eq!(doctor_check(&home, "mail").await["ok"], true);

    home.configure(&with_wrong_password(&smtp));
    let check = doctor_check(&home, "mail").await;
    assert_eq!(check["ok"], false);
    assert_has(text(&check["detail"]), "Wrong password");
}

#[tokio::test]
async fn doctor_prints_the_redirect_url_and_requires_the_provider_when_passwords_are_off() {
    let home = Home::new();
    let mut provider = IdentityProvider::start().await;
    let callback = "http://localhost:7123/api/v1/auth/oidc/callback";
    let client = http().put(format!("{}/test/client", provider.issuer));
    client
        .json(&json!({"redirectUri": callback}))
        .send()
        .await
        .unwrap();
    home.configure(&format!(
        "listen = '127.0.0.1:7123'\n{}passwords = false\n",
        provider.settings()
    ));

    let check = doctor_check(&home, "sso").await;
    assert_eq!(check["ok"], true, "{check}");
    assert_has(text(&check["detail"]), callback);

    provider.process.kill().await.unwrap();
    let check = doctor_check(&home, "sso").await;
    assert_eq!(check["ok"], false);
    assert_eq!(check["required"], true);
}

#[tokio::test]
async fn flags_that_cannot_be_obeyed_are_wrong_usage() {
    let home = Home::new();

    for line in [
        "groups create ..",
        "runs share ID --with a@example.com",
        "projects share ID --access edit",
        "projects share ID --with nobody",
        "projects people ID --role finance",
        "projects people ID --remove a@example.com --role finance",
        "projects people ID --add a@example.com --remove b@example.com",
        "projects access ID --sign-up",
        "sessions end",
        "sessions end ..",
        "sessions end ses_1 --all",
        "sessions end ses_1 --user a@example.com",
        "sessions end --user a@example.com",
        "tokens create CI --expires-in 30",
        "audit --since yesterday",
        "audit --csv --limit 5",
    ] {
        let args: Vec<_> = line.split(' ').collect();
        assert_eq!(home.run(&args).await.code, 2, "{line}");
    }
}
