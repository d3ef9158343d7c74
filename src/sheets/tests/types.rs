//! The types of columns, whether declared, chosen or inferred.

use super::*;

/// Reads texts as one column, and returns the JSON of its values.
fn column(texts: &[&str]) -> String {
    let rows: Vec<_> = texts.iter().map(|text| format!("x\t{text}\n")).collect();
    let table = table(format!("key\tvalue\n{}", rows.concat()));

    let values = table.rows.iter().map(|row| row.fields.get("value"));
    to_json(&values.collect::<Vec<_>>())
}

#[test]
fn numbers_are_read_exactly() {
    for (texts, expected) in [
        (
            &["1,234.50", "-2", ".5", "1.234"][..],
            "[1234.5,-2,0.5,1.234]",
        ),
        (&["1.234,5", "1.234", "0,125"], "[1234.5,1234,0.125]"),
        (&["1 234,5", "1\u{a0}000", "1'000"], "[1234.5,1000,1000]"),
        (&["12,34,567", "(5)", "7-", "−8"], "[1234567,-5,-7,-8]"),
        (&["€ 5,20", "-3 €", "€-1"], "[5.2,-3,-1]"),
        (&["12.5%", "5 %", "100%"], "[0.125,0.05,1]"),
        (&["１２．５"], "[12.5]"),
        (&["1.5E+10", "2e-3"], "[1.5e10,2e-3]"),
        (
            &["0.12345678901234567890123"],
            "[0.12345678901234567890123]",
        ),
        (&["1", "n/a", "", "-"], "[1,null,null,null]"),
    ] {
        assert_eq!(column(texts), expected);
    }
}

#[test]
fn codes_stay_text() {
    for texts in [
        &["007", "12"][..],
        &["+442079460958"],
        &["12345678901234567890"],
        &["12E3"],
        &["1e999", "1.5"],
        &["$5", "€5"],
        &["10.0.0.1"],
        &["1.2.10"],
        &["NO"],
        &["n/a"],
        &["1", "two"],
    ] {
        assert_eq!(column(texts), to_json(&texts));
    }
}

#[test]
fn the_cell_that_turns_a_column_into_text_is_noted() {
    let notes = table("count\n1\nabout 2\n3\n").notes;
    assert!(notes[0].contains("since \"about 2\" in row 3"), "{notes:?}");

    assert!(table("name\n1\nAnn\nBob\n").notes.is_empty());
}

#[test]
fn dates_become_iso_8601() {
    for (text, expected) in [
        ("2027-01-31T09:00Z", "2027-01-31T09:00Z"),
        ("2027/1/31", "2027-01-31"),
        ("2027-01-31 09:05:01.5+0100", "2027-01-31T09:05:01.5+01:00"),
        ("31.01.2027 9:05", "2027-01-31T09:05:00"),
        ("1/31/27 12:05 AM", "2027-01-31T00:05:00"),
        ("31-Jan-99", "1999-01-31"),
        (
            "Sunday, January 31st, 2027 at 3:00 pm",
            "2027-01-31T15:00:00",
        ),
        ("Sun, 31 Jan 2027 09:00:00 GMT", "2027-01-31T09:00:00Z"),
        ("2/2/2027", "2027-02-02"),
        ("31/02/2027", "31/02/2027"),
    ] {
        assert_eq!(column(&[text]), to_json(&[expected]));
    }
}

#[test]
fn booleans_and_lists_are_inferred() {
    assert_eq!(column(&["TRUE", "no", "Wahr"]), "[true,false,true]");
    assert_eq!(column(&["[1, 2]", "{}"]), "[[1,2],{}]");
}

#[test]
fn an_ambiguous_value_is_refused_until_something_settles_it() {
    let error = refusal("name;weight\nMilk;2\nTea;1.234\n");
    assert_eq!(error.option, Some("decimal"));
    assert_says(
        &error,
        "Row 3, column \"weight\": \"1.234\" may be 1.234 or 1234.",
    );
    assert_eq!(error.outline.columns.len(), 2);

    let error = refusal("day\n01/02/2027\n");
    assert_eq!(error.option, Some("dates"));
    assert_says(&error, "may be 2027-02-01 or 2027-01-02");

    let file = "weight;day\n1.234;01/02/2027\n";
    let chosen = read_with(file, json!({"decimal": "comma", "dates": "mdy"})).unwrap();
    let expected = json!([{"weight": 1234, "day": "2027-01-02"}]);
    assert_eq!(documents(&chosen), expected);

    let by_other_columns = table("weight;day;price;due\n1.234;01/02/2027;0,5;13/02/2027\n");
    let document = &documents(&by_other_columns)[0];
    assert_eq!(document["weight"], 1234);
    assert_eq!(document["day"], "2027-02-01");
}

#[test]
fn a_column_that_mixes_conventions_is_refused() {
    let error = refusal("a;price\nx;1,5\ny;2.5\n");
    assert_says(
        &error,
        "Row 3, column \"price\": \"2.5\" is written another way than \"1,5\"",
    );
}

#[test]
fn declared_fields_decide_names_and_types() {
    let mut schema = schema([
        ("sku", FieldType::Text),
        ("unitPrice", FieldType::Number),
        ("inStock", FieldType::Boolean),
        ("status", FieldType::OneOf(vec![json!("open"), json!(2)])),
        ("startsAt", FieldType::Date),
        ("note", FieldType::Text),
    ]);
    schema.fields.as_mut().unwrap()["startsAt"].was = vec!["slot".to_owned()];
    let read = |file: &str| read(file.as_bytes(), &ImportOptions::default(), &schema);
    let header = "SKU,Unit price (EUR),in_stock,Status,Slot,Note,Unused";

    let table = read(&format!(
        "{header}\n12,012345678901234567890,1,Open,31 Jan 2027,,\n13,1,n,2.0,2027-02-01,x,"
    ));
    let rows = table.unwrap().rows;
    assert_eq!(
        to_json(&rows[0].fields),
        concat!(
            r#"{"sku":"12","unitPrice":12345678901234567890,"inStock":true,"status":"open","#,
            r#""startsAt":"2027-01-31","note":""}"#
        )
    );
    assert_eq!(rows[1].fields["status"].as_str(), "2");

    for (row, words) in [
        (
            "1,cheap",
            "Row 2, column \"Unit price (EUR)\": \"cheap\" is not a number",
        ),
        ("1,1,1,shut", "\"shut\" is not one of \"open\", 2"),
        ("1,,,,,,lost", "The column \"Unused\" matches no free field"),
    ] {
        assert_says(&read(&format!("{header}\n{row}")).unwrap_err(), words);
    }
}

#[test]
fn columns_can_be_renamed_retyped_and_left_out() {
    let file = "Code,Secret,Count\n12,x,007\n";
    let columns = json!({
        "Code": {"field": "sku", "type": "text"}, "Secret": null, "Count": {"type": "number"},
    });
    let table = read_with(file, json!({"columns": columns})).unwrap();
    assert_eq!(documents(&table), json!([{"sku": "12", "count": 7}]));
    assert_eq!(table.columns[1].field, None);

    for (columns, words) in [
        (json!({"Cod": null}), "no column \"Cod\""),
        (json!({"Code": {"field": "_x"}}), "does not start with _"),
        (
            json!({"Code": {"field": "a"}, "Count": {"field": "a"}}),
            "another column does",
        ),
    ] {
        let error = read_with(file, json!({"columns": columns})).unwrap_err();
        assert_says(&error, words);
        assert_eq!(error.option, Some("columns"));
    }
}
