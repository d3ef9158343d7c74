//! Imports and exports of CSV, xlsx and JSON files, through the API and the command.

use reqwest::Method;

use crate::support::*;

/// A project, and the routes of its preview's data.
struct Data<'a> {
    kiln: &'a Kiln,
    project: String,
    app: String,
}

impl<'a> Data<'a> {
    async fn with_rules(kiln: &'a Kiln, rules: Value) -> Self {
        let (project, app) = kiln.project_with_rules(rules).await;
        Self { kiln, project, app }
    }

    fn path(&self, rest: &str) -> String {
        format!("/projects/{}/data/preview/{rest}", self.project)
    }

    async fn import(&self, route: &str, file: impl Into<reqwest::Body>) -> (u16, Value) {
        send_json(self.kiln.api(Method::POST, &self.path(route)).body(file)).await
    }

    async fn export(&self, collection: &str, query: &[(&str, &str)]) -> Vec<u8> {
        let path = self.path(&format!("{collection}/export"));
        let response = self.kiln.api(Method::GET, &path).query(query).send();
        let response = response.await.unwrap();
        assert_eq!(response.status(), 200);

        response.bytes().await.unwrap().into()
    }

    /// Returns a collection's documents, without what is new in each import.
    async fn documents(&self, collection: &str) -> Vec<Value> {
        let mut documents: Vec<Value> =
            serde_json::from_slice(&self.export(collection, &[]).await).unwrap();
        for document in &mut documents {
            let fields = document.as_object_mut().unwrap();
            fields.retain(|name, _| !["id", "_version", "_updatedAt"].contains(&name.as_str()));
        }
        documents
    }
}

fn stock_rules() -> Value {
    let fields = json!({"sku": "text", "name": "text", "price": "number"});
    json!({"stock": {"read": "anyone", "write": "members", "fields": fields, "unique": ["sku"]}})
}

/// Returns a stock list as a German spreadsheet saves it.
fn german_stock(rows: usize) -> String {
    let mut file = "\u{feff}SKU;Name;Price\r\n".to_owned();
    for n in 1..=rows {
        file += &format!("{n:05};\"Größe {n}; \"\"neu\"\"\r\nzweite Zeile\";{n},05\r\n");
    }
    file
}

#[tokio::test]
async fn three_thousand_rows_as_a_spreadsheet_saves_them_are_imported_exactly() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, json!({"stock": "members"})).await;

    let (status, preview) = data
        .import("stock/import?preview=true", german_stock(3000))
        .await;
    assert_eq!(status, 200, "{preview}");
    let columns = json!([
        {"header": "SKU", "field": "sku", "type": "text"},
        {"header": "Name", "field": "name", "type": "text"},
        {"header": "Price", "field": "price", "type": "number"},
    ]);
    assert_eq!(preview["columns"], columns);
    assert_eq!(preview["rows"], 3000);
    assert_eq!(preview["sample"][0]["price"], 1.05);
    assert_eq!(preview["change"], Value::Null);
    assert!(data.documents("stock").await.is_empty());

    let (status, report) = data.import("stock/import", german_stock(3000)).await;
    assert_eq!(status, 201, "{report}");

    let documents = data.documents("stock").await;
    assert_eq!(documents.len(), 3000);
    for (n, document) in (1..).zip(documents) {
        assert_eq!(document["sku"], format!("{n:05}"));
        assert_eq!(
            document["name"],
            format!("Größe {n}; \"neu\"\nzweite Zeile")
        );
        assert_eq!(document["price"].to_string(), format!("{n}.05"));
        assert_eq!(document["_creatorEmail"], "owner@example.com");
    }
}

