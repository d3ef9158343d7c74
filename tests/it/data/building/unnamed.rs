//! The static check that data.json names each collection which a change starts to use.

use crate::support::*;

fn script_using(names: &[&str]) -> String {
    let mut script = "import { collection } from '/collections.js'\n".to_owned();
    for name in names {
        script += &format!("collection('{name}')\n");
    }
    script
}

#[tokio::test]
async fn a_model_that_uses_an_unnamed_collection_is_sent_back_to_name_it() {
    let replies = [
        file("script.js", &script_using(&["claims"])),
        file("data.json", r#"{"claims": "creator"}"#),
    ];
    let kiln = Kiln::without_browser("", replies.map(Reply::text)).await;
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    let problem = log.problem("unnamed_collection");
    assert_eq!(problem["severity"], "error");
    assert_eq!(problem["stage"], "static");
    assert_has(
        &kiln.model.last_message(1),
        "script.js:2: The app uses the collection `claims`",
    );
}

#[tokio::test]
async fn an_app_keeps_the_unnamed_collections_that_it_had_but_gets_no_new_ones() {
    let kiln = Kiln::without_browser("", []).await;
    let old_script = "fetch('/_data/notes')";
    let archive = zipped([("index.html", "<h1>Old</h1>"), ("old.js", old_script)]);
    let (project, log) = kiln.import(archive).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);

    let log = kiln.save(&project, "other.js", old_script).await;
    assert_eq!(log.ended("succeeded", "built").codes(), [""; 0]);
    let log = kiln.publish(&project, json!({})).await;
    log.ended("succeeded", "published");

    // A second save does not make the first one's use an old one.
    for (path, text) in [("new.js", "fetch('/_data/salaries')"), ("a.txt", "A")] {
        let log = kiln.save(&project, path, text).await;
        assert_has(log.ended("failed", "checks_failed").error(), "`salaries`");
    }

    for path in ["new.js", "old.js", "other.js"] {
        kiln.save(&project, path, "let none").await.preview();
    }
    let restore = format!("projects restore {project} 1");
    kiln.cli(&restore).await.ok();
}
