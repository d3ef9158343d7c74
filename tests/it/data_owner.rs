//! An app's data, as its owner browses, changes and exports it.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn the_owner_browses_changes_and_deletes_whatever_the_rules_say() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({"notes": "creator", "unused": "anyone"})).await;
    let member = kiln.member("other@example.com").await.enter(&app).await;
    let (first, second) =
        (member.create("notes", json!({"n": 1})).await, member.create("notes", json!({"n": 2})).await);
    let data = async |verb: &str, rest: &str| kiln.cli(format!("data {verb} {project} {rest}").trim_end()).await;
    let collections = data("list", "--json").await.json()["collections"].clone();
    assert_eq!(
        collections[0],
        json!({"name": "notes", "documents": 2, "bytes": 214, "read": "creator", "write": "creator"})
    );
    assert_eq!(collections[1]["name"], "unused");
    assert_eq!(data("list", "--site --json").await.json()["collections"], json!([]));

    assert_eq!(data("set", &format!(r#"notes {first} {{"n":3}}"#)).await.json()["_creatorEmail"], "other@example.com");
    assert_eq!(each(&json!({"items": data("list", "notes --order -n --json").await.json()}), "id"), [&first, &second]);
    assert!(!data("list", r#"notes --where {"n":2}"#).await.ok().stdout.contains(&first));
    for slip in ["notes", "notes .", "notes doc_none"] {
        assert_ne!(data("delete", slip).await.code, 0, "{slip}");
    }
    data("delete", &format!("notes {second}")).await.ok();
    assert_eq!(member.list("notes", &[], "n").await, json!([3]));
    data("delete", "notes --all").await.ok();
    assert_eq!(data("export", "notes").await.json(), json!([]));
}

#[tokio::test]
async fn an_export_is_whole_and_its_csv_holds_no_formula() {
    let kiln = Kiln::start([]).await;
    let (project, app) = kiln.ruled(json!({"form": {"write": "anyone"}})).await;
    let stranger = kiln.stranger(&app);
    let hostile = json!({"=name": "=1+1", "note": "é \"a\";@b\r\n\t+c", "sum": -1.5, "tags": ["x"], "ok": true});
    let id = stranger.create("form", hostile).await;
    let wide = |from: usize| (from..from + 100).map(|n| (format!("f{n}"), n)).collect::<Value>();
    for from in [0, 100] {
        stranger.create("form", wide(from)).await;
    }
    for _ in 0..11 {
        join_all((0..50).map(|n| stranger.create("form", json!({"sum": n})))).await;
    }
    let all = kiln.cli(&format!("data export {project} form")).await.json();
    assert_eq!((all.as_array().unwrap().len(), &all[0]["=name"]), (553, &json!("=1+1")));

    let csv = kiln.cli(&format!("data export {project} form --csv")).await.ok().stdout;
    let rows: Vec<_> = csv.split_terminator("\r\n").collect();
    assert!(rows[0].starts_with("\u{feff}\"id\",\"'=name\",\"note\",\"sum\","), "{}", rows[0]);
    assert!(
        rows[1].starts_with(&format!("{id},\"'=1+1\",\"é \"\"a\"\";'@b\n' +c\",-1.5,\"[\"\"x\"\"]\",true,")),
        "{}",
        rows[1]
    );
    assert_has(rows[3], r#"""f199"":199"#);
    assert_eq!((rows.len(), rows[553].split(',').count()), (554, 206));

    kiln.cli(&format!("data delete {project} form --all")).await.ok();
    assert_eq!(kiln.get(&format!("/projects/{project}/data/preview")).await["collections"][0]["bytes"], 0);
}
