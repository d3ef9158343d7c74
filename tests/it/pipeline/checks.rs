//! The static checks, their rules, the types and the build: what each finds, and what then blocks.

use crate::support::*;

#[tokio::test]
async fn a_fault_in_each_layer_is_reported_there_and_mended_while_the_old_preview_is_served() {
    let faults = [
        ("static", "syntax_error", app("", "<h1>New</h2>")),
        (
            "static",
            "unresolved_import",
            app("import { Card } from './card'\n", "<Card />"),
        ),
        ("types", "type_error", app("", "<h1 nope>New</h1>")),
        (
            "build",
            "build_error",
            file(
                "src/index.css",
                "@import 'tailwindcss';\na { @apply no-such-class; }\n",
            ),
        ),
        (
            "browser",
            "runtime_error",
            app("", "<h1>{JSON.parse('{')}</h1>"),
        ),
        (
            "browser",
            "blank_page",
            app("", "<div className=\"min-h-screen bg-white\" />"),
        ),
    ];

    let good = |words: &str| {
        app("", &format!("<h1>{words}</h1>")) + &file("src/index.css", "@import 'tailwindcss';\n")
    };
    let kiln = Kiln::start([Reply::text(good("First"))]).await;
    let project = kiln.project("vite-react").await;
    let first = kiln.ask(&project).await;

    for (stage, code, fault) in faults {
        let before = kiln.visit(first.preview()).await;
        let asked = kiln.model.calls();
        kiln.model
            .add([Reply::text(fault), Reply::text(good(code)).held()]);
        let run = kiln.send(&project).await;
        until("the repair is asked for", || {
            kiln.model.calls() == asked + 2
        })
        .await;
        assert_eq!(kiln.visit(first.preview()).await, before, "{code}");

        kiln.model.release();

        let log = kiln
            .follow(&run)
            .await
            .log()
            .await
            .ended("succeeded", "built");
        let found = &log.of("report")[0]["problems"][0];
        assert_eq!(
            (
                text(&found["stage"]),
                text(&found["code"]),
                log.each("usage", "purpose")
            ),
            (stage, code, vec!["work", "repair"])
        );

        for part in ["message", "cause"]
            .into_iter()
            .chain(found["line"].as_u64().map(|_| "snippet"))
        {
            assert_has(&kiln.model.told(asked + 1), text(&found[part]));
        }
        assert_ne!(kiln.visit(first.preview()).await, before);
    }
}

#[tokio::test]
async fn repairs_are_bounded_and_the_last_is_asked_for_strictly() {
    let kiln = Kiln::start(
        (1..=4).map(|n| Reply::text(file("script.js", &format!("let a = {n}\nlet b = (\n")))),
    )
    .await;
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("failed", "checks_failed");
    assert_eq!(
        [1, 2].map(|call| kiln.model.told(call).contains("last attempt")),
        [false, true]
    );
    assert_eq!((kiln.model.calls(), log.of("build").len()), (3, 0));

    let report = &kiln.get("/runs").await["items"][0]["report"];
    assert_eq!(
        (&report["passed"], &report["problems"][0]["snippet"]),
        (
            &json!(false),
            &json!("    1 | let a = 3\n    2 | let b = (")
        )
    );
}

#[tokio::test]
async fn rules_mend_imports_packages_and_the_canonical_link_with_no_further_call() {
    let imports = "import create from 'zustand'\nimport { Arrowright } from 'lucide-react'\nimport Named from './Named'\nimport { Plain } from './Plain'\n\
        const useWord = create(() => 'Mended é')\n";
    let page = "<!doctype html><link rel=\"canonical\" href=\"/\"><div id=\"root\"></div><script type=\"module\" src=\"/src/main.tsx\"></script>";
    let files = app(
        imports,
        "<h1><Arrowright /><Named /><Plain />{useWord()}</h1>",
    ) + &file("src/Named.tsx", "export const Named = () => null\n")
        + &file(
            "src/Plain.tsx",
            "export default function Plain() {\n  return null\n}\n",
        )
        + &file("index.html", page);
    let kiln = Kiln::start([Reply::text(files)]).await;
    let project = kiln.public_project("vite-react").await;
    let log = kiln.ask(&project).await;
    assert_has(&render(log.preview()).await, "Mended é");
    assert!(
        log.problems()
            .iter()
            .all(|problem| problem["repair"].is_string()),
        "{:#?}",
        log.problems()
    );
    assert_eq!(
        log.codes(),
        [
            "relative_canonical",
            "missing_export",
            "missing_export",
            "missing_export",
            "undeclared_package",
            "missing_export"
        ]
    );
    assert_has(
        &kiln.source(&project, "src/App.tsx").await.unwrap(),
        "import { create } from 'zustand'\nimport { ArrowRight as Arrowright } from",
    );

    let run = kiln.get("/runs").await;
    assert!(
        each(
            &kiln
                .get(&format!("/runs/{}/changes", each(&run, "id")[0]))
                .await,
            "path"
        )
        .contains(&"package.json")
    );
}