#[tokio::test]
async fn ten_thousand_rows_are_stored_all_or_not_at_all_and_can_be_undone() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, stock_rules()).await;
    let file = german_stock(10_000);

    let (status, refused) = data
        .import("stock/import", file.clone() + "x;y;cheap")
        .await;
    assert_eq!(status, 400);
    let message = text(&refused["error"]["message"]);
    assert_has(
        message,
        "Row 10002, column \"Price\": \"cheap\" is not a number",
    );

    let (status, refused) = data
        .import("stock/import", file.clone() + "00001;y;1")
        .await;
    assert_eq!(
        (status, text(&refused["error"]["code"])),
        (409, "not_unique")
    );
    assert_has(text(&refused["error"]["message"]), "10002");
    assert!(data.documents("stock").await.is_empty());

    let (status, report) = data.import("stock/import", file).await;
    assert_eq!(status, 201, "{report}");
    let (status, _) = data
        .import("stock/import", "sku,name,price\nnew,a,1\n10000,b,2")
        .await;
    assert_eq!(status, 409);
    let summary = kiln.get(&data.path("stock/summary")).await;
    assert_eq!(summary["items"][0]["count"], 10_000);

    let undo = data.path(&format!("stock/changes/{}/undo", text(&report["change"])));
    assert_eq!(
        kiln.api(Method::POST, &undo).send().await.unwrap().status(),
        204
    );
    assert!(data.documents("stock").await.is_empty());
}

#[tokio::test]
async fn a_refusal_names_the_option_that_settles_it_and_lists_the_columns() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, stock_rules()).await;
    let file = "Code;Name;Price\nA;Milk;1.234\n";
    let columns = "columns=%7B%22Code%22:%7B%22field%22:%22sku%22%7D%7D";

    for (query, option) in [
        ("", "columns"),
        (columns, "decimal"),
        ("columns=nonsense", "columns"),
    ] {
        let (status, body) = data.import(&format!("stock/import?{query}"), file).await;
        assert_eq!(
            (status, text(&body["error"]["field"])),
            (400, option),
            "{body}"
        );
    }

    let (_, body) = data.import("stock/import?preview=true", file).await;
    let unmatched = json!({"header": "Code", "field": null, "type": "text"});
    assert_eq!(body["error"]["details"]["columns"][0], unmatched);

    let settled = format!("stock/import?{columns}&decimal=comma&sheet=");
    let (status, report) = data.import(&settled, file).await;
    assert_eq!(status, 201, "{report}");
    assert_eq!(
        report["sample"],
        json!([{"sku": "A", "name": "Milk", "price": 1234}])
    );

    let too_many = format!("sku\n{}", "a\n".repeat(50_001));
    assert_eq!(data.import("stock/import", too_many).await.0, 413);
}

#[tokio::test]
async fn an_export_in_each_format_imports_as_the_same_documents_with_their_creators() {
    let kiln = Kiln::without_browser("", []).await;
    let rules = json!({"notes": "anyone", "json": "anyone", "csv": "anyone", "xlsx": "anyone"});
    let data = Data::with_rules(&kiln, rules).await;
    let member = kiln
        .member("other@example.com")
        .await
        .enter(&data.app)
        .await;

    let texts = json!({"phone": "+44 20 7946 0958", "user": "@zoe", "note": "ok; -5 degrees"});
    member.create("notes", texts).await;
    let odd = json!({"phone": "12", "user": null, "note": "=1+1\r\n", "tags": [1.5], "day": "2027-01-31"});
    kiln.stranger(&data.app).create("notes", odd).await;
    let original = data.documents("notes").await;
    assert_eq!(original[0]["_creatorEmail"], "other@example.com");

    for format in ["json", "csv", "xlsx"] {
        let file = data.export("notes", &[("format", format)]).await;
        let (status, report) = data.import(&format!("{format}/import"), file).await;
        assert_eq!(status, 201, "{report}");
        assert_eq!(data.documents(format).await, original, "{format}");
    }

    let workbook = data.export("notes", &[("format", "xlsx")]).await;
    let mut parts = zip::ZipArchive::new(std::io::Cursor::new(workbook)).unwrap();
    let mut part = |name| std::io::read_to_string(parts.by_name(name).unwrap()).unwrap();
    let strings = part("xl/sharedStrings.xml");
    for text in ["+44 20 7946 0958", "@zoe", "ok; -5 degrees"] {
        assert_has(&strings, &format!("<t>{text}</t>"));
    }
    assert!(!part("xl/worksheets/sheet1.xml").contains("<f>"));
}

