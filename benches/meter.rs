//! The time that the meter adds to a streamed call, against LiteLLM's proxy.

use crate::measure::*;
use crate::support::*;

/// How many calls each round times.
const CALLS: usize = 40;
const MASTER_KEY: &str = "sk-made-up-5f0c1d7e9a3b48c6b2e4d8f7a1c90e35";

pub async fn run() {
    let kiln = Kiln::with(CREDITS, []).await;
    kiln.model.rule(|_| {
        Reply::text("A reply of a few words, which comes at once and in a handful of pieces.")
    });
    kiln.admin().await.grant(100.0).await;
    let metered = kiln.metered(50.0).await;

    let address = free_address();
    let client = keeping_client();
    let model = json!({
        "model": "openai/scripted",
        "api_base": format!("{}/v1", kiln.model.url),
        "api_key": "made-up-key",
    });
    kiln.home.write(
        "litellm.yaml",
        &json!({"model_list": [{"model_name": "scripted", "litellm_params": model}]}).to_string(),
    );
    let args = [
        "--config",
        "litellm.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        address.split(':').nth(1).unwrap(),
    ];

    let settings = [
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ("LITELLM_MASTER_KEY", MASTER_KEY),
    ];
    let _proxy = peer(kiln.home.program("litellm", &args).envs(settings), &address).await;

    let time = async |base: &str, key: &str| {
        let request = || {
            client
                .post(format!("{base}/v1/chat/completions"))
                .bearer_auth(key)
        };

        let call = async || {
            let body = model_request(json!({"max_tokens": 100}));
            assert_has(&read(request().json(&body)).await.1, "[DONE]");
        };
        median(CALLS, async |_| timed(call()).await).await
    };

    let round = async || {
        let direct = time(&kiln.model.url, "made-up-key").await;
        [
            time(&format!("http://{address}"), MASTER_KEY).await - direct,
            time(&metered.base, &metered.token).await - direct,
        ]
    };
    let [litellm, ours] = in_turns(round).await;
    assert_eq!(
        kiln.receipt(&metered.run).await["spentMicros"],
        REPLY_COST * (ROUNDS * CALLS) as i64
    );

    let against = format!("LiteLLM with no database, {litellm:.2} ms");
    row(
        "What the meter adds to a call",
        &format!("{ours:.2} ms"),
        &against,
        ours / litellm,
        Target::AtMost(0.1),
    );
}
