//! The names of sites: who gets one, and who keeps it after its site has left it.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn a_freed_name_is_reserved_until_an_administrator_releases_it() {
    let kiln = Kiln::without_browser("", [page("Shop")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let other = kiln.member("other@example.com").await;
    let project = owner.project().await;
    let other_project = other.project().await;
    let claim = async |person: &Person<'_>, project: &str, name: &str| {
        person
            .patch(&format!("/projects/{project}/site"), json!({"name": name}))
            .await
            .0
    };

    kiln.ask(&project).await.preview();
    kiln.site(&project, "renamed").await;
    assert_eq!(claim(&owner, &project, "deleted").await, 200);
    assert_eq!(
        admin.delete("/reserved-names/deleted").await,
        404,
        "a site still has it"
    );

    owner.delete(&format!("/projects/{project}")).await;

    assert_eq!(claim(&other, &other_project, "renamed").await, 409);
    assert_eq!(claim(&other, &other_project, "deleted").await, 409);
    assert_eq!(
        each(&admin.get("/reserved-names").await.1, "name"),
        ["deleted", "renamed"]
    );
    assert_eq!(claim(&owner, &owner.project().await, "renamed").await, 200);

    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    assert_has(
        &kiln.cli("names list").await.ok().stdout,
        "deleted  owner@example.com",
    );

    kiln.cli("names release deleted").await.ok();
    assert_eq!(claim(&other, &other_project, "deleted").await, 200);
    assert_eq!(
        kiln.audited("site.name_released").await,
        ["owner@example.com"]
    );
}

/// Checks the rules for claiming a name, on the database that `settings` name.
async fn a_name_goes_to_one_claimant_and_is_never_a_previews_or_reserved(settings: &str) {
    let settings = format!(
        "{settings}\npublic_url = 'http://build.example.test'\n[preview]\ndomain = 'example.test'"
    );
    let kiln = Kiln::without_browser(&settings, [page("One")]).await;
    let projects = join_all((0..8).map(|_| kiln.project("vanilla"))).await;
    let claim = async |project: &String, name: &str| {
        kiln.owner()
            .patch(&format!("/projects/{project}/site"), json!({"name": name}))
            .await
            .0
    };
    let mut statuses = join_all(projects.iter().map(|project| claim(project, "wanted"))).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);

    let log = kiln.ask(&projects[0]).await;
    let preview = log.preview()["http://".len()..].split('.').next().unwrap();
    let other = kiln.project("vanilla").await;

    for (name, reason) in [
        ("wanted", "taken"),
        (preview, "taken"),
        ("build", "reserved"),
        ("www", "reserved"),
        ("ab", "3 to 63"),
        ("Big", "3 to 63"),
    ] {
        assert_has(
            text(&kiln.get(&format!("/site-name?name={name}")).await["reason"]),
            reason,
        );
        assert!((400..500).contains(&claim(&other, name).await), "{name}");
    }

    for host in ["www", "wanted", "unknown", "a.wanted"] {
        assert_eq!(
            read(kiln.app(Method::GET, &format!("http://{host}.example.test"), "/")).await,
            (404, "There is no app at this address.\n".into())
        );
    }

    let suggested = kiln.get(&format!("/site-name?projectId={other}")).await;
    assert!(text(&suggested["name"]).starts_with("app-"), "{suggested}");
    assert_eq!(suggested["available"], true, "{suggested}");
}

#[tokio::test]
async fn names_on_sqlite() {
    a_name_goes_to_one_claimant_and_is_never_a_previews_or_reserved("").await;
}

#[tokio::test]
async fn names_on_postgres() {
    let postgres = Postgres::start();
    a_name_goes_to_one_claimant_and_is_never_a_previews_or_reserved(&postgres.settings()).await;
}