#[tokio::test]
async fn a_made_up_icon_package_or_path_goes_back_to_the_model_and_nothing_takes_its_place() {
    let imports = "import { Run, LucideIcon } from 'lucide-react'\nimport { a } from 'appkiln-no-such-package'\nimport { b } from 'utils/b'\nlet c: LucideIcon\n";
    let kiln = Kiln::start([
        Reply::text(app(imports, "<Run>{a}{b}</Run>")),
        Reply::text(app("", "<h1>Plain</h1>")),
    ])
    .await;
    let project = kiln.project("vite-react").await;
    let manifest = kiln.source(&project, "package.json").await;
    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        log.codes(),
        ["missing_export", "unresolved_import", "undeclared_package"]
    );

    for part in [
        "src/App.tsx:1: \"lucide-react\" has no export named Run.",
        "The nearest exports are",
        "does not exist in the npm registry",
    ] {
        assert_has(&kiln.model.told(1), part);
    }
    assert_eq!(
        (
            kiln.source(&project, "package.json").await,
            log.of("build").len()
        ),
        (manifest, 2)
    );
}

#[tokio::test]
async fn a_version_that_does_not_exist_becomes_the_nearest_and_an_imported_package_is_not_dropped()
{
    let uses = app("import clsx from 'clsx'\n", "<h1>{clsx('a')}</h1>");
    let kiln = Kiln::start([
        Reply::text(format!("<install>clsx@^1.99.0</install>{uses}")),
        Reply::text(file("package.json", "{\"name\": \"new\"}")),
    ])
    .await;
    let project = kiln.project("vite-react").await;
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["version_replaced"]
    );
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["package_kept"]
    );
    assert_has(
        &kiln.source(&project, "package.json").await.unwrap(),
        "\"clsx\": \"^1.2.1\"",
    );
}

#[tokio::test]
async fn what_only_looks_wrong_is_no_finding_and_what_breaks_nothing_does_not_block() {
    let head = "<!doctype html><title>Names</title><meta name=\"description\" content=\"A list\"><div id=\"root\"></div><script type=\"module\" src=\"./src/main.tsx\"></script>";
    let innocent = app(
        "import type { FC } from 'react'\nconst Nothing = () => { return null }\nconst note = '// TODO: import a from \"./b\"'\n",
        "<><input placeholder=\"Name\" title={note} /><Nothing /></>",
    ) + &file(
        "README.md",
        "```js\nimport x from './missing'\n// rest unchanged\n```\n",
    ) + &file("index.html", head);

    let untidy = app(
        "function save() {\n  // TODO: implement\n}\n// Sorting logic goes here\n",
        "<button onClick={save}>Save</button>",
    ) + &file("scripts/old.js", "let (");
    let kiln = Kiln::start([Reply::text(innocent), Reply::text(untidy)]).await;
    let project = kiln.project("vite-react").await;
    assert_eq!(kiln.ask(&project).await.each("problem", "code"), [""; 0]);

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        (log.codes(), kiln.model.calls()),
        (vec!["stub", "placeholder", "syntax_error"], 2)
    );
    assert!(
        log.problems()
            .iter()
            .all(|problem| problem["severity"] == "warning")
    );
}

#[tokio::test]
async fn an_app_that_nothing_loads_is_not_done_and_a_stray_broken_file_hides_no_type_error() {
    let shadowed = "import { Home, LucideIcon } from 'lucide-react'\nconst Item = ({ icon: LucideIcon }: { icon: LucideIcon }) => <LucideIcon />\n";
    let second = app(shadowed, "<Item icon={Home} nope />") + &file("src/old.ts", "const = ;");
    let styles = file(
        "src/index.css",
        "@import 'tailwindcss';\n@plugin '@tailwindcss/typography';\n",
    );
    let kiln = Kiln::start([
        Reply::text(file("App.tsx", "export default () => <h1>Astray</h1>")),
        Reply::text(second),
        Reply::text(app(shadowed, "<Item icon={Home} />") + &styles),
    ])
    .await;
    let log = kiln
        .ask(&kiln.project("vite-react").await)
        .await
        .ended("succeeded", "built");
    assert_has(&kiln.model.told(1), "Nothing loads App.tsx");
    assert_has(&kiln.model.told(2), "src/App.tsx:4: TS2322");
    assert_eq!(
        (
            text(&log.problem("undeclared_package")["repair"]),
            kiln.model.calls()
        ),
        ("It was added.", 3)
    );
}

