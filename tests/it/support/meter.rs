//! An outside agent's view of the meter.

use reqwest::RequestBuilder;

use super::{Kiln, Person, Value, answer, http, json, text};

/// In millionths of a dollar: 80 tokens in, 20 cached and 10 out, at the scripted models' price.
pub const REPLY_COST: i64 = 396;
pub const CREDITS: &str = "[credits]\nenabled = true\n";

/// A run's base URL at the meter, and its key there.
#[derive(Clone)]
pub struct Metered {
    pub run: String,
    pub base: String,
    pub token: String,
}

impl Kiln {
    /// A mirrored run with a budget.
    pub async fn metered(&self, usd: f64) -> Metered {
        let (status, made) = self
            .post("/runs", json!({"name": "Metered", "budgetUsd": usd}))
            .await;
        assert_eq!(status, 201, "{made}");

        let run = text(&made["run"]["id"]).to_owned();
        Metered {
            base: format!("http://{}/llm/{run}", self.address),
            token: text(&made["tokens"]["llm"]).to_owned(),
            run,
        }
    }

    pub async fn receipt(&self, run: &str) -> Value {
        self.get(&format!("/runs/{run}/receipt")).await
    }

    /// The run's first `count` calls, once they are settled.
    pub async fn settled(&self, run: &str, count: usize) -> Vec<Value> {
        let mut stream = self.follow(run).await;
        for _ in 0..count {
            stream.until(|event| event["type"] == "usage").await;
        }
        self.receipt(run).await["calls"].as_array().unwrap().clone()
    }

    /// The balance of the harness's user, which must be the sum of that user's ledger.
    pub async fn balance(&self) -> i64 {
        let balance = self.get("/credits").await["balanceMicros"]
            .as_i64()
            .unwrap();
        let mut sum = 0;
        let mut cursor = String::new();

        loop {
            let page = self.get(&format!("/credits/ledger{cursor}")).await;
            sum += page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry["amountMicros"].as_i64().unwrap())
                .sum::<i64>();

            let Some(next) = page["next"].as_str() else {
                break;
            };

            cursor = format!("?cursor={next}");
        }
        assert_eq!(balance, sum);

        balance
    }
}

impl Person<'_> {
    /// To the harness's user.
    pub async fn grant(&self, usd: f64) {
        let (status, body) = self
            .post("/users/owner@example.com/credits", json!({"usd": usd}))
            .await;
        assert_eq!(status, 200, "{body}");
    }
}

impl Metered {
    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        http()
            .post(format!("{}/{path}", self.base))
            .bearer_auth(&self.token)
            .json(body)
    }

    /// A streamed chat completion.
    pub fn chat(&self, limit: i64) -> RequestBuilder {
        self.post("v1/chat/completions", &asking(json!({"max_tokens": limit})))
    }

    pub async fn spend(&self) -> Value {
        answer(
            http()
                .get(format!("{}/spend", self.base))
                .bearer_auth(&self.token),
        )
        .await
        .1
    }
}

/// A request for a stream from the scripted model, with `more` laid over it.
pub fn asking(more: Value) -> Value {
    let mut body = json!({"model": "scripted", "stream": true, "messages": [{"role": "user", "content": "Hi"}]});
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    body
}

/// The status, and the whole body.
pub async fn read(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

/// Input, output, cache reads and cache writes.
pub fn buckets(usage: &Value) -> [i64; 4] {
    ["input", "output", "cacheRead", "cacheWrite"].map(|field| usage[field].as_i64().unwrap())
}
