//! An app's data, as its owner browses, changes and exports it.

use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn the_owner_browses_changes_and_deletes_whatever_the_rules_say() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln
        .project_with_rules(json!({"notes": "creator", "unused": "anyone"}))
        .await;
    let member = kiln.member("other@example.com").await.enter(&app).await;
    let first = member.create("notes", json!({"n": 1})).await;
    let second = member.create("notes", json!({"n": 2})).await;
    let data = async |verb: &str, rest: &str| {
        kiln.cli(format!("data {verb} {project} {rest}").trim_end())
            .await
    };

    let collections = &data("list", "--json").await.json()["collections"];
    let notes = json!({
        "name": "notes",
        "documents": 2,
        "bytes": 214,
        "read": "creator",
        "write": "creator",
        "create": "creator",
        "update": "creator",
        "delete": "creator",
        "access": [
            "People see their own notes.",
            "Members can add one.",
            "Its creator can edit or delete one.",
        ],
        "fields": null,
        "unique": [],
    });
    assert_eq!(collections[0], notes);
    assert_eq!(collections[1]["name"], "unused");
    let site = data("list", "--site --json").await.json();
    assert_eq!(site["collections"], json!([]));

    let changed = data("set", &format!(r#"notes {first} {{"n":3}}"#)).await;
    assert_eq!(changed.json()["_creatorEmail"], "other@example.com");
    let ordered = data("list", "notes --order -n --json").await.json();
    assert_eq!(each(&json!({"items": ordered}), "id"), [&first, &second]);
    let filtered = data("list", r#"notes --where {"n":2}"#).await.ok();
    assert!(!filtered.stdout.contains(&first));

    for bad_arguments in ["notes", "notes .", "notes doc_none"] {
        assert_ne!(
            data("delete", bad_arguments).await.code,
            0,
            "{bad_arguments}"
        );
    }

    data("delete", &format!("notes {second}")).await.ok();
    assert_eq!(member.list("notes", &[], "n").await, json!([3]));

    data("delete", "notes --all").await.ok();
    assert_eq!(data("export", "notes").await.json(), json!([]));
}

#[tokio::test]
async fn an_export_is_whole_and_its_csv_holds_no_formula() {
    let kiln = Kiln::without_browser("", []).await;
    let (project, app) = kiln
        .project_with_rules(json!({"form": {"write": "anyone"}}))
        .await;
    let stranger = kiln.stranger(&app);
    let hostile = json!({
        "=name": "=1+1",
        "note": "é \"a\";@b\r\n\t+c",
        "sum": -1.5,
        "tags": ["x"],
        "ok": true,
    });
    let id = stranger.create("form", hostile).await;
    let hundred_fields = |from: usize| {
        (from..from + 100)
            .map(|n| (format!("f{n}"), n))
            .collect::<Value>()
    };

    for from in [0, 100] {
        stranger.create("form", hundred_fields(from)).await;
    }

    for _ in 0..11 {
        join_all((0..50).map(|n| stranger.create("form", json!({"sum": n})))).await;
    }

    let export = format!("data export {project} form");
    let documents = kiln.cli(&export).await.json();
    assert_eq!(documents.as_array().unwrap().len(), 553);
    assert_eq!(documents[0]["=name"], "=1+1");

    let csv = kiln.cli(&format!("{export} --csv")).await.ok().stdout;
    let rows: Vec<_> = csv.split_terminator("\r\n").collect();
    let header = "\u{feff}\"id\",\"\u{200b}=name\",\"note\",\"sum\",";
    assert!(rows[0].starts_with(header), "{}", rows[0]);
    let escaped =
        format!("{id},\"\u{200b}=1+1\",\"é \"\"a\"\";\u{200b}@b\n +c\",-1.5,\"[\"\"x\"\"]\",true,");
    assert!(rows[1].starts_with(&escaped), "{}", rows[1]);
    assert_has(rows[3], r#"""f199"":199"#);
    assert_eq!(rows.len(), 554);
    assert_eq!(rows[553].split(',').count(), 206);

    let delete_all = format!("data delete {project} form --all");
    kiln.cli(&delete_all).await.ok();
    let overview = kiln.get(&format!("/projects/{project}/data/preview")).await;
    assert_eq!(overview["collections"][0]["bytes"], 0);
}
