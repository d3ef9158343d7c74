//! Who sees what, in plain words: in a run's log, and from the command that publishes.

use crate::support::*;

fn claims_read_by(who: Value) -> Value {
    json!({"claims": {"read": who, "update": "nobody", "delete": "nobody"}, "notes": "members"})
}

#[tokio::test]
async fn a_run_describes_the_collections_whose_rules_it_changed_and_marks_a_widening() {
    let kiln = Kiln::without_browser("", []).await;
    let private = claims_read_by(json!("creator"));
    let (project, _) = kiln.project_with_rules(private.clone()).await;
    let save = async |rules: String| kiln.save(&project, "data.json", &rules).await;

    let reformatted = save(format!("{private:#}")).await;
    assert!(reformatted.of("access").is_empty());

    let wider = save(claims_read_by(json!(["creator", "role:finance"])).to_string()).await;
    let sentences = [
        "People see their own claims.",
        "The finance role sees all claims.",
        "Members can add one.",
        "Nobody can edit or delete one.",
    ];
    assert_eq!(
        wider.of("access")[0]["collections"],
        json!([{"collection": "claims", "sentences": sentences, "changed": true, "widened": true}])
    );

    let narrower = save(private.to_string()).await;
    assert_eq!(narrower.of("access")[0]["collections"][0]["widened"], false);
}

#[tokio::test]
async fn the_build_command_prints_who_sees_what() {
    let rules = claims_read_by(json!("anyone")).to_string();
    let kiln = Kiln::without_browser("", [Reply::text(file("data.json", &rules))]).await;
    let project = kiln.project("vanilla").await;

    let built = kiln
        .run_as_owner(&["build", "--project", &project, "Open it"])
        .await
        .ok();
    assert_has(
        &built.stderr,
        "Who sees what in the preview:\n  claims (open to more people): Anyone who can open the \
         app sees all claims.",
    );
}

/// Returns a project whose preview has one claim, for the amount `"12"`.
async fn project_with_a_claim(kiln: &Kiln) -> String {
    let rules = claims_read_by(json!(["creator", "role:finance"]));
    let (project, preview) = kiln.project_with_rules(rules).await;
    let visitor = kiln.owner().enter(&preview).await;
    visitor.create("claims", json!({"amount": "12"})).await;
    project
}

async fn amounts_on_the_site(kiln: &Kiln, project: &str) -> Vec<String> {
    let claims = kiln
        .get(&format!("/projects/{project}/data/site/claims"))
        .await;
    each(&claims, "amount")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[tokio::test]
async fn a_script_that_publishes_is_told_of_unheld_roles_and_gets_an_empty_site() {
    let kiln = Kiln::without_browser("", []).await;
    let project = project_with_a_claim(&kiln).await;

    let published = kiln
        .run_as_owner(&["projects", "publish", &project])
        .await
        .ok();
    assert_has(&published.stderr, "claims: People see their own claims.");
    assert_has(&published.stderr, "Nobody has the role finance yet.");
    assert_has(&published.stderr, "The site starts empty");
    assert_eq!(published.stdout.lines().count(), 1);
    assert!(amounts_on_the_site(&kiln, &project).await.is_empty());
}

#[tokio::test]
async fn a_first_publish_asks_a_terminal_how_the_site_starts() {
    let kiln = Kiln::without_browser("", []).await;
    let project = project_with_a_claim(&kiln).await;

    // `script` gives the command a terminal, and types its own input there.
    let line = format!(
        "'{}' projects publish {project}",
        env!("CARGO_BIN_EXE_appkiln")
    );
    let mut command = kiln.home.program("script", &["-qec", &line, "/dev/null"]);
    let published = Home::finish(
        command.env("APPKILN_TOKEN", &kiln.token),
        "maybe\npreview\n",
    )
    .await
    .ok();

    let questions = published
        .stdout
        .matches("a copy of the preview's 1 document?");
    assert_eq!(questions.count(), 2, "{}", published.stdout);
    assert_eq!(amounts_on_the_site(&kiln, &project).await, ["12"]);
}

#[tokio::test]
async fn the_command_names_openings_and_misfits_at_once_and_needs_a_flag_for_each() {
    let kiln = Kiln::without_browser("", []).await;
    let project = project_with_a_claim(&kiln).await;
    let publish = async |flags: &[&str]| {
        let args = [&["projects", "publish", &project], flags].concat();
        kiln.run_as_owner(&args).await
    };
    let live_version =
        async || kiln.get(&format!("/projects/{project}/site")).await["version"].take();
    publish(&["--data", "preview"]).await.ok();

    let preview_claims = format!("/projects/{project}/data/preview/claims");
    kiln.owner().delete(&preview_claims).await;
    let mut rules = claims_read_by(json!("members"));
    rules["claims"]["fields"] = json!({"amount": "number"});
    kiln.save(&project, "data.json", &rules.to_string()).await;

    let refusal = publish(&[]).await.stderr;
    assert_has(&refusal, "claims (open to more people)");
    assert_has(&refusal, "! All members who may open the site could read");
    assert_has(&refusal, "amount");
    assert_has(&refusal, "--confirm-access");
    assert_has(
        &publish(&["--confirm-access"]).await.stderr,
        "--confirm-misfits",
    );
    assert_eq!(live_version().await, 1);

    publish(&["--confirm-access", "--confirm-misfits"])
        .await
        .ok();
    assert_eq!(live_version().await, 2);
    assert_eq!(amounts_on_the_site(&kiln, &project).await, ["12"]);
}
