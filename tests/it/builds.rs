//! The vite-react template: real installs, builds and pages.

use reqwest::Method;

use crate::support::*;

fn app(body: &str) -> String {
    file("src/App.tsx", &format!("export default function App() {{\n  return {body}\n}}\n"))
}

#[tokio::test]
async fn the_template_has_routes_icons_tailwind_and_the_alias_and_takes_new_packages() {
    let source = "import { Star } from 'lucide-react'\nimport { BrowserRouter, Route, Routes } from 'react-router'\nimport clsx from 'clsx'\n\
        import { word } from '@/word'\nexport default function App() {\n  return <BrowserRouter><Routes>\n\
        <Route path=\"/deep/:id\" element={<h1 className={clsx('tracking-widest')}><Star />{word}</h1>} /></Routes></BrowserRouter>\n}\n";
    let files = file("src/App.tsx", source) + &file("src/word.ts", "export const word: string = 'Routed'\n");
    let first = Reply::default()
        .call("install_packages", json!({"packages": ["clsx@2"]}))
        .call("run_command", json!({"command": "tsc"}));
    let kiln = Kiln::start([first, Reply::text(files)]).await;
    let project = kiln.project("vite-react").await;
    let log = kiln.ask_with(&project, json!({"content": "Routes", "model": "openai"})).await;

    let page = render(&format!("{}/deep/v1.2", log.preview())).await;
    assert!(page.contains("lucide-star") && page.contains("Routed</h1>"), "{page}");
    let sheet = page.split('"').find(|part| part.ends_with(".css")).unwrap();
    assert_has(
        &kiln.app(Method::GET, log.preview(), sheet).send().await.unwrap().text().await.unwrap(),
        ".tracking-widest",
    );
    assert_eq!((log.of("problem"), kiln.model.told(1)), (vec![], "[exit code 0]".into()));
    let started = log.of("step").into_iter().filter(|step| step["state"] == "running");
    assert_eq!(
        started.map(|step| text(&step["id"])).collect::<Vec<_>>(),
        ["turn-1", "install-1.1", "turn-2", "install-2", "check-2", "build-2"]
    );
    assert_has(&kiln.source(&project, "package.json").await.unwrap(), "\"clsx\": \"2\"");
    assert_has(&kiln.source(&project, "pnpm-lock.yaml").await.unwrap(), "clsx@2.");
}

#[tokio::test]
async fn a_broken_build_is_reported_and_the_preview_stays_until_it_is_mended() {
    let broken = || Reply::text(app("<h1>Two</h2>"));
    let kiln =
        Kiln::start([Reply::text(app("<h1>One</h1>")), broken(), broken(), Reply::text(app("<h1 nope>Three</h1>"))])
            .await;
    let project = kiln.project("vite-react").await;
    let first = kiln.ask(&project).await;
    let before = kiln.visit(first.preview()).await;

    let failed = kiln.ask(&project).await.ended("failed", "no_progress");
    assert_has(failed.error(), "src/App.tsx:2: ");
    assert_has(&kiln.model.told(2), "src/App.tsx:2: ");
    assert_eq!((failed.each("usage", "purpose"), failed.of("build").len()), (vec!["work", "repair"], 0));
    assert_eq!(kiln.visit(first.preview()).await, before);

    let mended = kiln.ask(&project).await;
    assert_has(&kiln.model.told(3), "<h1>Two</h2>");
    assert_has(&render(mended.preview()).await, "Three");
    let [warning] = mended.of("problem")[..] else { panic!("{:?}", mended.of("problem")) };
    assert_eq!(
        (text(&warning["severity"]), text(&warning["code"]), &warning["line"]),
        ("warning", "type_error", &json!(2))
    );

    let old_chunk = before.split('"').find(|part| part.ends_with(".js")).unwrap();
    assert!(!kiln.visit(first.preview()).await.contains(old_chunk));
    assert_eq!(kiln.app(Method::GET, first.preview(), old_chunk).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn the_toolchain_is_protected_from_writes_and_commands_and_the_model_is_told() {
    let attempts = [
        file("vite.config.ts", "throw 1"),
        file("postcss.config.js", "throw 1"),
        "<delete path=\"package.json\"/><command>rm tsconfig.json</command>".into(),
    ];
    let manifest = r#"{"dependencies": {"react": "^18.2.0"}, "devDependencies": {"vite": "^4.2.0"}}"#;
    let second = file("package.json", manifest) + &file("vite.config.js", "throw 1") + &app("<h1>Kept</h1>");
    let kiln = Kiln::start([Reply::text(attempts.concat()), Reply::text(second), Reply::text("Hello.")]).await;
    let project = kiln.project("vite-react").await;
    let template = kiln.get(&format!("/projects/{project}/files")).await;
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(kiln.model.told(1).matches("This file is protected").count(), 4);

    let built = kiln.get(&format!("/projects/{project}/files")).await;
    let others = |files: &Value| {
        files["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["path"] != "src/App.tsx")
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(others(&built), others(&template));
    kiln.ask(&project).await;
    for note in ["The template sets the versions of react, vite", "vite.config.js: This file is protected"] {
        assert_has(&kiln.model.told(2), note);
    }
}

#[tokio::test]
async fn a_blocked_package_goes_back_to_the_model_and_a_dead_registry_ends_the_run() {
    let dead = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let script = [Reply::text("<install>left-pad</install>"), Reply::text("<install>clsx</install>")];
    let kiln = Kiln::custom("[packages]\nblocked = ['left-*']", script, |serve| {
        _ = serve.env("APPKILN_PACKAGES__REGISTRY", format!("http://{dead}"))
    })
    .await;
    let log = kiln.ask(&kiln.project("vite-react").await).await.ended("failed", "install_failed");
    assert_has(&kiln.model.told(1), "left-pad is on this server's block-list");
    assert_has(log.error(), "did not answer for clsx");
    assert!(!log.each("step", "name").contains(&"Install"));
}
