//! The templates that have packages: real installs, builds and pages.

use reqwest::Method;

use crate::support::*;

#[tokio::test]
async fn the_template_has_routes_icons_tailwind_and_the_alias_and_takes_new_packages() {
    let source = "import { Star } from 'lucide-react'\n\
        import { BrowserRouter, Route, Routes } from 'react-router'\n\
        import clsx from 'clsx'\n\
        import { word } from '@/word'\n\
        export default function App() {\n  return <BrowserRouter><Routes>\n\
        <Route path=\"/\" element={<h1>Home</h1>} />\
        <Route path=\"/deep/:id\" element={<h1 className={clsx('tracking-widest')}>\
        <Star />{word}</h1>} /></Routes></BrowserRouter>\n\
        }\n";
    let files = file("src/App.tsx", source)
        + &file("src/word.ts", "export const word: string = 'Routed'\n");
    let first = Reply::default()
        .call("install_packages", json!({"packages": ["clsx@2"]}))
        .call("run_command", json!({"command": "tsc"}));
    let kiln = Kiln::start([first, Reply::text(files)]).await;
    let project = kiln.public_project("vite-react").await;

    let log = kiln
        .ask_with(&project, json!({"content": "Routes", "model": "openai"}))
        .await;

    let page = render(&format!("{}/deep/v1.2", log.preview())).await;
    assert!(page.contains("lucide-star"), "{page}");
    assert!(page.contains("Routed</h1>"), "{page}");

    let sheet = page.split('"').find(|part| part.ends_with(".css")).unwrap();
    let (_, styles) = read(kiln.app(Method::GET, log.preview(), sheet)).await;
    assert_has(&styles, ".tracking-widest");
    assert!(log.problems().is_empty(), "{:#?}", log.problems());
    assert_eq!(kiln.model.last_message(1), "[exit code 0]");

    let started = log
        .of("step")
        .into_iter()
        .filter(|step| step["state"] == "running");
    assert_eq!(
        started.map(|step| text(&step["id"])).collect::<Vec<_>>(),
        [
            "turn-1",
            "install-1.1",
            "turn-2",
            "install-2",
            "check-2",
            "build-2",
            "browser-2",
            "thumbnail-2"
        ]
    );
    assert_has(
        &kiln.source(&project, "package.json").await.unwrap(),
        "\"clsx\": \"2\"",
    );
    assert_has(
        &kiln.source(&project, "pnpm-lock.yaml").await.unwrap(),
        "clsx@2.",
    );
}

#[tokio::test]
async fn a_broken_build_is_reported_and_the_preview_stays_until_it_is_fixed() {
    let broken = || Reply::text(app("", "<h1>Two</h2>"));
    let kiln = Kiln::start([
        Reply::text(app("", "<h1>One</h1>")),
        broken(),
        broken(),
        Reply::text(app("", "<h1>Three</h1>")),
    ])
    .await;
    let project = kiln.public_project("vite-react").await;

    let first = kiln.ask(&project).await;
    let before = kiln.visit(first.preview()).await;

    let failed = kiln.ask(&project).await.ended("failed", "no_progress");

    assert_has(failed.error(), "src/App.tsx:2: ");
    assert_has(&kiln.model.last_message(2), "src/App.tsx:2: ");
    assert_eq!(failed.each("usage", "purpose"), ["work", "repair"]);
    assert_eq!(failed.of("build").len(), 0);
    assert_eq!(kiln.visit(first.preview()).await, before);

    let run = &kiln.get("/runs").await["items"][0];
    assert_eq!(run["usage"]["costMicros"], 792);
    assert_eq!(run["repairUsage"]["costMicros"], 396);

    let fixed = kiln.ask(&project).await;
    assert_has(&kiln.model.last_message(3), "<h1>Two</h2>");
    assert_has(&render(fixed.preview()).await, "Three");

    let old_chunk = before
        .split('"')
        .find(|part| part.ends_with(".js"))
        .unwrap();
    assert!(!kiln.visit(first.preview()).await.contains(old_chunk));

    let (status, _) = read(kiln.app(Method::GET, first.preview(), old_chunk)).await;
    assert_eq!(status, 200);
}

