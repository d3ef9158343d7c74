//! `appkiln data`: what it prints, and the documents, files and changes that it handles.

use crate::support::*;

/// A project whose preview has a collection of claims.
struct Claims {
    kiln: Kiln,
    project: String,
}

impl Claims {
    async fn start() -> Self {
        let kiln = Kiln::without_browser("", []).await;
        let rules = json!({
            "claims": {
                "read": ["creator", "role:finance"],
                "create": "members",
                "update": "role:finance",
                "delete": "nobody",
                "fields": {
                    "what": "text",
                    "amount": "number",
                    "receipt": "file?",
                    "status": {"type": ["open", "paid"], "default": "open"},
                },
                "unique": [["what", "amount"]],
            },
            "notes": "anyone",
        });

        let (project, _) = kiln.project_with_rules(rules).await;
        Self { kiln, project }
    }

    /// Runs `appkiln data VERB PROJECT REST`.
    async fn data(&self, verb: &str, rest: &str) -> Output {
        let words = format!("data {verb} {} {rest}", self.project);
        self.kiln.cli(words.trim_end()).await
    }

    /// Adds three claims: for a taxi, a café and a train.
    async fn add_three(&self) {
        for claim in [
            r#"{"what":"Taxi","amount":30}"#,
            r#"{"what":"Café","amount":4.5,"status":"paid"}"#,
            r#"{"what":"Train","amount":90}"#,
        ] {
            self.data("add", &format!("claims {claim}")).await.ok();
        }
    }

    async fn count(&self) -> Value {
        self.data("summary", "claims --json").await.json()[0]["count"].clone()
    }
}

/// Returns a table's rows, with one space between cells.
fn rows(output: Output) -> Vec<String> {
    let collapse = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    output.ok().stdout.lines().map(collapse).collect()
}

#[tokio::test]
async fn the_list_of_collections_has_each_operation_who_sees_what_and_the_fields() {
    let claims = Claims::start().await;
    let overview = claims.data("list", "--json").await.json();
    let printed = rows(claims.data("list", "").await).join("\n");

    assert_has(&printed, "SIZE READ CREATE UPDATE DELETE\n");
    assert_has(
        &printed,
        "creator, role:finance members role:finance nobody",
    );
    assert_has(&printed, text(&overview["collections"][0]["access"][0]));
    assert_has(&printed, "- receipt: file, optional\n");
    assert_has(&printed, r#"- status: "open" or "paid", default "open""#);
    assert_has(&printed, "Unique: what + amount\n");
    assert_has(&printed, "It takes any fields.");
}

#[tokio::test]
async fn an_added_document_keeps_its_digits_and_a_refused_one_names_the_field() {
    let claims = Claims::start().await;

    let claim = r#"claims {"what":"Taxi","amount":42.50}"#;
    let added = claims.data("add", claim).await.ok();
    assert_has(&added.stdout, r#""amount": 42.50"#);
    assert_has(&added.stdout, r#""status": "open""#);

    for (arguments, message) in [
        (claim, "has the same what and amount"),
        (r#"claims {"what":"Bus","amount":"2"}"#, "`amount`"),
        ("claims [1]", "must be a JSON object"),
        (
            "claims --file receipt=missing.pdf",
            "cannot read missing.pdf",
        ),
        ("claims", "required"),
    ] {
        let refused = claims.data("add", arguments).await;
        assert_ne!(refused.code, 0, "{arguments}");
        assert_has(&refused.stderr, message);
    }
    assert_eq!(claims.count().await, 1);
}

#[tokio::test]
async fn documents_are_searched_counted_and_added_up() {
    let claims = Claims::start().await;
    claims.add_three().await;

    let found = claims.data("list", "claims --search cafe --json").await;
    assert_eq!(each(&json!({"items": found.json()}), "what"), ["Café"]);

    let counted = claims.data("summary", "claims --search taxi").await;
    assert_eq!(rows(counted), ["GROUP COUNT SUM AVERAGE", "(all) 1 - -"]);

    let grouped = "claims --group-by status --sum amount --avg amount";
    let by_status = rows(claims.data("summary", grouped).await);
    assert_eq!(by_status[1..], ["open 2 120 60", "paid 1 4.5 4.5"]);

    let filtered = r#"claims --where {"amount":{"gt":10}} --sum amount --json"#;
    let large = claims.data("summary", filtered).await.json();
    assert_eq!(large[0]["sum"].as_f64(), Some(120.0));
}

#[tokio::test]
async fn a_file_is_attached_downloaded_replaced_and_removed() {
    let claims = Claims::start().await;
    let file_flag = |name: &str, content: &str| {
        let path = claims.kiln.home.path(name);
        std::fs::write(&path, content).unwrap();
        format!("--file receipt={}", path.display())
    };

    let first = file_flag("taxi.txt", "30 euros\r\n\x1b");
    let claim = format!(r#"claims {{"what":"Taxi","amount":30}} {first}"#);
    let added = claims.data("add", &claim).await.json();
    assert_eq!(added["_files"]["receipt"]["name"], "taxi.txt");

    let document = format!("claims {}", text(&added["id"]));
    let download = async || {
        claims
            .data("download", &format!("{document} receipt"))
            .await
    };
    assert_eq!(download().await.ok().stdout, "30 euros\r\n\x1b");

    let second = file_flag("corrected.txt", "31 euros");
    claims
        .data("set", &format!("{document} {second}"))
        .await
        .ok();
    assert_eq!(download().await.ok().stdout, "31 euros");

    let removal = format!(r#"{document} {{"receipt":null}}"#);
    claims.data("set", &removal).await.ok();
    assert_ne!(download().await.code, 0);
}

#[tokio::test]
async fn emptying_prints_the_command_that_undoes_it() {
    let claims = Claims::start().await;
    claims.add_three().await;

    let emptied = claims.data("delete", "claims --all").await.ok();
    assert_eq!(claims.count().await, 0);

    let again = claims.data("delete", "claims --all").await.ok();
    assert_eq!(again.stderr, "The collection is empty.\n");

    let (_, command) = emptied.stderr.trim().split_once(": appkiln ").unwrap();
    claims.kiln.cli(command).await.ok();
    assert_eq!(claims.count().await, 3);

    let repeated = claims.kiln.cli(command).await;
    assert_has(&repeated.stderr, "is no change that can be undone");
}

#[tokio::test]
async fn changes_are_listed_and_the_last_is_undone_or_forgotten() {
    let claims = Claims::start().await;
    claims.add_three().await;
    claims.data("add", r#"notes {"n":1}"#).await.ok();
    claims.data("delete", "notes --all").await.ok();
    claims.data("delete", "claims --all").await.ok();

    let listed = rows(claims.data("undo", "").await);
    assert_has(&listed[1], " empty claims 3 ");
    assert_has(&listed[2], " empty notes 1 ");
    assert_eq!(claims.data("undo", "--site --json").await.json(), json!([]));
    assert_ne!(claims.data("undo", "--forget").await.code, 0);

    claims.data("undo", "--last").await.ok();
    assert_eq!(claims.count().await, 3);

    claims.data("undo", "--last --forget").await.ok();
    assert_eq!(claims.data("list", "notes --json").await.json(), json!([]));

    let nothing = claims.data("undo", "--last").await;
    assert_has(&nothing.stderr, "there is nothing to undo");
}
