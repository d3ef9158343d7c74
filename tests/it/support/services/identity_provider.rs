//! The OpenID Connect provider `oidc-provider`, and a browser's walk through its sign-in.

use std::collections::BTreeMap;

use reqwest::Method;
use tokio::process::Child;

use super::node_service;
use crate::support::{Kiln, Person, Value, cookie_of, http, json, location};

pub struct IdentityProvider {
    pub issuer: String,
    pub process: Child,
}

/// A browser that is on its way back from the provider.
pub struct Callback {
    /// The path under `/api/v1`, with the code and the state.
    pub path: String,
    /// The cookie that the product set when the sign-in began.
    pub cookie: String,
}

impl IdentityProvider {
    pub async fn start() -> Self {
        let (process, issuer) = node_service::start("identity-provider.mjs", &[]).await;
        Self { issuer, process }
    }

    /// Returns the `[oidc]` section for this provider, to which more lines can be added.
    pub fn settings(&self) -> String {
        format!(
            "[oidc]\nissuer = '{}'\nclient_id = 'appkiln'\nclient_secret = 'made-up secret+/='\n\
             allowed_domains = ['example.com']\n",
            self.issuer
        )
    }

    /// Registers a server as the provider's client, with new signing keys.
    pub async fn serve(&self, kiln: &Kiln, mut options: Value) {
        let (_, port) = kiln.address.rsplit_once(':').unwrap();
        options["redirectUri"] =
            json!(format!("http://localhost:{port}/api/v1/auth/oidc/callback"));
        self.control(Method::PUT, "client", options).await;
    }

    /// Gives the provider an account with these claims.
    pub async fn set_claims(&self, login: &str, claims: Value) {
        self.control(Method::PUT, &format!("accounts/{login}"), claims)
            .await;
    }

    /// Gives the provider the account `login`, whose verified address is `login@example.com`.
    pub async fn set_account(&self, login: &str, groups: &[&str]) {
        let email = format!("{login}@example.com");
        let claims = json!({"email": email, "email_verified": true, "groups": groups});
        self.set_claims(login, claims).await;
    }

    pub async fn delete_account(&self, login: &str) {
        self.control(Method::DELETE, &format!("accounts/{login}"), json!({}))
            .await;
    }

    async fn control(&self, method: Method, path: &str, body: Value) {
        let request = http().request(method, format!("{}/test/{path}", self.issuer));
        request
            .json(&body)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    }

    /// Begins a sign-in that is to end on the page `next`, and signs in at the provider.
    pub async fn authorize(&self, kiln: &Kiln, login: &str, next: &str) -> Callback {
        let start = kiln
            .bare(Method::GET, "/auth/oidc")
            .query(&[("next", next)]);
        let start = start.send().await.unwrap();
        let mut url = location(&start);
        let mut jar = BTreeMap::new();

        for _ in 0..10 {
            if let Some((_, path)) = url.split_once("/api/v1") {
                return Callback {
                    path: path.to_owned(),
                    cookie: cookie_of(&start),
                };
            }
            if url.starts_with('/') {
                url = format!("{}{url}", self.issuer);
            }

            let request = if url.contains("/interaction/") {
                http().post(&url).form(&[("login", login)])
            } else {
                http().get(&url)
            };
            let cookies = Vec::from_iter(jar.values().cloned()).join("; ");
            let response = request.header("cookie", cookies).send().await.unwrap();
            assert!(
                response.status().is_redirection(),
                "{url}: {:?}",
                response.text().await
            );

            for cookie in response.headers().get_all("set-cookie") {
                let pair = cookie.to_str().unwrap().split(';').next().unwrap();
                jar.insert(pair.split('=').next().unwrap().to_owned(), pair.to_owned());
            }
            url = location(&response);
        }
        panic!("the provider never sent the browser back");
    }

    /// Signs in, and returns a client with the session cookie.
    pub async fn sign_in<'a>(&self, kiln: &'a Kiln, login: &str) -> Person<'a> {
        kiln.session(self.authorize(kiln, login, "/").await.request(kiln))
            .await
    }

    /// Tries to sign in, and returns the page that the browser ends on.
    pub async fn outcome(&self, kiln: &Kiln, login: &str) -> String {
        self.authorize(kiln, login, "/").await.outcome(kiln).await
    }
}

impl Callback {
    fn request(&self, kiln: &Kiln) -> reqwest::RequestBuilder {
        kiln.bare(Method::GET, &self.path)
            .header("cookie", &self.cookie)
    }

    /// Returns the page that the browser ends on. Only a success may have set a session cookie.
    pub async fn outcome(&self, kiln: &Kiln) -> String {
        let response = self.request(kiln).send().await.unwrap();
        let page = location(&response);

        let mut cookies = response.headers().get_all("set-cookie").iter();
        let has_session = cookies.any(|cookie| cookie.as_bytes().starts_with(b"appkiln="));
        assert_eq!(has_session, !page.contains("sso="), "{page}");
        page
    }
}
