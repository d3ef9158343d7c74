//! Measures signing in, opening an app, the directory and the audit trail in a company of 1,000
//! members, against one of 100.

use futures_util::{StreamExt, stream};
use reqwest::Method;

use crate::growth::{FLAT, Figure, Figures, LINEAR, compare, medians};
use crate::measure::*;
use crate::support::*;

const GROUPS_PER_MEMBER: usize = 20;

pub async fn run() {
    let usual = company(100).await;
    let large = company(1000).await;
    let figures = medians(async || [usual().await, large().await]).await;
    compare(figures, "1,000 members", "100");
}

/// Starts a server at which this many members have signed in, with a fifth as many groups and a
/// twentieth as many apps. Returns a function that measures it.
async fn company(members: usize) -> impl AsyncFn() -> Figures {
    let provider = IdentityProvider::start().await;
    let no_limits = "[limits]\nsso_per_minute = 0\nmessages_per_minute = 0\n\
                     uploads_per_minute = 0\ntransfers_per_minute = 0\n";
    let settings = format!("{no_limits}{}", provider.settings());
    let kiln = Kiln::without_browser(&settings, []).await;
    provider.serve(&kiln, json!({})).await;

    let mut site = String::new();
    for number in (0..members / 20).rev() {
        let app = kiln.publish_app("App", "chosen", json!({})).await;
        kiln.give_roles(&app.project, &format!("group:g{number}"), &["staff"])
            .await;
        site = app.site;
    }

    let join = async |member: usize| {
        let group = |offset| format!("g{}", (member + offset) % (members / 5));
        let groups: Vec<_> = (0..GROUPS_PER_MEMBER).map(group).collect();
        let groups: Vec<_> = groups.iter().map(String::as_str).collect();

        provider.set_account(&format!("m{member}"), &groups).await;
        provider.sign_in(&kiln, &format!("m{member}")).await;
    };
    stream::iter(0..members).for_each_concurrent(4, join).await;

    async move || {
        let member = provider.sign_in(&kiln, "m0").await;
        let visitor = member.enter(&site).await;
        let admin = kiln.admin().await;

        let signing_in = median(5, async |_| {
            let callback = provider.authorize(&kiln, "m0", "/").await;
            timed(callback.outcome(&kiln)).await
        })
        .await;
        let time = async |request: reqwest::RequestBuilder| {
            let fetch = async || assert_eq!(read(request.try_clone().unwrap()).await.0, 200);
            median(9, async |_| timed(fetch()).await).await
        };
        let page = time(visitor.request(Method::GET, "/")).await;
        let directory = time(member.api(Method::GET, "/apps")).await;
        let audit = time(admin.api(Method::GET, "/audit")).await;
        let search = time(admin.api(Method::GET, "/audit?subject=nothing-has-this")).await;
        let export = time(admin.api(Method::GET, "/audit/export")).await;

        vec![
            Figure::millis("the callback of single sign-on", signing_in, FLAT),
            Figure::millis("a page of an app for a group", page, FLAT),
            Figure::millis("the directory", directory, LINEAR),
            Figure::millis("a page of the audit trail", audit, FLAT),
            Figure::millis("searching all of the trail", search, LINEAR),
            Figure::millis("exporting all of it", export, LINEAR),
        ]
    }
}
