//! Calls through the meter: who may make them, their limits, and how they are billed.

use crate::support::*;

const GEMINI: &str = "v1beta/models/scripted:streamGenerateContent?alt=sse";
/// The streaming route of each API: Anthropic, chat completions, responses and Gemini.
pub const ROUTES: [&str; 4] = ["v1/messages", "v1/chat/completions", "v1/responses", GEMINI];

/// A Node script that calls the meter through the official SDKs, and prints each result.
const SDKS: &str = "
const { Anthropic } = require('@anthropic-ai/sdk'), { OpenAI } = require('openai')
const anthropic = new Anthropic({ baseURL: process.env.BASE, apiKey: process.env.TOKEN })
const openai = new OpenAI({ baseURL: process.env.BASE + '/v1', apiKey: process.env.TOKEN })
const ask = { model: 'scripted', messages: [{ role: 'user', content: 'Hi' }], max_tokens: 100 }
async function main() {
  console.log(await anthropic.messages.stream(ask).finalText())
  console.log((await anthropic.messages.create(ask)).content[0].text)
  console.log((await anthropic.messages.countTokens(ask)).input_tokens)

  let text = ''
  for await (const chunk of await openai.chat.completions.create({ ...ask, stream: true }))
    text += chunk.choices[0].delta.content ?? ''
  console.log(text)
  console.log((await openai.chat.completions.create(ask)).choices[0].message.content)

  const input = { model: 'scripted', input: 'Hi' }
  for await (const event of await openai.responses.create({ ...input, stream: true }))
    if (event.type === 'response.output_text.delta') console.log(event.delta)
  console.log((await openai.responses.create(input)).output_text)

  const long = { ...ask, messages: [{ role: 'user', content: 'x'.repeat(500_000) }] }
  const calls = [() => anthropic.messages.create(long), () => openai.chat.completions.create(long)]
  for (const call of calls)
    await call().catch((error) => console.log(error.status, error.error.error?.type ?? error.code))
}
main()";

#[tokio::test]
async fn the_official_sdks_work_through_it_streamed_or_not() {
    let message = json!({
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": "two"}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 1,
            "output_tokens": 2,
            "cache_read_input_tokens": 3,
            "cache_creation_input_tokens": 4,
        },
    });
    let completion = json!({
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": "four"},
                "finish_reason": "stop",
            },
        ],
        "usage": {
            "prompt_tokens": 12,
            "completion_tokens": 6,
            "prompt_tokens_details": {"cached_tokens": 7},
        },
    });
    let response = json!({
        "object": "response",
        "status": "completed",
        "output": [
            {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "six"}],
            },
        ],
        "usage": {
            "input_tokens": 18,
            "output_tokens": 9,
            "input_tokens_details": {"cached_tokens": 10},
        },
    });
    let kiln = Kiln::start([
        Reply::text("one"),
        Reply::json(message),
        Reply::json(json!({"input_tokens": 3})),
        Reply::text("three"),
        Reply::json(completion),
        Reply::text("five"),
        Reply::json(response),
    ])
    .await;
    let run = kiln.metered(1.0).await;

    let mut node = kiln.home.program("node", &["-e", SDKS]);
    node.env("NODE_PATH", outside_packages())
        .env("BASE", &run.base)
        .env("TOKEN", &run.token);
    let printed = Home::finish(&mut node, "").await.ok().stdout;
    assert_eq!(
        printed,
        "one\ntwo\n3\nthree\nfour\nfive\nsix\n402 billing_error\n429 insufficient_quota\n"
    );

    let calls = kiln.settled(&run.run, 6).await;
    let streamed = [80, 10, 20, 0];
    let used: Vec<_> = calls.iter().map(token_counts).collect();
    assert_eq!(
        used,
        [
            streamed,
            [1, 2, 3, 4],
            streamed,
            [5, 6, 7, 0],
            streamed,
            [8, 9, 10, 0]
        ]
    );
    assert!(calls.iter().all(|call| call["estimated"] == false));
    assert_eq!(
        run.spend().await,
        json!({
            "budgetMicros": 1_000_000,
            "spentMicros": 3 * REPLY_COST + 46 + 108 + 162,
            "heldMicros": 0,
        })
    );

    for headers in (0..7).map(|call| format!("{:?}", kiln.model.request(call).0)) {
        assert!(
            headers.contains("made-up-key") && !headers.contains("crt1"),
            "{headers}"
        );
    }
}