#[tokio::test]
async fn an_export_has_what_a_list_shows_and_one_column_for_a_renamed_field() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, stock_rules()).await;
    assert_eq!(data.import("stock/import", german_stock(1500)).await.0, 201);

    let mut renamed = stock_rules();
    renamed["stock"]["fields"] =
        json!({"cost": {"type": "number", "was": "price"}, "sku": "text", "name": "text"});
    let saved = kiln
        .save(&data.project, "data.json", &renamed.to_string())
        .await;
    saved.preview();

    let query = [
        ("format", "csv"),
        ("where", r#"{"cost":{"gt":100}}"#),
        ("search", "grosse"),
        ("order", "-cost"),
    ];
    let csv = String::from_utf8(data.export("stock", &query).await).unwrap();
    let rows: Vec<_> = csv.split_terminator("\r\n").collect();
    let header = "\u{feff}\"id\",\"cost\",\"sku\",\"name\",\"_version\",";
    assert!(rows[0].starts_with(header), "{}", rows[0]);

    let costs = rows[1..].iter().map(|row| row.split(',').nth(1).unwrap());
    let expected: Vec<_> = (100..=1500).rev().map(|n| format!("{n}.05")).collect();
    assert_eq!(costs.collect::<Vec<_>>(), expected);

    let searched = data.export("stock", &[("search", "01499")]).await;
    assert_eq!(
        each(
            &json!({"items": serde_json::from_slice::<Value>(&searched).unwrap()}),
            "sku"
        ),
        ["01499"]
    );

    let broken = kiln.api(Method::GET, &data.path("stock/export?where=nonsense"));
    assert_eq!(refusal(broken).await.0, 400);
}

#[tokio::test]
async fn the_command_previews_imports_and_exports() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, json!({"stock": "members"})).await;
    kiln.home.write(
        "in.csv",
        "Code,Added,Secret\n12,01/02/2027,x\n13,03/04/2027,y\n",
    );
    let import = format!("data import {} stock in.csv", data.project);

    let ambiguous = kiln.cli(&import).await;
    assert_ne!(ambiguous.code, 0);
    assert_has(&ambiguous.stderr, "--dates dmy");

    let import = format!("{import} --dates mdy --column Code=sku:text --skip Secret");
    let preview = kiln.cli(&format!("{import} --preview")).await.ok();
    assert_has(&preview.stdout, "2027-01-02");
    assert_has(&preview.stderr, "2 rows can be imported");
    assert!(data.documents("stock").await.is_empty());

    assert_has(&kiln.cli(&import).await.ok().stderr, "appkiln data undo");
    let export = format!("data export {} stock", data.project);
    let found = kiln
        .cli(&format!(r#"{export} --where {{"sku":"13"}}"#))
        .await
        .json();
    assert_eq!(each(&json!({"items": found}), "added"), ["2027-03-04"]);

    let mut as_workbook = kiln.client(&["data", "export", &data.project, "stock", "--xlsx"]);
    let workbook = as_workbook.output().await.unwrap().stdout;
    let (_, report) = data.import("stock/import?preview=true", workbook).await;
    assert_eq!(
        report["sample"][0],
        json!({"sku": "12", "added": "2027-01-02"})
    );
}

#[tokio::test]
async fn an_export_brings_its_files_back_while_the_data_set_has_them() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, json!({"scans": {"fields": {"scan": "file"}}})).await;
    let visitor = kiln.owner().enter(&data.app).await;
    let scan = visitor.upload("scan.txt", "A scan").await;
    visitor.create("scans", json!({"scan": scan})).await;
    let before = data.documents("scans").await;

    for format in ["json", "csv", "xlsx"] {
        let export = data.export("scans", &[("format", format)]).await;
        kiln.owner().delete(&data.path("scans")).await;

        let (status, report) = data.import("scans/import", export).await;
        assert_eq!(status, 201, "{report}");
        assert_eq!(data.documents("scans").await, before, "{format}");
    }

    let (_, refusal) = data.import("scans/import", "scan\nreceipt.pdf\n").await;
    assert_has(
        text(&refusal["error"]["message"]),
        "ow 2: `scan` must be the id of a file",
    );
}

#[tokio::test]
async fn an_import_names_the_first_row_that_a_stored_document_already_has() {
    let kiln = Kiln::without_browser("", []).await;
    let data = Data::with_rules(&kiln, json!({"stock": {"unique": ["sku"]}})).await;
    data.import("stock/import", "sku\nb\nc\n").await;

    let (status, refusal) = data.import("stock/import", "sku\na\nb\nc\n").await;
    assert_eq!(status, 409, "{refusal}");
    assert_eq!(refusal["error"]["details"]["row"], 3);
}
