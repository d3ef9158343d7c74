//! An outside agent's view of the meter.

use reqwest::RequestBuilder;

use super::{Kiln, Person, Value, http, json, send_json, text};

/// What one scripted reply costs, in millionths of a dollar: 80 input tokens, 20 cached and 10
/// output, at the scripted models' price.
pub const REPLY_COST: i64 = 396;
/// The settings that turn credits on.
pub const CREDITS: &str = "[credits]\nenabled = true\n";

/// A run's base URL at the meter, and its token there.
#[derive(Clone)]
pub struct Metered {
    pub run: String,
    pub base: String,
    pub token: String,
}

impl Kiln {
    /// Starts a mirrored run with a budget.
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

    /// Waits until `count` of the run's calls are settled, and returns the calls of its receipt.
    pub async fn settled(&self, run: &str, count: usize) -> Vec<Value> {
        let mut stream = self.follow(run).await;
        for _ in 0..count {
            stream.until(|event| event["type"] == "usage").await;
        }
        self.receipt(run).await["calls"].as_array().unwrap().clone()
    }

    /// Returns the balance of the harness's user, and asserts that it is the sum of their ledger.
    pub async fn balance(&self) -> i64 {
        let credits = self.get("/credits").await;
        let balance = credits["balanceMicros"].as_i64().unwrap();

        let mut sum = 0;
        let mut query = String::new();
        loop {
            let page = self.get(&format!("/credits/ledger{query}")).await;
            for entry in page["items"].as_array().unwrap() {
                sum += entry["amountMicros"].as_i64().unwrap();
            }

            let Some(next) = page["next"].as_str() else {
                break;
            };
            query = format!("?cursor={next}");
        }

        assert_eq!(balance, sum);
        balance
    }
}

impl Person<'_> {
    /// Grants credit to the harness's user. The caller must be an administrator.
    pub async fn grant(&self, usd: f64) {
        let (status, body) = self
            .post("/users/owner@example.com/credits", json!({"usd": usd}))
            .await;
        assert_eq!(status, 200, "{body}");
    }
}

impl Metered {
    /// Builds a request to one of the meter's provider routes.
    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        http()
            .post(format!("{}/{path}", self.base))
            .bearer_auth(&self.token)
            .json(body)
    }

    /// Builds a request for a streamed chat completion of at most `limit` tokens.
    pub fn chat(&self, limit: i64) -> RequestBuilder {
        self.post(
            "v1/chat/completions",
            &model_request(json!({"max_tokens": limit})),
        )
    }

    /// Returns the run's budget, and how much of it is spent and held.
    pub async fn spend(&self) -> Value {
        let request = http().get(format!("{}/spend", self.base));
        send_json(request.bearer_auth(&self.token)).await.1
    }
}

/// Returns the body of a streaming request to the scripted model, with the fields of `more` added
/// or replaced.
pub fn model_request(more: Value) -> Value {
    let mut body = json!({
        "model": "scripted",
        "stream": true,
        "messages": [{"role": "user", "content": "Hi"}],
    });
    body.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    body
}

/// Sends a request, and returns the status and the body as text.
pub async fn read(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

/// Returns the token counts for input, output, cache reads and cache writes.
pub fn token_counts(usage: &Value) -> [i64; 4] {
    ["input", "output", "cacheRead", "cacheWrite"].map(|field| usage[field].as_i64().unwrap())
}