#[tokio::test]
async fn a_plain_page_is_checked_for_its_scripts_its_files_and_its_title() {
    let page = "<!doctype html>\n<link rel=stylesheet href='Look.css'>\n<script type=module src='js/é%20a.js'></script>\n<script>\nif (a {}\n</script>\n<script type='text/template'>{{</script>";
    let files = file("index.html", page)
        + &file("look.css", "")
        + &file("js/é a.js", "import { b } from './b'\n")
        + &file("js/b.js", "export const b = 1\n");
    let kiln = Kiln::with(
        "[checks]\nrepairs = 0",
        [
            Reply::text(files),
            Reply::text("<delete path=\"index.html\"/>"),
        ],
    )
    .await;
    let project = kiln.project("vanilla").await;
    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    let found: Vec<_> = log
        .of("problem")
        .iter()
        .map(|problem| {
            format!(
                "{} {} {}",
                text(&problem["severity"]),
                text(&problem["code"]),
                problem["line"]
            )
        })
        .collect();
    assert_eq!(
        found,
        [
            "error missing_file 2",
            "error unresolved_import 1",
            "error syntax_error 5",
            "warning missing_title null",
            "info missing_description null"
        ]
    );
    assert_has(log.error(), "Files of a like name: look.css");
    assert_eq!(
        kiln.ask(&project)
            .await
            .ended("failed", "checks_failed")
            .codes(),
        ["missing_entry"]
    );
}

#[tokio::test]
async fn type_errors_are_sent_for_repair_then_shown_and_never_held_against_a_later_run() {
    let typo = |words: &str| Reply::text(app("", &format!("<h1 nope>{words}</h1>")));
    let worse = |n: u32| Reply::text(app("", &format!("<h1>{n}</h2>")));
    let later = Reply::text(app("// A new first line.\n", "<h1 nope>Later</h1>"));
    let kiln = Kiln::start([typo("Usable"), worse(1), worse(2), later]).await;
    let project = kiln.public_project("vite-react").await;
    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_has(&kiln.model.told(1), "has new type errors");
    assert_has(
        text(&log.problem("shown_with_warnings")["repair"]),
        "undone",
    );
    assert_has(&render(log.preview()).await, "Usable");
    assert_has(
        &kiln.source(&project, "src/App.tsx").await.unwrap(),
        "Usable",
    );
    assert_eq!(
        kiln.get("/runs").await["items"][0]["report"]["problems"][0]["code"],
        "type_error"
    );

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        (&log.problem("type_error")["existing"], kiln.model.calls()),
        (&json!(true), 4)
    );
}

#[tokio::test]
async fn a_usable_draft_is_still_shown_after_a_crash_and_a_failing_provider() {
    let mut kiln = Kiln::with(
        "[worker]\nlease_seconds = 2",
        [
            Reply::text(app("", "<h1 nope>Usable</h1>")),
            Reply::default().held(),
            Reply::error(401, "No"),
        ],
    )
    .await;
    let run = kiln.send(&kiln.public_project("vite-react").await).await;
    until("the repair is asked for", || kiln.model.calls() == 2).await;
    kiln.restart(rustix::process::Signal::KILL).await;
    assert_has(
        &render(kiln.follow(&run).await.log().await.preview()).await,
        "Usable",
    );
}

#[tokio::test]
async fn between_turns_the_model_is_told_of_a_syntax_error_but_not_of_what_is_still_to_come() {
    let write = |path: &str, content: &str| {
        Reply::default().call("write_file", json!({"path": path, "content": content}))
    };
    let kiln = Kiln::start([
        write("script.js", "import './later.js'"),
        write("later.js", "let a = ;"),
        write("later.js", "let a"),
        Reply::text("Done."),
    ])
    .await;
    let log = kiln
        .ask_with(
            &kiln.project("vanilla").await,
            json!({"content": "Go", "model": "openai"}),
        )
        .await
        .ended("succeeded", "built");
    assert_eq!(
        (kiln.model.told(1), log.codes(), log.of("report").len()),
        ("Saved.".to_owned(), vec!["syntax_error"], 1)
    );
    assert_has(&kiln.model.told(2), "later.js:1: Unexpected token");
}