#[tokio::test]
async fn the_toolchain_is_protected_from_writes_and_commands_and_the_model_is_told() {
    let attempts = [
        file("vite.config.ts", "throw 1"),
        file("postcss.config.js", "throw 1"),
        "<delete path=\"package.json\"/><command>rm tsconfig.json</command>".into(),
    ];
    let manifest =
        r#"{"dependencies": {"react": "^18.2.0"}, "devDependencies": {"vite": "^4.2.0"}}"#;
    let second = file("package.json", manifest)
        + &file("vite.config.js", "throw 1")
        + &app("", "<h1>Kept</h1>");
    let kiln = Kiln::without_browser(
        "",
        [
            Reply::text(attempts.concat()),
            Reply::text(second),
            Reply::text("Hello."),
        ],
    )
    .await;
    let project = kiln.project("vite-react").await;
    let template = kiln.get(&format!("/projects/{project}/files")).await;

    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        kiln.model
            .last_message(1)
            .matches("This file is protected")
            .count(),
        4
    );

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
    for note in [
        "The template sets the versions of react, vite",
        "vite.config.js: This file is protected",
    ] {
        assert_has(&kiln.model.last_message(2), note);
    }
}

#[tokio::test]
async fn a_blocked_package_goes_back_to_the_model_and_a_dead_registry_ends_the_run() {
    let dead = free_address();
    let script = [
        Reply::text("<install>left-pad</install>"),
        Reply::text("<install>clsx</install>"),
    ];
    let kiln = Kiln::custom("[packages]\nblocked = ['left-*']", script, |serve| {
        serve.env("APPKILN_PACKAGES__REGISTRY", format!("http://{dead}"));
    })
    .await;
    let project = kiln.project("vite-react").await;

    let log = kiln.ask(&project).await.ended("failed", "install_failed");

    assert_has(
        &kiln.model.last_message(1),
        "left-pad is on this server's block-list",
    );
    assert_has(log.error(), "did not answer for clsx");
    assert!(!log.each("step", "name").contains(&"Install"));
}

#[tokio::test]
async fn the_nextjs_template_is_exported_checked_and_served() {
    let about = "\
'use client'
import { useEffect } from 'react'
export default function About() {
  useEffect(() => {
    throw new Error('late')
  })
  return <h1>About</h1>
}
";
    let home = "import Link from 'next/link'\n\
        export default () => <Link href=\"/about\" className=\"tracking-widest\">Home</Link>\n";
    let kiln = Kiln::with(
        "[checks]\nrepairs = 3",
        [
            Reply::text(
                file("src/app/page.tsx", home)
                    + &file("app/about/page.tsx", about)
                    + &file("next.config.js", "throw 1"),
            ),
            Reply::text(
                "<delete path=\"app\"/>".to_owned()
                    + &file("src/app/about/page.tsx", &about.replace("'use client'", "")),
            ),
            Reply::text(file("src/app/about/page.tsx", about)),
            Reply::text(file(
                "src/app/about/page.tsx",
                &about.replace("throw new Error", "console.log"),
            )),
        ],
    )
    .await;
    let project = kiln.public_project("nextjs").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        log.codes()[..4],
        [
            "protected_file",
            "missing_entry",
            "build_error",
            "runtime_error"
        ]
    );

    let refused = log.problem("build_error");
    assert!(
        refused["cause"].to_string().contains("'use client'"),
        "{refused}"
    );

    let thrown = log.problem("runtime_error");
    assert_eq!(text(&thrown["route"]), "/about");
    assert_eq!(text(&thrown["path"]), "src/app/about/page.tsx");
    assert_eq!(thrown["line"], 5);

    let remaining = log.of("report").last().unwrap()["problems"]
        .as_array()
        .unwrap()
        .len();
    assert_eq!(remaining, 2, "only the title and the description");
    assert_has(
        &render(&format!("{}/about", log.preview())).await,
        "<h1>About</h1>",
    );
}
