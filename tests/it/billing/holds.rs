//! Money is held for every call and settled once, whatever happens to the call.

use futures_util::future::join_all;
use rustix::process::Signal;

use crate::support::*;

/// Returns a reply that uses all the output that its request allows.
fn to_the_limit(request: &Value) -> Reply {
    let usage = json!({"prompt_tokens": 20, "completion_tokens": request["max_tokens"]});
    Reply::raw(format!(
        "data: {}\n\ndata: [DONE]\n\n",
        json!({"choices": [{"delta": {}, "finish_reason": "length"}], "usage": usage})
    ))
}

async fn fifty_calls_at_once_spend_the_balance_and_no_more(settings: String) {
    let kiln = Kiln::without_browser(&(settings + CREDITS), []).await;
    kiln.model.rule(to_the_limit);
    let (_second, other) = kiln
        .home
        .serve(&mut kiln.home.command(&["serve", "--listen", "127.0.0.1:0"]))
        .await;
    kiln.admin().await.grant(0.1).await;
    let here = kiln.metered(50.0).await;
    let mut there = kiln.metered(50.0).await;
    there.base = there.base.replace(&kiln.address, &other);

    let responses = join_all((0..50).map(|call| read([&here, &there][call % 2].chat(1000)))).await;

    let count = |status| {
        responses
            .iter()
            .filter(|response| response.0 == status)
            .count()
    };
    // Six cost $0.01506 each, and the seventh is cut down to what is left.
    assert_eq!(count(200), 7);
    assert_eq!(count(429), 43);
    assert_eq!(kiln.model.calls(), 7);
    assert!((0..1000).contains(&kiln.balance().await));
    assert_eq!(kiln.get("/credits").await["heldMicros"], 0);
}

#[tokio::test]
async fn fifty_calls_at_once_on_sqlite() {
    fifty_calls_at_once_spend_the_balance_and_no_more(String::new()).await;
}

#[tokio::test]
async fn fifty_calls_at_once_on_postgres() {
    let postgres = Postgres::start();
    fifty_calls_at_once_spend_the_balance_and_no_more(postgres.settings()).await;
}

#[tokio::test]
async fn a_stream_flows_before_it_ends_and_a_call_that_only_its_hold_blocks_waits() {
    let kiln =
        Kiln::without_browser("", [Reply::text("First").held(), Reply::text("Second")]).await;
    let run = kiln.metered(0.02).await;
    let mut first = run.chat(1000).send().await.unwrap();
    assert_has(
        std::str::from_utf8(&first.chunk().await.unwrap().unwrap()).unwrap(),
        "First",
    );

    let second = tokio::spawn(read(run.chat(1000)));
    // The time is the stimulus: a waiting call shows nothing, so it gets time in which it could
    // wrongly be forwarded or refused. A slow machine cannot make this fail.
    tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    assert!(run.spend().await["heldMicros"].as_i64() > Some(15_000));
    assert_eq!(kiln.model.calls(), 1);

    kiln.model.release();
    assert_has(&second.await.unwrap().1, "Second");
    assert_eq!(kiln.model.request(1).1["max_tokens"], 1000);
    assert_eq!(run.spend().await["spentMicros"], 2 * REPLY_COST);
}

#[tokio::test]
async fn a_call_that_ends_badly_is_settled_by_a_marked_estimate() {
    let long = Reply::text("word ".repeat(400));
    let kiln =
        Kiln::without_browser("", [long.clone().cut(), long.clone().held(), long.held()]).await;
    let run = kiln.metered(1.0).await;
    let start = async || {
        let mut response = run
            .post("v1/messages", &model_request(json!({"max_tokens": 1000})))
            .send()
            .await
            .unwrap();
        let mut seen = String::new();
        while !seen.contains("content_block_stop") {
            seen += std::str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
        }

        response
    };

    start().await;
    kiln.settled(&run.run, 1).await;

    // When the client disconnects, the meter closes its connection to the provider.
    start().await;
    kiln.settled(&run.run, 2).await;
    until("the provider's stream is closed", || {
        kiln.model.open_streams() == 0
    })
    .await;

    let last = start().await;
    kiln.post(&format!("/runs/{}/end", run.run), json!({"exitCode": 0}))
        .await;
    assert!(
        last.text().await.is_err(),
        "a stream that was cut looks finished"
    );

    let calls = kiln.settled(&run.run, 3).await;
    assert_eq!(
        Vec::from_iter(
            calls
                .iter()
                .map(|call| (token_counts(call), call["estimated"] == true))
        ),
        [([80, 500, 20, 0], true); 3]
    );
    assert_eq!(
        run.spend().await,
        json!({"budgetMicros": 1_000_000, "spentMicros": 3 * 7746, "heldMicros": 0})
    );
}

async fn the_ledger_and_the_balance_agree_after_a_kill(settings: String) {
    let settings = format!("{NO_BROWSER}{settings}{CREDITS}[worker]\nlease_seconds = 2");
    let mut kiln = Kiln::without_browser(&settings, []).await;
    kiln.admin().await.grant(5.0).await;
    let run = kiln.metered(5.0).await;
    kiln.model.add(vec![Reply::text("Whole"); 5]);
    kiln.model.add(vec![Reply::text("Half").held(); 11]);

    join_all((0..5).map(|_| read(run.chat(1000)))).await;
    let _open = join_all((0..10).map(|_| run.chat(1000).send())).await;
    let own = kiln.send(&kiln.project("vanilla").await).await;
    until("the built-in agent calls", || kiln.model.calls() == 16).await;
    assert!(kiln.get("/credits").await["heldMicros"].as_i64() > Some(10 * 15_000));

    kiln.model.add([page("After")]);
    kiln.restart(Signal::KILL).await;
    kiln.follow(&own).await.log().await.preview();

    let calls = [
        kiln.settled(&run.run, 15).await,
        kiln.settled(&own, 2).await,
    ]
    .concat();
    let cost: i64 = calls
        .iter()
        .map(|call| call["costMicros"].as_i64().unwrap())
        .sum();
    let estimated = calls.iter().filter(|call| call["estimated"] == true);
    assert_eq!(calls.len(), 17);
    assert_eq!(estimated.count(), 11);
    assert_eq!(kiln.balance().await, 5_000_000 - cost);
    assert_eq!(kiln.get("/credits").await["heldMicros"], 0);
}

#[tokio::test]
async fn the_ledger_survives_a_kill_on_sqlite() {
    the_ledger_and_the_balance_agree_after_a_kill(String::new()).await;
}

#[tokio::test]
async fn the_ledger_survives_a_kill_on_postgres() {
    let postgres = Postgres::start();
    the_ledger_and_the_balance_agree_after_a_kill(postgres.settings()).await;
}
