//! CSV as people and their programs save it.

use proptest::prelude::*;

use super::*;
use crate::{fuzz, limits};

#[test]
fn one_table_reads_the_same_however_it_was_saved() {
    let expected = json!([
        {"name": "Milk, whole", "zip": "01234", "unitPrice": 1234.5},
        {"name": "Tea\n\"loose\"", "zip": "10115", "unitPrice": 2},
    ]);
    let plain =
        "Name,Zip,Unit price\n\"Milk, whole\",01234,1234.50\n\"Tea\n\"\"loose\"\"\",10115,2\n";
    let german =
        "Name;Zip;Unit price\nMilk, whole;01234;1.234,50\n\"Tea\n\"\"loose\"\"\";10115;2,00";

    for file in [
        plain.to_owned(),
        german.to_owned(),
        format!("\u{feff}{}", german.replace('\n', "\r\n")),
        format!("sep=;\r\n{german}"),
        german.replace(';', "\t"),
        german.replace(';', "|"),
        german.replace(';', " ; "),
        plain.replace("1234.50", "\"$1,234.50\""),
        plain.replace(",01234", ",=\"01234\""),
        plain.replace("price\n", "price\n\n,,\n"),
        format!("Stock, January\n\n{german}"),
        format!("Stock,,\nPrinted:,2027-01-31,\n{plain}"),
        format!("{plain}Total,,1236.5\n\nPrinted by Ann\n"),
        plain.replace("50\n", "50\nName,Zip,Unit price\n"),
    ] {
        assert_eq!(documents(&table(&file)), expected, "{file}");
    }

    let units = format!("\u{feff}{german}");
    let utf16: Vec<_> = units.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(documents(&table(utf16)), expected);
}

#[test]
fn rows_have_the_numbers_that_a_spreadsheet_shows_and_those_left_out_are_noted() {
    let table = table("Stock\n\nname,count\n\"two\nlines\",1\n\r\nlast,2\nTotal,3");

    let lines: Vec<_> = table.rows.iter().map(|row| row.line).collect();
    assert_eq!(lines, [4, 6]);
    assert_eq!(
        table.notes,
        [
            "The header is row 3. What is above it is left out.",
            "Row 7, which starts with \"Total\", is left out as a row of sums."
        ]
    );
}

#[test]
fn every_column_gets_a_field_of_its_own() {
    let table = table("ID,Name,name,,Größe (cm),_note,Name,first_name,\n7,a,b,c,d,e,f,g,\n");

    let expected = json!([{
        "sourceId": 7, "name2": "a", "name": "b", "column4": "c", "größeCm": "d", "note": "e",
        "name22": "f", "first_name": "g",
    }]);
    assert_eq!(documents(&table), expected);
}

#[test]
fn a_file_of_one_column_is_not_split() {
    let table = table("note\nok; fine\nplain\n");
    assert_eq!(
        documents(&table),
        json!([{"note": "ok; fine"}, {"note": "plain"}])
    );
}

#[test]
fn a_file_that_would_be_misread_is_refused_with_its_row() {
    for (file, words) in [
        (
            &b"a,b\nx,\"open\ny,2\n"[..],
            "Row 2: a cell starts with a quote",
        ),
        (
            b"a,b\nx,1\n\"open,2\n\"y\",3\n",
            "Row 3: a cell starts with a quote",
        ),
        (b"a,b\nx,1\ny,2\nSmith, John,3\n", "Row 4 has more cells"),
        (b"Milk,2,1.5\nTea,3,2.5\n", "Add a header row"),
        (b"name\nM\xfcller\n", "Save it as \"CSV UTF-8\""),
        (b"\xD0\xCF\x11\xE0\xA1\xB1", "Save it as .xlsx"),
        (b" \n\n", "The file is empty"),
    ] {
        assert_says(&refusal(file), words);
    }
}

#[test]
fn the_limits_on_rows_and_columns_hold() {
    let rows = |count: usize| format!("a\n{}", "x\n".repeat(count));
    assert_eq!(
        table(rows(limits::SHEET_ROWS)).rows.len(),
        limits::SHEET_ROWS
    );
    assert!(refusal(rows(limits::SHEET_ROWS + 1)).is_too_large);

    assert_says(&refusal("a,".repeat(1001)), "more than 1000 columns");
}

const PIECES: &[&str] = &[
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    "\"",
    " ",
    "a",
    "é",
    "1",
    "1,5",
    "1.234",
    "-",
    "%",
    "(",
    "e9",
    "id",
    "_other",
    "_createdAt",
    "{\"a\":1}",
    "[",
    "1/2/27",
    " 9:00",
    "Total",
    "sep=",
    "=\"",
];

proptest! {
    #![proptest_config(fuzz::config(1000))]

    #[test]
    fn any_text_is_read_or_refused(parts in prop::collection::vec(fuzz::joined(PIECES), 0..6)) {
        if let Ok(table) = read_with(parts.join("\n"), json!({})) {
            let names = table.rows.iter().flat_map(|row| row.fields.keys());
            for name in names {
                prop_assert!(name != "id" && !name.is_empty() && !name.starts_with('_'));
            }
        }
    }
}
