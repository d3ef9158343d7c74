//! Tests of redaction. Every key here is made up, and put together at run time so that no scanner
//! takes it for a real one.

use serde_json::json;

use super::*;

fn redactor() -> Redactor {
    let variables = [
        ("DB_PASSWORD", "correct \"horse\" é"),
        ("PGPASSWORD", "hunter22"),
        ("deploy_key", "first-line-of-it\nsecond-line-of-it"),
        ("PIN_SECRET", "90210555"),
        ("GIT_AUTHOR_NAME", "Ada Example"),
        ("SSH_AUTH_SOCK", "/run/agent.sock"),
        ("MAX_OUTPUT_TOKENS", "128000"),
        ("HAS_TOKEN", "true"),
        ("BUILDKITE_STEP_KEY", "deploy"),
        ("API_KEY2", "numbered-value"),
    ];
    Redactor::new(
        variables
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    )
}

/// Returns each text with what must be left of it.
fn cases() -> Vec<(String, String)> {
    [
        bare_secrets(),
        secrets_in_context(),
        cut_keys_and_json(),
        harmless_text(),
    ]
    .concat()
}

/// Returns cases whose secret is recognised wherever it appears.
fn bare_secrets() -> Vec<(String, String)> {
    let random = "Ab1".repeat(13);
    let key = |lines: &str| {
        format!(
            "-----BEGIN RSA {0} KEY-----{lines}-----END RSA {0} KEY-----",
            "PRIVATE"
        )
    };

    let prefixes = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk_live_",
        "AIza",
        "ghp_",
        "github_pat_",
        "xoxb-",
        "hf_",
        "npm_",
        "crt1.eyJ.",
        "eyJhbGciOi.e30.",
    ];
    let whole = prefixes
        .map(|prefix| format!("{prefix}{random}"))
        .into_iter()
        .chain([
            format!("AKIA{}", "X7".repeat(8)),
            format!("kiln_{}", "0f".repeat(24)),
            "correct \"horse\" é".into(),
            "correct%20%22horse%22%20%C3%A9".into(),
            "hunter22".into(),
            "numbered-value".into(),
            "second-line-of-it".into(),
            "hunt\x1b[1;31mer22".into(),
            key(&format!("\n{random}\n{random}\nAb==\n")),
            key(&format!(
                "\r\n2\tProc-Type: 4,ENCRYPTED\r\n3\t\r\n4\t{random}\r\n5\t"
            )),
            key(&format!("\\n{random}\\n")),
        ]);
    whole
        .map(|secret| {
            (
                format!("é is {secret} so\n"),
                format!("é is {REDACTED} so\n"),
            )
        })
        .collect()
}

/// Returns cases whose secret is recognised by the text around it.
fn secrets_in_context() -> Vec<(String, String)> {
    let random = "Ab1".repeat(13);
    let mut cases = Vec::new();
    for (before, secret, after) in [
        (
            "curl -H 'Authorization: ",
            "Basic dXNlcjpwdw==",
            "' localhost",
        ),
        (
            "> proxy-authorization:  ",
            "Bearer abcd",
            "\r\n> accept: */*",
        ),
        ("x-api-key: ", "plain-value", "\n"),
        (
            "Authorization: ",
            "AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host;date, Signature=00ff",
            "\n",
        ),
        ("Authorization: ", "Bearer 12|Zk3abc", "\n"),
        ("Authorization: ", "Token token=\"abcdef\"", "\n"),
        (
            "Authorization: ",
            "Digest username=\"a b\", response=\"00ff\"",
            "\n",
        ),
        ("X-Api-Key: ", "ab12!cdefé", "\n"),
        ("map[Authorization:[", "Basic dXNlcjpwdw==", "]]"),
        ("[('Authorization', '", "Basic dXNlcjpwdw==", "')]"),
        ("'authorization' => '", "Basic dXNlcjpwdw==", "'"),
        ("{'authorization': b'", "Basic dXNlcjpwdw==", "'}"),
        (
            "sent {\"name\":\"Authorization\",\"value\":\"",
            "Basic dXNlcjpwdw==",
            "\"}",
        ),
        ("key%3D", &format!("sk-ant-{random}"), "&"),
        ("AUTH0_SECRET_KEY=", "anything-long", " "),
        ("S3_SECRET=\"", "correct horse battery", "\""),
        ("postgres://bob:", "pa/ssword", "@db"),
        ("postgres://app:", "p@ss:w0rd", "@db/app"),
        ("aws_secret_access_key = ", &random, "\n"),
        ("STRIPE_SECRET=\"", "anything-long", "\"\n"),
    ] {
        cases.push((
            format!("{before}{secret}{after}"),
            format!("{before}{REDACTED}{after}"),
        ));
    }
    cases
}

