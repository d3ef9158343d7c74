//! Servers with no wildcard DNS.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn at_a_bare_address_apps_of_each_template_live_under_paths_of_a_second_port() {
    let next = file(
        "src/app/about/page.tsx",
        "export default function About() {\n  return <h1>About Next</h1>\n}\n",
    );
    let vanilla = file(
        "index.html",
        "<!doctype html><h1></h1><script src=\"/script.js\"></script>",
    ) + &file(
        "script.js",
        "fetch('/words.txt').then(r => r.text()).then(t => \
         document.querySelector('h1').textContent = t)",
    ) + &file("words.txt", "Plain page");
    let replies = [vanilla, app("", "<h1>Vite app</h1>"), next].map(Reply::text);
    let apps = format!("http://{}", free_address());
    let kiln = Kiln::with(&format!("[preview]\norigin = '{apps}'"), replies).await;

    for (template, path, heading) in [
        ("vanilla", "", "Plain page"),
        ("vite-react", "", "Vite app"),
        ("nextjs", "about", "About Next"),
    ] {
        let project = kiln.project(template).await;
        let preview = kiln.ask(&project).await.preview().to_owned();
        let site = kiln.site(&project, template).await;
        assert_eq!(site, format!("{apps}/{template}/"));

        let version = kiln.get(&format!("/projects/{project}/versions/1")).await;
        for url in [&preview, &site, text(&version["previewUrl"])] {
            assert_has(
                &render(&format!("{url}{path}")).await,
                &format!(">{heading}</h1>"),
            );
        }

        let renaming = kiln
            .api(Method::PATCH, &format!("/projects/{project}/site"))
            .json(&json!({"name": "other"}));
        assert_eq!(refusal(renaming).await, (409, "site_published".into()));
    }

    let get = |path: &str| kiln.http.get(format!("{apps}{path}"));
    assert_eq!(
        get("/vanilla?x=1").send().await.unwrap().headers()["location"],
        "./vanilla/?x=1"
    );

    let clash = get("/nextjs/about.txt")
        .header("referer", format!("{apps}/vanilla/"))
        .send()
        .await
        .unwrap();
    assert_eq!(clash.headers()["location"], "/vanilla/nextjs/about.txt");

    for path in ["/", "/api/v1/session", "/unknown/"] {
        assert_eq!(
            read(get(path).header("host", &kiln.address)).await.0,
            404,
            "{path}"
        );
    }

    let on_product_origin = format!("http://{}/vanilla/words.txt", kiln.address);
    let (_, body) = read(kiln.http.get(on_product_origin)).await;
    assert!(!body.contains("Plain page"));
}

#[tokio::test]
async fn serve_and_doctor_say_what_to_set_when_others_could_not_open_the_apps() {
    let kiln = Kiln::with("public_url = 'http://192.0.2.7:7700'", []).await;
    until("the advice is logged", || {
        kiln.home.log().contains("preview.origin")
    })
    .await;
    let doctor = kiln.home.run(&["doctor"]).await;
    assert!(doctor.stdout.contains("preview.domain"));
    assert!(doctor.stdout.contains("http://192.0.2.7:7701"));

    kiln.home.configure(
        "public_url = 'http://192.0.2.7:7700'\n[preview]\norigin = 'http://192.0.2.7:7701'",
    );
    let doctor = kiln.home.run(&["doctor"]).await;
    assert!(!doctor.stdout.contains("preview.domain"));

    kiln.home.configure(
        "public_url = 'http://192.0.2.7:7700'\n[preview]\norigin = 'http://192.0.2.7:7700'",
    );
    assert_has(&kiln.home.run(&["serve"]).await.stderr, "preview.origin");
}
