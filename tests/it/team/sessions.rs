//! Passwords, the cookie, and the Origin rule.

use reqwest::Method;

use crate::support::*;

const PRODUCT: &str = "https://build.example.com";

/// Starts a server whose user has a password. Also returns the `Set-Cookie` header of a sign-in.
async fn signed_in() -> (Kiln, String) {
    let kiln = Kiln::with(
        &format!("public_url = '{PRODUCT}'\n[preview]\ndomain = 'example.com'"),
        [],
    )
    .await;
    let mut set_password = kiln
        .home
        .command(&["user", "password", "owner@example.com"]);
    Home::finish(&mut set_password, PASSWORD).await.ok();

    let response = sign_in(&kiln, " Owner@Example.com", PASSWORD)
        .header("origin", PRODUCT)
        .send()
        .await
        .unwrap();
    let cookie = response.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .to_owned();
    (kiln, cookie)
}

/// Builds a sign-in request with no `Origin` header.
fn sign_in(kiln: &Kiln, email: &str, password: &str) -> reqwest::RequestBuilder {
    kiln.bare(Method::POST, "/session")
        .json(&json!({"email": email, "password": password}))
}

#[tokio::test]
async fn a_cookie_writes_and_opens_sockets_only_from_the_products_exact_origin() {
    let (kiln, set_cookie) = signed_in().await;
    for part in [
        "__Host-appkiln=",
        "HttpOnly",
        "Secure",
        "Path=/",
        "SameSite=Lax",
    ] {
        assert_has(&set_cookie, part);
    }

    let cookie = set_cookie.split(';').next().unwrap();
    let write = || {
        kiln.bare(Method::POST, "/projects")
            .header("cookie", cookie)
    };
    assert_eq!(refusal(write()).await, (403, "wrong_origin".into()));

    for origin in [
        "https://app.example.com",
        "https://build.example.com:8443",
        "http://build.example.com",
        "null",
        &format!("http://{}", kiln.address),
    ] {
        let write = write().header("origin", origin);
        assert_eq!(refusal(write).await.0, 403, "{origin}");

        let sign_in = sign_in(&kiln, "owner@example.com", PASSWORD).header("origin", origin);
        assert_eq!(refusal(sign_in).await.0, 403, "{origin}");

        let socket = kiln.socket(&[("cookie", cookie), ("origin", origin)]).await;
        assert_eq!(socket.err(), Some(403), "{origin}");
    }

    assert_eq!(send_json(write().header("origin", PRODUCT)).await.0, 201);
    assert!(
        kiln.socket(&[("cookie", cookie), ("origin", PRODUCT)])
            .await
            .is_ok()
    );

    let read = |cookie: &str| {
        kiln.bare(Method::GET, "/projects")
            .header("cookie", cookie.as_bytes())
    };
    assert_eq!(send_json(read(&format!("other=é; {cookie}"))).await.0, 200);
    assert_eq!(refusal(read(&format!("{cookie}; {cookie}"))).await.0, 401);

    kiln.bare(Method::DELETE, "/session")
        .header("cookie", cookie)
        .header("origin", PRODUCT)
        .send()
        .await
        .unwrap();
    assert_eq!(refusal(read(cookie)).await.0, 401);
}

#[tokio::test]
async fn a_wrong_password_an_unknown_user_and_a_guessed_link_are_refused() {
    let (kiln, _) = signed_in().await;
    let stored = kiln.home.stored();
    assert!(stored.contains("$argon2id$") && !stored.contains(PASSWORD));

    for (email, password) in [
        ("owner@example.com", "another password"),
        ("nobody@example.com", PASSWORD),
    ] {
        assert_eq!(
            refusal(sign_in(&kiln, email, password).header("origin", PRODUCT)).await,
            (401, "wrong_password".into())
        );
    }

    let setup = kiln
        .bare(Method::POST, "/setup")
        .header("origin", PRODUCT)
        .json(&json!({"token": "", "email": "a@example.com", "password": PASSWORD}));
    assert_eq!(refusal(setup).await, (403, "wrong_setup_token".into()));

    let mut set_password = kiln
        .home
        .command(&["user", "password", "owner@example.com"]);
    let output = Home::finish(&mut set_password, "short").await;
    assert_has(&output.stderr, "10 to 1000 characters");
}

#[tokio::test]
async fn the_servers_own_command_line_acts_as_the_administrator_who_can_sign_in() {
    let (kiln, _) = signed_in().await;
    kiln.home
        .run(&["user", "add", "owner@example.com", "--admin"])
        .await
        .ok();
    let project = kiln.project("vanilla").await;

    let listed = kiln.home.run(&["projects", "list", "--json"]).await.json();

    assert_eq!(each(&listed, "id"), [project]);
}
