//! Building apps that keep data: what the model is taught, the browser check's store, and exports.

use crate::support::*;

const SEEDING: &str = "import { collection, getVisitor } from '/collections.js'
const tasks = collection('tasks')
if ((await tasks.list()).length > 0) throw new Error('the store is not empty')
const made = await tasks.create({ by: (await getVisitor()).email, done: false })
await tasks.update(made.id, { done: true }, made._version)
tasks.watch({ where: { done: true } }, ([task]) => (document.querySelector('main').textContent = task.by.toUpperCase()))
";

#[tokio::test]
async fn the_browser_check_has_an_empty_store_of_its_own() {
    let kiln = Kiln::start([Reply::text(file("script.js", SEEDING))]).await;
    let (project, app) = kiln.ruled(json!({})).await;
    let visitor = kiln.owner().enter(&app).await;
    visitor.create("tasks", json!({"by": "a person"})).await;
    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        (log.codes(), visitor.list("tasks", &[], "by").await),
        (vec![], json!(["a person"]))
    );

    let broken = kiln
        .save(
            &project,
            "script.js",
            &SEEDING.replace("task.by.", "task.missing."),
        )
        .await;
    assert!(
        broken
            .problems()
            .iter()
            .any(|problem| text(&problem["message"]).contains("toUpperCase")),
        "{:?}",
        broken.problems()
    );
}

#[tokio::test]
async fn the_hook_builds_in_next_and_every_export_of_an_app_that_uses_it_says_so() {
    let page = "'use client'
import { useCollection, useVisitor } from '@/lib/useCollection'
export default function Page() {
  const { items, loading } = useCollection<{ title: string }>('tasks', { where: { title: { ne: null } }, order: '-title' })
  const visitor = useVisitor()
  return <h1>{loading ? 'Loading' : `${items.length} tasks for ${visitor?.email}`}</h1>
}
";
    let kiln = Kiln::start([Reply::text(file("src/app/page.tsx", page))]).await;
    let project = kiln.project("nextjs").await;
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        [""; 0]
    );

    kiln.site(&project, "tasks").await;
    for format in ["source", "git", "site"] {
        let files = unzipped(&kiln.export(&project, &format!("?format={format}")).await);
        assert_has(
            &String::from_utf8_lossy(&files["NEEDS-DATA-API.md"]),
            "/_data/",
        );
    }

    let (copy, _) = kiln.import(kiln.export(&project, "").await).await;
    assert_eq!(kiln.files(&copy).await, kiln.files(&project).await);

    let (plain, _) = kiln.ruled(json!({})).await;
    kiln.save(&plain, "script.js", "location.hash = '/collections'")
        .await;
    assert!(!unzipped(&kiln.export(&plain, "").await).contains_key("NEEDS-DATA-API.md"));
}

#[tokio::test]
async fn the_model_is_taught_the_client_that_the_project_has_when_it_may_need_it() {
    let kiln = Kiln::start([page("One"), page("Two"), page("Three"), page("Four")]).await;
    let project = kiln.project("vanilla").await;
    let (imported, _) = kiln.import(zipped([("index.html", "<h1>Old</h1>")])).await;

    for (call, (project, request, taught)) in [
        (&project, "A page", Some("from '/collections.js'")),
        (&project, "Make it blue", None),
        (
            &project,
            "Let the team see it",
            Some("from '/collections.js'"),
        ),
        (&imported, "Save the answers", Some("POST /_data/tasks")),
    ]
    .into_iter()
    .enumerate()
    {
        kiln.ask_with(project, json!({"content": request})).await;
        let sent = kiln.model.sent(call);
        assert_eq!(
            sent.contains("# Shared data"),
            taught.is_some(),
            "{request}"
        );
        assert!(
            sent.contains(taught.unwrap_or_default()) && !sent.contains("class DataError"),
            "{request}"
        );
    }
}
