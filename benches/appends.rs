//! Durable appends over HTTP, against PostgreSQL and the durable-streams server.

use crate::measure::*;
use crate::support::*;

const CHANNELS: usize = 1000;
const EVENT_BYTES: usize = 200;

pub fn event() -> String {
    let bare = json!({"type": "log", "text": ""}).to_string().len();
    json!({"type": "log", "text": "x".repeat(EVENT_BYTES - bare)}).to_string()
}

pub async fn live_server() -> Kiln {
    Kiln::with(&format!("realtime_secret = '{SECRET}'"), []).await
}

pub async fn run() {
    let postgres = pgbench().await;
    let streams = durable_streams().await;
    let kilns = [live_server().await, live_server().await];

    // What HTTP alone allows on this machine.
    let idle = async || {
        load(
            &kilns[0].address,
            "",
            &["wrk.format('GET', '/rt/health')".to_owned()],
        )
        .await
    };

    let round = async || {
        [
            postgres().await,
            streams().await,
            ours(&kilns[0], 1).await,
            ours(&kilns[1], 100).await,
            idle().await,
        ]
    };

    let [postgres, streams, single, batched, idle] = in_turns(round).await;
    let what = "Durable appends, one a request";
    let rate = format!("{single:.0}/s");
    row(
        what,
        &rate,
        &format!("PostgreSQL, {postgres:.0}/s"),
        single / postgres,
        Target::AtLeast(4.0),
    );

    row(
        what,
        &rate,
        &format!("durable-streams, {streams:.0}/s"),
        single / streams,
        Target::AtLeast(0.6),
    );

    row(
        "The same in batches of 100",
        &format!("{batched:.0}/s"),
        "One a request",
        batched / single,
        Target::AtLeast(8.0),
    );

    let against = format!("PostgreSQL, {postgres:.0}/s");
    row(
        "Requests that do nothing",
        &format!("{idle:.0}/s"),
        &against,
        idle / postgres,
        Target::None,
    );
}

async fn ours(kiln: &Kiln, batch: usize) -> f64 {
    let body = format!(
        r#"body = [[{{"events":[{}]}}]]"#,
        vec![event(); batch].join(",")
    );
    let requests = (0..CHANNELS).map(|n| format!("c{n}")).map(|id| {
        format!(
            "wrk.format('POST', '/rt/runs/{id}/events', {{Authorization = 'Bearer {}'}}, body)",
            token(&id, "publish")
        )
    });

    load(&kiln.address, &body, &Vec::from_iter(requests)).await * batch as f64
}

async fn durable_streams() -> impl AsyncFn() -> f64 {
    let home = Home::new();
    let address = free_address();
    let args = [
        "--port",
        address.split(':').nth(1).unwrap(),
        "--data-dir",
        "data",
    ];
    let server = peer(&mut home.program("durable-streams-server", &args), &address).await;
    let mut requests = Vec::new();

    for n in 0..CHANNELS {
        let made = http()
            .put(format!("http://{address}/c{n}"))
            .header("content-type", "application/octet-stream");
        made.send().await.unwrap().error_for_status().unwrap();
        requests.push(format!(
            "wrk.format('POST', '/c{n}', {{['Content-Type'] = 'application/octet-stream'}}, body)"
        ));
    }

    async move || {
        let _kept = (&server, &home);
        load(&address, &format!("body = [[{}]]", event()), &requests).await
    }
}

/// One INSERT a transaction, prepared, with no HTTP in front of it.
async fn pgbench() -> impl AsyncFn() -> f64 {
    let postgres = Postgres::with(true);
    let home = Home::new();
    let table = "CREATE TABLE events (channel int, seq bigserial, at timestamptz, body text, PRIMARY KEY (channel, seq))";
    output(&mut home.program("psql", &["-c", table, &postgres.url])).await;
    let insert = format!(
        "INSERT INTO events (channel, at, body) VALUES (:channel, now(), repeat('x', {EVENT_BYTES}))"
    );
    home.write(
        "append.sql",
        &format!("\\set channel random(1, {CHANNELS})\n{insert}"),
    );

    async move || {
        let args = [
            "-n",
            "-M",
            "prepared",
            "-c",
            &CLIENTS.to_string(),
            "-T",
            LOAD_SECONDS,
            "-f",
            "append.sql",
            &postgres.url,
        ];
        number_after(&output(&mut home.program("pgbench", &args)).await, "tps =")
    }
}
