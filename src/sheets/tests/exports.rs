//! Exports, and their way back in.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::fuzz;
use crate::protocol::data::{Document, ExactJson, Fields};
use crate::protocol::ids::DocumentId;
use crate::sheets::{CsvExport, ExportColumns, XlsxExport};

fn document(fields: &impl serde::Serialize, email: Option<&str>) -> Document {
    let mut fields: Fields = serde_json::from_str(&to_json(fields)).unwrap();
    let system = json!({
        "id": DocumentId::generate(), "_version": 2, "_createdAt": 1_801_353_600_123_i64,
        "_updatedAt": 1_801_353_700_000_i64, "_creator": null, "_creatorEmail": email,
    });
    fields.extend(serde_json::from_value::<Fields>(system).unwrap());
    fields.try_into().unwrap()
}

fn as_csv(documents: &[Document]) -> String {
    let mut columns = ExportColumns::default();
    for name in documents.iter().flat_map(|document| document.fields.keys()) {
        columns.add(name);
    }

    let export = CsvExport(columns);
    let rows = documents.iter().map(|document| export.row(document));
    export.header() + &rows.collect::<String>()
}

fn as_xlsx(documents: &[Document]) -> Vec<u8> {
    let mut export = XlsxExport::default();
    for document in documents {
        export.add(document.clone()).unwrap();
    }
    export.finish("history").unwrap()
}

#[track_caller]
fn assert_round_trips(documents: &[Document]) {
    for (format, file) in [
        ("json", to_json(&documents).into_bytes()),
        ("csv", as_csv(documents).into_bytes()),
        ("xlsx", as_xlsx(documents)),
    ] {
        let rows = table(file).rows;
        assert_eq!(rows.len(), documents.len(), "{format}");

        for (row, document) in rows.into_iter().zip(documents) {
            let email = document.creator_email.clone().unwrap_or_default();
            assert_eq!(row.fields, document.fields, "{format}");
            assert_eq!(row.creator_email, Some(email), "{format}");
            assert_eq!(row.created_at, Some(document.created_at), "{format}");
        }
    }
}

#[test]
fn csv_adds_nothing_that_shows() {
    let fields = json!({"a": "+44 20 7946 0958", "b": "@zoe", "c": "ok; -5 degrees", "d": -5});
    let csv = as_csv(&[document(&fields, None)]);

    let cells = ",\"\u{200b}+44 20 7946 0958\",\"\u{200b}@zoe\",\"ok; -5 degrees\",-5,2,";
    assert!(csv.contains(cells), "{csv}");
    assert!(csv.ends_with("Z,,\r\n"), "{csv}");
}

#[test]
fn a_cell_that_was_edited_wins_over_its_exact_value() {
    let csv = as_csv(&[document(&json!({"a": "12", "b": "34", "c": 1.5}), None)]);

    let edited = table(csv.replace(",\"34\",", ",\"new\",") + ",x,y,2,,,,,\r\n");
    let expected = json!([{"a": "12", "b": "new", "c": 1.5}, {"a": "x", "b": "y", "c": 2}]);
    assert_eq!(documents(&edited), expected);
    assert_eq!(edited.rows[1].creator_email, None);
}

#[test]
fn an_export_that_a_spreadsheet_saved_again_is_read_by_its_conventions() {
    let file = format!(
        "id;zip;phone;price;ok;_version;_other\n{};12;\u{200b}+44 20;1,5;WAHR;1;\"{{\"\"zip\"\":\"\"12\"\"}}\"",
        DocumentId::generate()
    );

    let expected = json!([{"zip": "12", "phone": "+44 20", "price": 1.5, "ok": true}]);
    assert_eq!(documents(&table(file)), expected);
}

#[test]
fn more_fields_and_longer_texts_than_a_sheet_holds_are_kept() {
    let hundred = |from: usize| {
        let fields = (from..from + 100).map(|n| (format!("f{n}"), n));
        document(&fields.collect::<Value>(), None)
    };
    let long = document(&json!({"long": "é😀 ".repeat(9000)}), None);
    let escaped = document(&json!({"long": "\u{7f}".repeat(65_000)}), None);

    assert_round_trips(&[long, escaped, hundred(0), hundred(100), hundred(200)]);
}

const TEXTS: &[&str] = &[
    "=",
    "+",
    "-",
    "@",
    "＝",
    "\"",
    "'",
    ",",
    ";",
    " ",
    "\t",
    "\n",
    "\r",
    "\0",
    "\u{85}",
    "\u{a0}",
    "\u{200b}",
    "\u{feff}",
    "\u{ffff}",
    "a",
    "É",
    "😀",
    "0",
    "12",
    ".5",
    "e3",
    "true",
    "null",
    "[]",
    "{}",
    "_x000D_",
    "_x",
    "<&>",
    "n/a",
    "2027-01-31",
    "1900-01-01",
    "T09:00",
    ":00",
    "Z",
    "Total",
];
const VALUES: &[&str] = &[
    "null",
    "true",
    "false",
    "0",
    "-0",
    "-1.5",
    "1.50",
    "1e3",
    "1E-400",
    "1.7976931348623157e308",
    "0.30000000000000004",
    "9007199254740993",
    "12345678901234567890123",
    "[]",
    "{\"a\":[1.0,null]}",
];

fn any_fields() -> impl Strategy<Value = Fields> {
    let text = || {
        let piece = select(TEXTS).prop_map(String::from);
        prop_oneof![piece, fuzz::joined(TEXTS)]
    };
    let name = prop_oneof![
        select(&["a", "b", "Unit price", "ID"][..]).prop_map(String::from),
        text()
    ];
    let name = name.prop_filter("reserved", |name| {
        !name.is_empty() && !name.starts_with('_')
    });
    let value = prop_oneof![
        select(VALUES).prop_map(|json| serde_json::from_str(json).unwrap()),
        text().prop_map(|text| ExactJson::from(json!(text))),
        text().prop_map(|text| ExactJson::from(json!([text]))),
    ];

    prop::collection::vec((name, value), 0..6).prop_map(Fields::from_iter)
}

proptest! {
    #![proptest_config(fuzz::config(300))]

    #[test]
    fn an_export_imports_as_the_same_documents(
        rows in prop::collection::vec((any_fields(), prop::option::of(Just("+a@example.com"))), 1..5),
    ) {
        let documents: Vec<_> = rows.iter().map(|(fields, email)| document(fields, *email)).collect();
        assert_round_trips(&documents);
    }

    #[test]
    fn no_way_of_splitting_csv_finds_a_formula(text in fuzz::joined(TEXTS)) {
        let line = crate::sheets::csv::cell(&text);

        for piece in line.split([';', '\t', '\r', '\n']) {
            let piece = piece.trim_start_matches('"');
            prop_assert!(!piece.starts_with(['=', '+', '-', '@', '＝']), "{line}");
            prop_assert!(!piece.trim_start().starts_with(['=', '＝']), "{line}");
        }
    }
}