fn cut_keys_and_json() -> Vec<(String, String)> {
    let random = "Ab1".repeat(13);
    let mut cases = Vec::new();
    let cut_key = format!("-----BEGIN {} KEY-----\n{random}\n{random}", "PRIVATE");
    cases.push((
        format!("{cut_key}\n1\n2\n3\n4\n5\n6\n"),
        format!("{REDACTED}\n1\n2\n3\n4\n5\n6\n"),
    ));

    let line = json!({
        "a": ["x correct \"horse\" é"],
        "Authorization": "x y",
        "n": 90210555,
        "api-key": 12345678901u64,
        "k": cut_key,
        "hunter22": null,
    });
    let clean = json!({
        "a": [format!("x {REDACTED}")],
        "Authorization": REDACTED,
        "n": REDACTED,
        "api-key": REDACTED,
        "k": REDACTED,
        REDACTED: null,
    });
    cases.push((
        format!("{line}\r\n").replace("horse", "h\\u006frse"),
        format!("{clean}\r\n"),
    ));
    cases
}

fn harmless_text() -> Vec<(String, String)> {
    let text = "deploy: const authorization = req.headers.authorization;\n\
        Authorization: missing header\n\
        Ada Example ran task-runner-with-a-long-name at /run/agent.sock: \
        true 128000 http://a:80/b@c\n\
        { \"big\": 1.50 }\n\
        headers: { Authorization: `Bearer ${token}` }\n\
        GH_TOKEN=$OTHER_VARIABLE 3f786850e387550fdab836ed7e6dc881de23001b";
    vec![(text.into(), text.into())]
}

#[test]
fn secrets_go_and_the_rest_stays_wherever_the_text_is_split() {
    let redactor = redactor();
    for (text, clean) in cases() {
        let redact_pieces = |pieces: &mut dyn Iterator<Item = &str>| {
            let mut stream = RedactingStream::new(redactor.clone());
            pieces.map(|piece| stream.push(piece)).collect::<String>() + &stream.finish()
        };

        for (at, _) in text.char_indices() {
            assert_eq!(
                redact_pieces(&mut [&text[..at], &text[at..]].into_iter()),
                clean,
                "{text:?} at {at}"
            );
        }
        assert_eq!(
            redact_pieces(&mut text.split_inclusive(|_| true)),
            clean,
            "{text:?} by characters"
        );
        assert_eq!(redactor.redact(&clean), clean);
    }
}

#[test]
fn a_stream_holds_back_only_its_last_word_and_never_much() {
    let mut stream = RedactingStream::new(redactor());
    assert_eq!(stream.push("Fetching the packa"), "Fetching the ");
    assert_eq!(stream.push("ges\n"), "packages\n");
    assert_eq!(
        [stream.push("[1/3] Testing "), stream.push("...")],
        ["[1/3] Testing ", "..."]
    );

    for start in ["", "sk-", "{"] {
        let shown = stream.push(start)
            + &(0..8)
                .map(|_| stream.push(&"x".repeat(50_000)))
                .collect::<String>();
        assert!(
            !shown.is_empty() && stream.finish().len() <= 128 * 1024,
            "{start}"
        );
    }
}

#[test]
fn json_of_any_length_loses_its_secrets_and_keeps_its_spelling() {
    let secrets = concat!(
        r#"{"value": ["a b"], "x": {}, "name": "X-Api-Key"}, "#,
        r#"{"authorization" : 1 }, "hunt\u0065r22", "hunter22""#,
    );
    let clean = concat!(
        r#"{"value": "[redacted]", "x": {}, "name": "X-Api-Key"}, "#,
        r#"{"authorization" : "[redacted]" }, "[redacted]", "[redacted]""#,
    );

    for count in [1, 300_000] {
        let line = |middle: &str| {
            format!(
                "[{}{middle}, {{\"name\": \"a\", \"value\": 1}}]\n",
                "1.50, ".repeat(count)
            )
        };
        assert!(
            redactor().redact(&line(secrets)) == line(clean),
            "after {count} values"
        );
    }
}
