//! `appkiln eval`, which scores models on a file of prompts.

use crate::support::*;

#[tokio::test]
async fn each_model_is_scored_on_what_builds_and_loads_and_a_bad_file_costs_nothing() {
    let throws = || Reply::text(file("index.html", "<h1>A</h1><script>no()</script>"));
    let unparsed = || Reply::text(file("script.js", "let ("));
    let script = [
        page("Fine"),
        throws(),
        page("Fixed"),
        throws(),
        throws(),
        unparsed(),
        unparsed(),
        page("Fine"),
    ];
    let kiln = Kiln::start(script).await;
    let eval = async |lines: &str, flags: &[&str]| {
        kiln.home.write("cases.jsonl", lines);
        kiln.home
            .run(&[&["eval", "cases.jsonl"], flags].concat())
            .await
    };

    let case = "{\"prompt\": \"a page\", \"template\": \"vanilla\"}\n";
    assert_has(
        &eval(&format!("{case}oops"), &[]).await.stderr,
        "line 2 of the file",
    );
    assert_has(
        &eval(case, &["--model", "tags", "--model", "other"])
            .await
            .stderr,
        "give --model one of",
    );
    assert_eq!(kiln.model.calls(), 0);

    let score = &eval(&case.repeat(4), &["--json"]).await.json()["models"][0];
    assert_eq!(
        ["prompts", "built", "loaded", "repairs"].map(|figure| score[figure].as_u64().unwrap()),
        [4, 3, 2, 3]
    );
    assert_eq!(score["usage"]["output"], 70);
    assert_eq!(score["trials"][2]["reason"], "no_progress");

    let table = eval(case, &["--model", "openai"]).await.ok().stdout;
    let totals: Vec<_> = table.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(
        totals[..8],
        ["openai", "ALL", "1/1", "1/1", "0", "100", "10", "$0.0004"]
    );
}
