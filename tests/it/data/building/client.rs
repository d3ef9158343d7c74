//! Which data client a project has, and when an earlier one is replaced.

use crate::support::*;

const CLIENT: &str = "src/lib/collections.ts";
const EARLIER_CLIENT: &str = include_str!("earlier/collections.ts.txt");
const EARLIER_HOOKS: &str = include_str!("earlier/useCollection.ts.txt");

/// An app as it was written for the earlier client, with a generic hook and no data.json.
const EARLIER_APP: &str = "import { useCollection } from '@/lib/useCollection'
import { collection, type Doc, type Query } from '@/lib/collections'
type Task = { title: string; done: boolean }
function useList<T extends object>(name: string, query: Query<T>): Doc<T>[] {
  return useCollection<T>(name, query).items
}
export default function App() {
  const tasks = useList<Task>('tasks', { where: { done: false }, order: '-title' })
  const add = () => collection<Task>('tasks').create({ title: 'New', done: false })
  return <button onClick={add}>{tasks.length} tasks</button>
}
";

/// Imports a React project whose client is `client` and the earlier hooks.
async fn earlier_project(kiln: &Kiln, client: &str) -> String {
    let template = kiln.project("vite-react").await;
    kiln.save(&template, "notes.txt", "Notes").await;

    let mut files = unzipped(&kiln.export(&template, "").await);
    files.retain(|path, _| !path.starts_with("src/lib/"));
    files.insert(CLIENT.into(), client.into());
    files.insert("src/lib/useCollection.ts".into(), EARLIER_HOOKS.into());
    files.insert("src/App.tsx".into(), EARLIER_APP.into());

    let (project, log) = kiln.import(zipped(files)).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
    project
}

#[tokio::test]
async fn an_unchanged_earlier_client_is_replaced_only_when_the_agent_works_on_data() {
    let uses_summary = EARLIER_APP
        .replace("{ useCollection }", "{ useCollection, useSummary }")
        .replace(
            "tasks.length",
            "tasks.length + useSummary('tasks').items.length",
        );
    let replies = [
        file("notes.txt", "Other"),
        file("src/App.tsx", &uses_summary),
    ];
    let kiln = Kiln::start(replies.map(Reply::text)).await;
    let project = earlier_project(&kiln, EARLIER_CLIENT).await;

    let edited = format!("{EARLIER_APP}// Edited by hand.\n");
    kiln.save(&project, "src/App.tsx", &edited).await.preview();
    kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(kiln.source(&project, CLIENT).await.unwrap(), EARLIER_CLIENT);

    let request = json!({"content": "Count the stored tasks"});
    let log = kiln.ask_with(&project, request).await;
    assert_eq!(log.ended("succeeded", "built").codes(), ["old_data_client"]);
    assert_has(&kiln.model.sent(1), "useSummary");
    assert_has(
        &kiln.source(&project, CLIENT).await.unwrap(),
        "watchSummary",
    );
}

#[tokio::test]
async fn a_changed_earlier_client_is_kept_and_the_model_is_promised_nothing_that_it_lacks() {
    let kiln = Kiln::start([Reply::text(file("data.json", r#"{"tasks": "members"}"#))]).await;
    let changed = format!("{EARLIER_CLIENT}export const OURS = 1\n");
    let project = earlier_project(&kiln, &changed).await;

    let request = json!({"content": "Count the stored tasks"});
    let log = kiln.ask_with(&project, request).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
    assert_eq!(kiln.source(&project, CLIENT).await.unwrap(), changed);

    let sent = kiln.model.sent(0);
    assert_has(&sent, "its own copy of a client");
    assert!(!sent.contains("useSummary"));
}
