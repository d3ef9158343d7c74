//! A name that a site has left stays with its last owner.

use crate::support::*;

#[tokio::test]
async fn a_freed_name_is_reserved_until_an_administrator_releases_it() {
    let kiln = Kiln::start([page("Shop")]).await;
    let owner = kiln.owner();
    let admin = kiln.admin().await;
    let other = kiln.member("other@example.com").await;
    let project = owner.project().await;
    let theirs = other.project().await;
    let take = async |who: &Person<'_>, project: &str, name: &str| {
        who.patch(&format!("/projects/{project}/site"), json!({"name": name}))
            .await
            .0
    };

    kiln.ask(&project).await.preview();
    kiln.site(&project, "renamed").await;
    assert_eq!(take(&owner, &project, "deleted").await, 200);
    assert_eq!(
        admin.delete("/reserved-names/deleted").await,
        404,
        "a site still has it"
    );

    owner.delete(&format!("/projects/{project}")).await;

    assert_eq!(
        [
            take(&other, &theirs, "renamed").await,
            take(&other, &theirs, "deleted").await
        ],
        [409, 409]
    );
    assert_eq!(
        each(&admin.get("/reserved-names").await.1, "name"),
        ["deleted", "renamed"]
    );
    assert_eq!(take(&owner, &owner.project().await, "renamed").await, 200);

    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    assert_has(
        &kiln.cli("names list").await.ok().stdout,
        "deleted  owner@example.com",
    );

    kiln.cli("names release deleted").await.ok();
    assert_eq!(take(&other, &theirs, "deleted").await, 200);
}