/// Each recorded stream, and the token counts that its provider reported, if any.
const RECORDED_USAGE: [(&str, Option<[i64; 4]>); 20] = [
    (
        "anthropic/anthropic-clear-thinking.1.chunks.txt",
        Some([69, 53, 0, 0]),
    ),
    (
        "anthropic/anthropic-code-execution-20260120-prompt-cache.1.chunks.txt",
        Some([6, 198, 6289, 3337]),
    ),
    (
        "anthropic/anthropic-fallback.chunks.txt",
        Some([412, 264, 0, 0]),
    ),
    (
        "anthropic/anthropic-json-tool.2.chunks.txt",
        Some([849, 47, 0, 0]),
    ),
    (
        "anthropic/anthropic-message-delta-input-tokens.chunks.txt",
        Some([61, 2, 0, 0]),
    ),
    ("anthropic/anthropic-text.chunks.txt", Some([12, 30, 0, 0])),
    (
        "anthropic/anthropic-web-fetch-tool-20260209.1.chunks.txt",
        Some([7172, 144, 0, 0]),
    ),
    ("anthropic/basic_response.txt", Some([11, 6, 0, 0])),
    ("anthropic/compaction_response.txt", Some([30, 8, 0, 0])),
    ("anthropic/fallback_response.txt", Some([25, 8, 0, 0])),
    ("anthropic/refusal_response.txt", Some([20, 0, 0, 0])),
    ("anthropic/tool_use_response.txt", Some([377, 65, 0, 0])),
    (
        "openai/azure-model-router.1.chunks.txt",
        Some([15, 78, 0, 0]),
    ),
    (
        "openai/openai-apply-patch-tool-delete.1.chunks.txt",
        Some([24, 0, 0, 0]),
    ),
    (
        "openai/openai-custom-tool.1.chunks.txt",
        Some([50, 20, 0, 0]),
    ),
    ("openai/openai-error.1.chunks.txt", None),
    (
        "openai/openai-phase.1.chunks.txt",
        Some([4040, 463, 3072, 0]),
    ),
    ("gemini/google-reasoning.chunks.txt", Some([9, 285, 0, 0])),
    ("gemini/google-text.chunks.txt", Some([9, 208, 0, 0])),
    ("gemini/google-tool-call.chunks.txt", Some([29, 60, 0, 0])),
];

#[tokio::test]
#[cfg_attr(not(corpus), ignore = "needs APPKILN_CORPUS")]
async fn every_recorded_stream_passes_unchanged_and_is_billed_as_its_provider_said() {
    let corpus = std::path::Path::new(&std::env::var("APPKILN_CORPUS").unwrap()).join("providers");

    let files = corpus
        .read_dir()
        .unwrap()
        .flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    assert_eq!(files.count(), RECORDED_USAGE.len());

    let kiln = Kiln::start([]).await;
    let run = kiln.metered(10.0).await;
    let mut billed = Vec::new();

    for (file, usage) in RECORDED_USAGE {
        let text = std::fs::read_to_string(corpus.join(file)).unwrap();
        let wire: String = if file.ends_with(".chunks.txt") {
            text.lines()
                .map(|line| format!("data: {line}\n\n"))
                .collect()
        } else {
            text.trim_end().to_owned() + "\n\n"
        };

        let route = ROUTES[["anthropic", "openai/azure", "openai", "gemini"]
            .iter()
            .position(|api| file.starts_with(api))
            .unwrap()];
        kiln.model.add([Reply::raw(wire.clone())]);
        let request = run.post(
            route,
            &model_request(json!({"stream_options": {"include_usage": true}})),
        );
        assert_eq!(read(request).await, (200, wire), "{file}");

        if let Some(usage) = usage {
            billed.push((usage, json!(false)));
        }

        let receipt = kiln.receipt(&run.run).await;
        let calls = receipt["calls"].as_array().unwrap();
        let actual: Vec<_> = calls
            .iter()
            .map(|call| (token_counts(call), call["estimated"].clone()))
            .collect();
        assert_eq!(actual, billed, "{file}");
    }
}

