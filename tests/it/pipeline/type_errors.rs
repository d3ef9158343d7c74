//! Type errors, which are sent for repair but do not keep a usable app from its preview.

use crate::support::*;

#[tokio::test]
async fn an_app_that_nothing_loads_is_not_done_and_a_stray_broken_file_hides_no_type_error() {
    let shadowed = "import { Home, LucideIcon } from 'lucide-react'\n\
        const Item = ({ icon: LucideIcon }: { icon: LucideIcon }) => <LucideIcon />\n";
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
    let project = kiln.project("vite-react").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    assert_has(&kiln.model.last_message(1), "Nothing loads App.tsx");
    assert_has(&kiln.model.last_message(2), "src/App.tsx:4: TS2322");
    assert_eq!(
        text(&log.problem("undeclared_package")["repair"]),
        "It was added."
    );
    assert_eq!(kiln.model.calls(), 3);
}

#[tokio::test]
async fn type_errors_are_sent_for_repair_then_shown_and_never_held_against_a_later_run() {
    let typo = |heading: &str| Reply::text(app("", &format!("<h1 nope>{heading}</h1>")));
    let worse = |n: u32| Reply::text(app("", &format!("<h1>{n}</h2>")));
    let later = Reply::text(app("// A new first line.\n", "<h1 nope>Later</h1>"));
    let kiln = Kiln::start([typo("Usable"), worse(1), worse(2), later]).await;
    let project = kiln.public_project("vite-react").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");

    assert_has(&kiln.model.last_message(1), "has new type errors");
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
    assert_eq!(log.problem("type_error")["existing"], true);
    assert_eq!(kiln.model.calls(), 4);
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

    let log = kiln.follow(&run).await.log().await;
    assert_has(&render(log.preview()).await, "Usable");
}
