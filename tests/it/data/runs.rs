//! Building apps that keep data: what the model is taught, and what exports say.

use crate::support::*;

#[tokio::test]
async fn the_hook_builds_in_next_and_every_export_of_an_app_that_uses_it_says_so() {
    let page = "'use client'
import { useCollection, useVisitor } from '@/lib/useCollection'
export default function Page() {
  const { items, loading } = useCollection<{ title: string }>('tasks', {
    where: { title: { ne: null } },
    order: '-title',
  })
  const visitor = useVisitor()
  return <h1>{loading ? 'Loading' : `${items.length} tasks for ${visitor?.email}`}</h1>
}
";
    let reply = file("src/app/page.tsx", page) + &file("data.json", r#"{"tasks": "members"}"#);
    let kiln = Kiln::start([Reply::text(reply)]).await;
    let project = kiln.project("nextjs").await;
    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.codes(), [""; 0]);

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

    let (plain, _) = kiln.project_with_rules(json!({})).await;
    kiln.save(&plain, "script.js", "location.hash = '/collections'")
        .await;
    assert!(!unzipped(&kiln.export(&plain, "").await).contains_key("NEEDS-DATA-API.md"));
}

#[tokio::test]
async fn the_model_is_taught_the_client_that_the_project_has_when_it_may_need_it() {
    let kiln = Kiln::start([page("One"), page("Two"), page("Three"), page("Four")]).await;
    let project = kiln.project("vanilla").await;
    let (imported, _) = kiln.import(zipped([("index.html", "<h1>Old</h1>")])).await;

    let requests = [
        (&project, "A page", Some("from '/collections.js'")),
        (&project, "Make it blue", None),
        (
            &project,
            "Let the team see it",
            Some("from '/collections.js'"),
        ),
        (&imported, "Save the answers", Some("POST /_data/tasks")),
    ];
    for (call, (project, request, taught)) in requests.into_iter().enumerate() {
        kiln.ask_with(project, json!({"content": request})).await;
        let sent = kiln.model.sent(call);
        assert_eq!(
            sent.contains("# Shared data"),
            taught.is_some(),
            "{request}"
        );
        assert!(sent.contains(taught.unwrap_or_default()), "{request}");
        assert!(!sent.contains("class DataError"), "{request}");
    }
}