#[tokio::test]
async fn a_token_is_good_in_any_clients_place_for_one_run_while_it_is_active() {
    let kiln = Kiln::with(&format!("realtime_secret = '{SECRET}'"), []).await;
    kiln.model.rule(|_| Reply::text("Hello"));
    let run = kiln.metered(1.0).await;
    let other = kiln.metered(1.0).await;
    let bare = |path: &str| {
        http()
            .post(format!("{}/{path}", run.base))
            .json(&model_request(json!({})))
    };

    for header in ["x-api-key", "x-goog-api-key", "api-key"] {
        let request = bare(ROUTES[0])
            .header(header, &run.token)
            .bearer_auth("somebody's own");
        assert_eq!(read(request).await.0, 200);
    }
    assert_eq!(
        read(bare(&format!("{GEMINI}&key={}", run.token))).await.0,
        200
    );

    let expired = sign(
        SECRET,
        json!({"run": run.run, "scope": "llm", "exp": now() - 1}),
    );
    for wrong in [
        &other.token,
        &token(&run.run, "publish"),
        &expired,
        &kiln.token,
    ] {
        assert_eq!(read(bare(ROUTES[0]).bearer_auth(wrong)).await.0, 401);
    }

    for route in [
        "v1/files",
        "v1/messages/batches",
        "v1/embeddings",
        "v1beta/models/scripted:embedContent",
    ] {
        assert_eq!(
            read(run.post(route, &model_request(json!({})))).await.0,
            404,
            "{route}"
        );
    }

    let (status, body) = read(run.post(ROUTES[0], &model_request(json!({"model": "other"})))).await;
    assert!(status == 404 && body.contains("scripted"), "{body}");

    for body in [
        json!([]),
        model_request(json!({"max_tokens": -1})),
        model_request(json!({"max_tokens": "many"})),
    ] {
        assert_eq!(read(run.post(ROUTES[0], &body)).await.0, 400, "{body}");
    }

    kiln.post(&format!("/runs/{}/end", run.run), json!({"exitCode": 0}))
        .await;
    assert_eq!(read(run.chat(10)).await.0, 401);
    assert_eq!(kiln.model.calls(), 4);
}

#[tokio::test]
async fn a_pattern_admits_side_models_at_their_own_price_and_an_unpriced_one_is_refused() {
    let provider = Model::start([Reply::text("Hello")]).await;
    let model = format!(
        "[models.claude]\napi = 'anthropic'\nbase_url = '{0}'\nname = 'claude-sonnet-4-6'\n\
         pattern = 'claude-*'\n\
         [models.cheap]\napi = 'anthropic'\nbase_url = '{0}'\nname = 'x'\n\
         pattern = 'claude-haiku*'\nprice = {{ input = 0.0, output = 0.0 }}",
        provider.url
    );
    let kiln = Kiln::with(&model, []).await;
    let run = kiln.metered(1.0).await;

    let request = model_request(json!({"model": "claude-haiku-4-5-20251001"}));
    assert_eq!(read(run.post(ROUTES[0], &request)).await.0, 200);
    assert_eq!(provider.request(0).1["model"], "claude-haiku-4-5-20251001");
    assert_eq!(run.spend().await["spentMicros"], 132);

    let (status, body) = read(run.post(
        ROUTES[0],
        &model_request(json!({"model": "claude-unheard-of"})),
    ))
    .await;
    assert!(
        status == 400 && body.contains("price") && provider.calls() == 1,
        "{body}"
    );
}

