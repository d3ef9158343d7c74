//! Measures durable appends over HTTP, against PostgreSQL and the durable-streams server.

use crate::measure::*;
use crate::support::*;

const CHANNELS: usize = 1000;
const EVENT_BYTES: usize = 200;

/// Returns the JSON of an event that is exactly [`EVENT_BYTES`] long.
pub fn event() -> String {
    let empty_bytes = json!({"type": "log", "text": ""}).to_string().len();
    json!({"type": "log", "text": "x".repeat(EVENT_BYTES - empty_bytes)}).to_string()
}

/// Starts a server whose live channel is on.
pub async fn live_server() -> Kiln {
    Kiln::with(&format!("realtime_secret = '{SECRET}'"), []).await
}

pub async fn run() {
    let measure_postgres = start_postgres().await;
    let measure_streams = start_durable_streams().await;
    let single_server = live_server().await;
    let batch_server = live_server().await;

    let round = async || {
        [
            measure_postgres().await,
            measure_streams().await,
            measure_appends(&single_server, 1).await,
            measure_appends(&batch_server, 100).await,
            measure_empty_requests(&single_server).await,
        ]
    };
    let [postgres, streams, single, batched, empty] = in_turns(round).await;

    let rate = |per_second: f64| format!("{per_second:.0}/s");
    let against_postgres = format!("PostgreSQL, {}", rate(postgres));
    let against_streams = format!("durable-streams, {}", rate(streams));
    let appends = "Durable appends, one a request";

    row(
        appends,
        &rate(single),
        &against_postgres,
        single / postgres,
        Target::None,
    );
    row(
        appends,
        &rate(single),
        &against_streams,
        single / streams,
        Target::AtLeast(0.3),
    );
    row(
        "The same in batches of 100",
        &rate(batched),
        "One a request",
        batched / single,
        Target::AtLeast(8.0),
    );
    row(
        "Requests that do nothing",
        &rate(empty),
        &against_postgres,
        empty / postgres,
        Target::None,
    );
}

/// Returns how many events a second the server stores, when each request has `batch_size` of them.
async fn measure_appends(kiln: &Kiln, batch_size: usize) -> f64 {
    let events = vec![event(); batch_size].join(",");
    let setup = format!(r#"body = [[{{"events":[{events}]}}]]"#);

    let mut requests = Vec::new();
    for n in 0..CHANNELS {
        let id = format!("c{n}");
        let headers = format!("{{Authorization = 'Bearer {}'}}", token(&id, "publish"));
        requests.push(format!(
            "wrk.format('POST', '/rt/runs/{id}/events', {headers}, body)"
        ));
    }

    load(&kiln.address, &setup, &requests).await * batch_size as f64
}

/// Returns how many requests a second HTTP alone allows on this machine.
async fn measure_empty_requests(kiln: &Kiln) -> f64 {
    let request = "wrk.format('GET', '/rt/health')".to_owned();
    load(&kiln.address, "", &[request]).await
}

/// Starts the durable-streams server, and returns a function that measures its appends a second.
async fn start_durable_streams() -> impl AsyncFn() -> f64 {
    let home = Home::new();
    let address = free_address();
    let (_, port) = address.split_once(':').unwrap();
    let mut command = home.program(
        "durable-streams-server",
        &["--port", port, "--data-dir", "data"],
    );
    let server = peer(&mut command, &address).await;

    let mut requests = Vec::new();
    for n in 0..CHANNELS {
        let create = http()
            .put(format!("http://{address}/c{n}"))
            .header("content-type", "application/octet-stream");
        create.send().await.unwrap().error_for_status().unwrap();

        let headers = "{['Content-Type'] = 'application/octet-stream'}";
        requests.push(format!("wrk.format('POST', '/c{n}', {headers}, body)"));
    }

    async move || {
        // The server and its folder must live as long as this closure.
        let _alive = (&server, &home);
        load(&address, &format!("body = [[{}]]", event()), &requests).await
    }
}

/// Starts PostgreSQL, and returns a function that measures its appends a second. Each is one
/// prepared `INSERT` in a transaction of its own, with no HTTP in front of it.
async fn start_postgres() -> impl AsyncFn() -> f64 {
    let postgres = Postgres::start_durable();
    let home = Home::new();
    let create_table = "
        CREATE TABLE events (
            channel int, seq bigserial, at timestamptz, body text, PRIMARY KEY (channel, seq))";
    output(&mut home.program("psql", &["-c", create_table, &postgres.url])).await;

    let script = format!(
        "\\set channel random(1, {CHANNELS})
         INSERT INTO events (channel, at, body)
         VALUES (:channel, now(), repeat('x', {EVENT_BYTES}))"
    );
    home.write("append.sql", &script);

    async move || {
        let mut pgbench = home.program("pgbench", &["-n", "-M", "prepared", "-f", "append.sql"]);
        pgbench.args([
            "-c",
            &CLIENTS.to_string(),
            "-T",
            LOAD_SECONDS,
            &postgres.url,
        ]);
        number_after(&output(&mut pgbench).await, "tps =")
    }
}
