//! Azure, Bedrock and Vertex AI.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::*;

/// Prints a service account's key file as Google writes it, with a key that is made up on the spot.
const MAKE_KEY_FILE: &str = "
const { privateKey } = crypto.generateKeyPairSync('rsa', { modulusLength: 2048 })
console.log(JSON.stringify({
  type: 'service_account',
  project_id: 'shop',
  private_key_id: 'key-1',
  private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  client_email: 'builder@shop.iam.gserviceaccount.com',
  token_uri: 'http://127.0.0.1:1/token',
}, null, 2))";

/// Exits with 0 if the token in its argument is signed with the key in the file on its stdin.
const VERIFY_TOKEN: &str = "
const key = crypto.createPublicKey(JSON.parse(fs.readFileSync(0)).private_key)
const [head, claims, signature] = process.argv[1].split('.')
assert(crypto.verify('sha256', Buffer.from(`${head}.${claims}`), key, Buffer.from(signature, 'base64url')))";

fn last_path(kiln: &Kiln) -> String {
    kiln.model.path(kiln.model.calls() - 1)
}

#[tokio::test]
async fn a_deployment_on_azure_gets_the_price_and_limits_of_the_model_behind_it() {
    let kiln = start("").await;
    let admin = kiln.admin().await;

    let model = add(&admin, json!({"provider": "azure", "name": "production"})).await;
    assert_eq!(limits_and_price(&model), json!([336_000, 64_000, 2.0]));

    let log = build(&kiln, &model, None).await;
    // 80 tokens in at $2 a million, 20 cached at $0.10 and 10 out at $10.
    assert_eq!(log.of("usage")[0]["costMicros"], 262);
    assert_eq!(log.each("thinking", "text").concat(), "A heading will do.");
    assert_eq!(last_path(&kiln), "/openai/v1/responses");
    assert_eq!(kiln.model.last_request().1["model"], "production");

    let model = add(
        &admin,
        json!({"provider": "azure", "name": "claude-sonnet-5-6"}),
    )
    .await;
    build(&kiln, &model, None).await;
    assert_eq!(last_path(&kiln), "/anthropic/v1/messages");

    for (name, api, limits) in [
        (
            "classic",
            "openai-responses",
            json!([1_047_576, 32_768, 2.0]),
        ),
        ("chat-only", "openai-chat", json!([128_000, 16_384, 2.5])),
    ] {
        let model = add(&admin, json!({"provider": "azure", "name": name})).await;
        assert_eq!(pick(&model, &["api", "edits"]), json!([api, "tools"]));
        assert_eq!(limits_and_price(&model), limits);
    }
}

#[tokio::test]
async fn bedrock_takes_an_api_key_and_its_ids_have_a_price() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let name = "eu.anthropic.claude-sonnet-5-5";

    let model = add(&admin, json!({"provider": "bedrock", "name": name})).await;
    let log = build(&kiln, &model, None).await;

    let (headers, request) = kiln.model.last_request();
    assert_eq!(last_path(&kiln), "/anthropic/v1/messages");
    assert_eq!(headers["x-api-key"], "made-up-key");
    assert_eq!(request["model"], name);
    // A tenth more than the 262 that Anthropic asks, rounded up.
    assert_eq!(log.of("usage")[0]["costMicros"], 289);

    let nameless = json!({"provider": "bedrock", "region": "us-east-1", "baseUrl": kiln.model.url, "apiKey": "made-up-key"});
    assert_has(
        text(&admin.post("/models", nameless).await.1["error"]["message"]),
        "--name",
    );
}

#[tokio::test]
async fn vertex_serves_gemini_and_claude_to_a_service_account() {
    let kiln = start("").await;
    let admin = kiln.admin().await;
    let home = &kiln.home;
    let key_file = Home::finish(&mut home.program("node", &["-e", MAKE_KEY_FILE]), "")
        .await
        .ok()
        .stdout;
    let models = "/v1/projects/shop/locations/global/publishers";

    for (name, path) in [
        (
            "gemini-3.8-flash",
            "google/models/gemini-3.8-flash:streamGenerateContent",
        ),
        (
            "claude-sonnet-5-6",
            "anthropic/models/claude-sonnet-5-6:streamRawPredict",
        ),
    ] {
        let new =
            json!({"provider": "vertex", "region": "global", "name": name, "apiKey": key_file});
        let model = add(&admin, new).await;
        build(&kiln, &model, None).await;
        assert_eq!(last_path(&kiln), format!("{models}/{path}"));
    }

    let (headers, request) = kiln.model.last_request();
    let token = headers["authorization"]
        .to_str()
        .unwrap()
        .replace("Bearer ", "");
    Home::finish(
        &mut home.program("node", &["-e", VERIFY_TOKEN, &token]),
        &key_file,
    )
    .await
    .ok();
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(token.split('.').nth(1).unwrap())
        .unwrap();
    assert_eq!(
        pick(&serde_json::from_slice(&claims).unwrap(), &["iss", "scope"]),
        json!([
            "builder@shop.iam.gserviceaccount.com",
            "https://www.googleapis.com/auth/cloud-platform"
        ])
    );
    assert_eq!(request["anthropic_version"], "vertex-2023-10-16");
    assert!(!format!("{headers:?}{}{}", home.stored(), home.log()).contains("PRIVATE KEY"));

    // The file is never sent as if it were an API key.
    let calls = kiln.model.calls();
    let elsewhere =
        json!({"provider": kiln.model.url, "api": "gemini", "name": "m", "apiKey": key_file});
    assert_eq!(admin.post("/models", elsewhere).await.0, 422);
    assert_eq!(kiln.model.calls(), calls);

    // An outside agent speaks to the meter as it would to Anthropic.
    let request = model_request(json!({"model": "claude-sonnet-5-6", "max_tokens": 100}));
    let call = kiln.metered(1.0).await.post("v1/messages", &request);
    assert_eq!(read(call).await.0, 200);
    assert!(last_path(&kiln).ends_with(":streamRawPredict"));
}

#[tokio::test]
async fn a_key_file_is_read_from_stdin_however_it_was_saved() {
    let home = Home::new();
    let provider = Model::start([]).await;
    provider.rule(pass_the_trial);
    let key_file = Home::finish(&mut home.program("node", &["-e", MAKE_KEY_FILE]), "")
        .await
        .ok()
        .stdout;
    let add = [
        "model",
        "add",
        "vertex",
        "--region",
        "europe-west1",
        "--base-url",
        &provider.url,
    ];

    let from_notepad = format!("\u{feff}{}", key_file.replace('\n', "\r\n"));
    for saved in [&key_file, &from_notepad, &key_file.replace('\n', "")] {
        let added = Home::finish(&mut home.command(&add), saved).await.ok();
        assert_has(&added.stderr, "It costs $1.65 in");
    }

    for wrong in [
        "made-up-key",
        &key_file[..200],
        &key_file.replace("MII", ""),
    ] {
        let refused = Home::finish(&mut home.command(&add), wrong).await;
        assert_has(&refused.stderr, "JSON key file");
        assert!(!refused.stderr.contains("PRIVATE KEY"));
    }
}