#[tokio::test]
async fn an_output_limit_is_added_or_lowered_and_each_client_is_stopped_in_its_own_way() {
    let kiln = Kiln::start([]).await;
    kiln.model.rule(|_| Reply::text("Hello"));
    let names = [
        "/max_tokens",
        "/max_tokens",
        "/max_output_tokens",
        "/generationConfig/maxOutputTokens",
    ];

    let high = json!({
        "max_tokens": 128_000,
        "max_output_tokens": 128_000,
        "generationConfig": {"maxOutputTokens": 128_000},
    });
    let stops = [
        (402, "/error/type", "billing_error"),
        (429, "/error/code", "insufficient_quota"),
        (429, "/error/code", "insufficient_quota"),
        (402, "/error/status", "FAILED_PRECONDITION"),
    ];

    let rich = kiln.metered(100.0).await;
    let broke = kiln.metered(0.0001).await;

    for (index, route) in ROUTES.into_iter().enumerate() {
        let limit = || {
            let (_, request) = kiln.model.request(kiln.model.calls() - 1);
            request.pointer(names[index]).unwrap().as_i64().unwrap()
        };

        read(rich.post(route, &model_request(json!({})))).await;
        assert!(limit() > 1000, "{route}");

        read(rich.post(route, &model_request(high.clone()))).await;
        assert_eq!(limit(), 128_000);

        // Three cents buy 2,000 tokens out, less the prompt.
        read(
            kiln.metered(0.03)
                .await
                .post(route, &model_request(high.clone())),
        )
        .await;
        assert!((1900..2000).contains(&limit()), "{route}: {}", limit());

        let response = broke
            .post(route, &model_request(json!({})))
            .send()
            .await
            .unwrap();
        let (status, field, word) = stops[index];
        assert_eq!(response.status().as_u16(), status);
        assert_eq!(
            response.headers()["x-should-retry"].to_str().unwrap(),
            "false"
        );

        let body: Value = response.json().await.unwrap();
        assert_eq!(body.pointer(field).unwrap(), word);
    }
    assert_eq!(kiln.model.calls(), 12);
}

#[tokio::test]
async fn a_providers_error_is_passed_on_without_the_key_and_costs_nothing() {
    let kiln = Kiln::start([Reply::failure(
        429,
        7,
        json!({"error": {"message": "Slow down, made-up-key"}}),
    )])
    .await;
    let run = kiln.metered(1.0).await;

    let response = run.chat(10).send().await.unwrap();
    assert_eq!(response.status().as_u16(), 429);
    assert_eq!(response.headers()["retry-after"].to_str().unwrap(), "7");

    let body = response.text().await.unwrap();
    assert!(
        body.contains("Slow down") && !body.contains("made-up-key"),
        "{body}"
    );
    assert_eq!(
        run.spend().await,
        json!({"budgetMicros": 1_000_000, "spentMicros": 0, "heldMicros": 0})
    );
}

#[tokio::test]
async fn the_edge_meters_a_run_that_is_not_ours_within_the_default_budget() {
    let provider = Model::start([Reply::text("Hello")]).await;
    let model = format!(
        "api = 'openai-chat'\nbase_url = '{}/v1'\nname = 'scripted'\n\
         price = {{ input = 3.0, output = 15.0, cache_read = 0.3 }}",
        provider.url
    );
    let edge = Edge::start(
        &format!("[budgets]\ndefault_usd = 0.0008\n[models.m]\n{model}"),
        &[],
    )
    .await;
    let run = Metered {
        run: "job:1".into(),
        base: edge.rt.url("/llm/job:1"),
        token: token("job:1", "llm"),
    };

    assert_eq!(
        run.spend().await,
        json!({"budgetMicros": 800, "spentMicros": 0, "heldMicros": 0})
    );
    assert_eq!(
        [read(run.chat(16)).await.0, read(run.chat(16)).await.0],
        [200, 429]
    );
    assert_eq!(
        run.spend().await,
        json!({"budgetMicros": 800, "spentMicros": REPLY_COST, "heldMicros": 0})
    );
}

#[tokio::test]
async fn gemini_is_billed_unstreamed_and_as_a_list_and_counts_tokens_for_free() {
    let reply = json!({
        "candidates": [{"content": {"parts": [{"text": "Hi"}]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 12,
            "cachedContentTokenCount": 5,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": 1,
            "totalTokenCount": 15,
        },
    });
    let responses = [
        ("generateContent", reply.clone()),
        ("streamGenerateContent", json!([reply])),
        ("countTokens", json!({"totalTokens": 12})),
    ];
    let kiln = Kiln::start(responses.iter().map(|(_, body)| Reply::json(body.clone()))).await;
    let run = kiln.metered(1.0).await;

    for (method, body) in responses {
        let path = format!("v1beta/models/scripted:{method}");
        let response = send_json(run.post(&path, &json!({"contents": []}))).await;
        assert_eq!(response, (200, body));
    }

    let calls = kiln.settled(&run.run, 2).await;
    assert_eq!(
        Vec::from_iter(
            calls
                .iter()
                .map(|call| (token_counts(call), call["estimated"] == true))
        ),
        [([7, 3, 5, 0], false); 2]
    );
}
