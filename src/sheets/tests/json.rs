//! JSON files.

use super::*;

#[test]
fn values_are_kept_exactly_in_a_list_a_wrapper_or_lines() {
    let first = r#"{"Big N":12345678901234567890123,"day":"1/2/2027","none":null,"text":" 12 "}"#;

    for file in [
        format!("[{first}, {{}}]"),
        format!("\u{feff}{{\"next\": null, \"items\": [\n{first}, {{}}]}}"),
        format!("{first}\r\n{{}}\r\n"),
    ] {
        let table = table(&file);
        assert_eq!(to_json(&table.rows[0].fields), first);
        assert_eq!(table.rows.len(), 2);
    }
}

#[test]
fn values_are_converted_to_declared_types() {
    let schema = schema([("sourceId", FieldType::Text), ("price", FieldType::Number)]);
    let file = br#"[{"id": 7, "Price": "1,5"}]"#;

    let table = read(file, &ImportOptions::default(), &schema).unwrap();
    assert_eq!(documents(&table), json!([{"sourceId": "7", "price": 1.5}]));
}

#[test]
fn anything_but_objects_is_refused() {
    assert_says(&refusal("[{}, 2]"), "Row 2 is not an object");
    assert_says(&refusal("[{\"a\": 1},\n]"), "line 2");
    assert_says(&refusal(r#"{"a": [{}], "b": [{}]}"#), "several lists");
    assert!(refusal(format!("[{}{{}}]", "{},".repeat(50_000))).is_too_large);
}
