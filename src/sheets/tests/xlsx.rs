//! Workbooks.

use std::io::{Cursor, Write};

use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::*;
use crate::limits;

fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    fill(workbook.add_worksheet());
    workbook.save_to_buffer().unwrap()
}

/// Returns a workbook in which one part is changed.
fn with_part(file: &[u8], name: &str, change: impl Fn(String) -> String) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(file)).unwrap();
    let mut changed = ZipWriter::new(Cursor::new(Vec::new()));

    for index in 0..archive.len() {
        let part = archive.by_index(index).unwrap();
        if part.name_raw() == name.as_bytes() {
            let content = change(std::io::read_to_string(part).unwrap());
            changed
                .start_file(name, SimpleFileOptions::default())
                .unwrap();
            changed.write_all(content.as_bytes()).unwrap();
        } else {
            changed.raw_copy_file(part).unwrap();
        }
    }

    changed.finish().unwrap().into_inner()
}

#[test]
fn cells_are_read_as_a_spreadsheet_shows_them() {
    let file = workbook(|sheet| {
        sheet.write(1, 1, "Stock list").unwrap();
        let numbers = [
            ("Day", 46_418.0, "dd/mm/yyyy"),
            ("At", 46_418.375, "m/d/yy h:mm"),
            ("Opens", 0.375, "h:mm"),
            ("Took", 1.5, "[h]:mm"),
            ("Zip", 1234.0, "00000"),
            ("Phone", 123_456.0, "000\\-0000"),
            ("Sum", 0.1 + 0.2, "General"),
            ("Weight", 1.234, "0.00"),
        ];
        for (column, (header, number, format)) in (1..).zip(numbers) {
            let format = Format::new().set_num_format(format);
            sheet.write(3, column, header).unwrap();
            sheet.write_with_format(4, column, number, &format).unwrap();
        }

        sheet.write_row(3, 9, ["Ok", "Twice", "Code"]).unwrap();
        sheet.write(4, 9, true).unwrap();
        sheet
            .write(4, 10, Formula::new("=2*2").set_result("4"))
            .unwrap();
        sheet.write(4, 11, "12").unwrap();
    });

    let table = table(file);
    let expected = json!([{
        "day": "2027-01-31", "at": "2027-01-31T09:00:00", "opens": "09:00", "took": "36:00",
        "zip": "01234", "phone": "012-3456", "sum": 0.3, "weight": 1.234, "ok": true, "twice": 4,
        "code": "12",
    }]);
    assert_eq!(documents(&table), expected);
    assert_eq!(table.rows[0].line, 5);
}

#[test]
fn a_cell_with_no_value_is_refused_unless_its_column_is_left_out() {
    let file = workbook(|sheet| {
        sheet.write_row(0, 0, ["Name", "Price"]).unwrap();
        sheet.write(1, 0, "Milk").unwrap();
        sheet
            .write(1, 1, Formula::new("=1/0").set_result("#DIV/0!"))
            .unwrap();
    });
    assert_says(
        &refusal(&file),
        "Row 2, column \"Price\": the cell holds the error \"#DIV/0!\"",
    );

    let table = read_with(&file, json!({"columns": {"Price": null}})).unwrap();
    assert_eq!(documents(&table), json!([{"name": "Milk"}]));

    let uncalculated = with_part(&file, "xl/worksheets/sheet1.xml", |xml| {
        xml.replace(" t=\"e\"", "").replace("#DIV/0!", "")
    });
    assert_says(
        &refusal(uncalculated),
        "the formula's result is not in the file",
    );
}

#[test]
fn the_first_visible_table_is_read_unless_a_sheet_is_chosen() {
    let mut workbook = Workbook::new();
    let notes = workbook.add_worksheet().set_name("Notes").unwrap();
    notes.write_column(0, 0, ["Read me", "first"]).unwrap();
    for name in ["Hidden", "Stock", "Old"] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.set_hidden(name == "Hidden");
        sheet
            .write_row_matrix(0, 0, [["a", "b"], [name, "x"]])
            .unwrap();
    }
    let file = workbook.save_to_buffer().unwrap();

    let first = table(&file);
    assert_eq!(first.sheets, ["Notes", "Hidden", "Stock", "Old"]);
    assert_eq!(first.sheet.as_deref(), Some("Stock"));

    let chosen = read_with(&file, json!({"sheet": "old"})).unwrap();
    assert_eq!(documents(&chosen), json!([{"a": "Old", "b": "x"}]));

    let error = read_with(&file, json!({"sheet": "New"})).unwrap_err();
    assert_eq!(error.option, Some("sheet"));
}

#[test]
fn empty_space_costs_nothing_and_a_far_cell_is_refused() {
    let tall = workbook(|sheet| {
        sheet.write(0, 0, "name").unwrap();
        sheet.write(1_048_575, 0, "last").unwrap();
        sheet
            .write_blank(1_048_575, 16_383, &Format::new().set_bold())
            .unwrap();
    });
    assert_eq!(documents(&table(tall)), json!([{"name": "last"}]));

    let wide = workbook(|sheet| {
        sheet.write(0, 0, "name").unwrap();
        sheet.write(1_048_575, 16_383, "far").unwrap();
    });
    assert!(refusal(wide).is_too_large);
}

#[test]
fn a_small_file_that_would_fill_the_memory_is_refused() {
    let file = workbook(|sheet| {
        let long = "x".repeat(30_000);
        sheet.write_column(0, 0, vec![long.as_str(); 4000]).unwrap();
    });
    assert_says(&refusal(&file), "MiB of text");

    let padded = with_part(&file, "xl/sharedStrings.xml", |xml| {
        xml + &" ".repeat(limits::SHEET_UNPACKED_BYTES)
    });
    assert_says(&refusal(padded), "when it is unpacked");

    let styled = with_part(&file, "xl/styles.xml", |xml| {
        let styles = format!("{}</cellXfs>", "<xf fontId=\"0\"/>".repeat(2000));
        xml.replace("Calibri", &"x".repeat(100_000))
            .replace("</cellXfs>", &styles)
    });
    assert_says(&refusal(styled), "when it is unpacked");

    assert_says(&refusal(&file[..file.len() / 2]), "cannot be read");
}
