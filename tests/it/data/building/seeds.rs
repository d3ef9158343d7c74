//! Seeds fill a preview once, and reach no visitor in any other way.

use crate::support::*;

const ROOMS: &str = "name,seats\nBoardroom,12\nBooth,2\n";

fn rules() -> Value {
    let fields = json!({"name": "text", "seats": "number"});
    json!({"rooms": {"read": "anyone", "write": "anyone", "fields": fields, "unique": ["name"]}})
}

#[tokio::test]
async fn a_seed_fills_the_preview_once_and_never_the_site() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, preview) = kiln.project_with_rules(rules()).await;
    let visitor = kiln.stranger(&preview);
    let by_name = [("order", "name")];

    kiln.save(&project, "seed/rooms.csv", ROOMS).await.preview();
    assert_eq!(
        visitor.list("rooms", &by_name, "seats").await,
        json!([12, 2])
    );

    let site = kiln.site(&project, "rooms").await;
    let on_site = kiln.owner().enter(&site).await;
    assert_eq!(on_site.list("rooms", &[], "name").await, json!([]));

    for id in visitor.list("rooms", &[], "id").await.as_array().unwrap() {
        let delete = format!("DELETE rooms/{}", text(id));
        assert_eq!(visitor.status(&delete).await, 204);
    }
    let more = format!("{ROOMS}Attic,4\n");
    kiln.save(&project, "seed/rooms.csv", &more).await.preview();
    assert_eq!(visitor.list("rooms", &[], "name").await, json!([]));
}

#[tokio::test]
async fn a_seed_that_does_not_fit_fails_the_static_check_and_stores_nothing() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, preview) = kiln.project_with_rules(rules()).await;

    for last_row in ["Attic,many", "Booth,3", "Attic,"] {
        let seed = format!("{ROOMS}{last_row}\n");
        let log = kiln.save(&project, "seed/rooms.csv", &seed).await;
        let log = log.ended("failed", "checks_failed");

        let problem = log.problem("bad_seed");
        assert_eq!(problem["path"], "seed/rooms.csv");
        assert_has(&text(&problem["message"]).to_lowercase(), "row 4");
    }

    kiln.save(&project, "seed/rooms.json", "[]").await;
    let log = kiln.save(&project, "seed/rooms.csv", ROOMS).await;
    assert_has(log.error(), "has two seeds");

    let visitor = kiln.stranger(&preview);
    assert_eq!(visitor.list("rooms", &[], "name").await, json!([]));
}

#[tokio::test]
async fn the_browser_check_starts_with_the_seeds() {
    let page = "<!doctype html><body><script type=module>
        import { collection } from '/collections.js'
        const [room] = await collection('rooms').list({ order: 'seats' })
        document.body.append(room.name)
        </script>";
    let kiln = Kiln::start([]).await;
    let (project, _) = kiln.project_with_rules(rules()).await;

    let log = kiln.save(&project, "index.html", page).await;
    log.ended("failed", "checks_failed");

    let seed = r#"[{"name": "Booth", "seats": 2}]"#;
    let log = kiln.save(&project, "seed/rooms.json", seed).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
}

#[tokio::test]
async fn a_plain_app_serves_no_seed_even_one_that_fills_nothing() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, preview) = kiln.project_with_rules(rules()).await;

    kiln.save(&project, "seed/rooms.csv", ROOMS).await;
    kiln.save(&project, "rooms.csv", ROOMS).await;
    let log = kiln.save(&project, "seed/old.csv", ROOMS).await;
    assert_eq!(log.ended("succeeded", "built").codes(), ["unused_seed"]);

    for (path, is_served) in [
        ("/rooms.csv", true),
        ("/seed/rooms.csv", false),
        ("/seed/old.csv", false),
    ] {
        let body = kiln.fetch(&preview, path).await.text().await.unwrap();
        assert_eq!(body.contains("Boardroom"), is_served, "{path}");
    }
}

#[tokio::test]
async fn a_bundled_app_cannot_import_a_seed() {
    let kiln = Kiln::without_browser("", []).await;
    let project = kiln.project("vite-react").await;
    kiln.save(&project, "data.json", &rules().to_string()).await;
    kiln.save(
        &project,
        "seed/rooms.json",
        r#"[{"name": "Booth", "seats": 2}]"#,
    )
    .await
    .preview();

    let source = "import rooms from '../seed/rooms.json'
        export default function App() { return <h1>{rooms[0].name}</h1> }";
    let log = kiln.save(&project, "src/App.tsx", source).await;
    assert_has(
        log.ended("failed", "checks_failed").error(),
        "seed/rooms.json",
    );
}
