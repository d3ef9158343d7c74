//! `appkiln data import` and `appkiln data export`: move a collection's documents from and to a
//! file.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;

use super::{DataSet, Selection};
use crate::cli::args::{Format, parse_serde};
use crate::cli::files::read_bounded;
use crate::cli::output;
use crate::client::{Client, ClientError};
use crate::limits;
use crate::protocol::data::{ColumnChoice, DateOrder, DecimalMark, ImportReport};
use crate::protocol::text::{shorten, to_json, wire_name};

#[derive(Args)]
pub struct DataImportArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    /// A CSV, xlsx or JSON file
    file: PathBuf,
    /// Show how the file is read, and store nothing
    #[arg(long)]
    preview: bool,
    /// The workbook's sheet [default: the first that holds a table]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The decimal mark, where a number such as 1.234 leaves it open
    #[arg(long)]
    decimal: Option<DecimalMark>,
    /// The order of day and month, where a date such as 01/02/2027 leaves it open
    #[arg(long)]
    dates: Option<DateOrder>,
    /// Choose a column's field or type: Qty=count, Zip=zip:text or Zip=:text
    #[arg(long, value_name = "HEADER=FIELD[:TYPE]", value_parser = parse_column)]
    column: Vec<(String, ColumnChoice)>,
    /// Leave a column out
    #[arg(long, value_name = "HEADER")]
    skip: Vec<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct DataExportArgs {
    #[command(flatten)]
    data_set: DataSet,
    collection: String,
    #[command(flatten)]
    selection: Selection,
    /// The field to sort by, with a - before it for descending order [default: oldest first]
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    order: Option<String>,
    /// As CSV that is safe in a spreadsheet
    #[arg(long)]
    csv: bool,
    /// As an Excel workbook
    #[arg(long, conflicts_with = "csv")]
    xlsx: bool,
}

/// Runs `data import`.
pub async fn import(client: &Client, args: DataImportArgs) -> Result<()> {
    let bytes = read_bounded(&args.file, "file", limits::SHEET_BYTES)?;
    ensure!(
        bytes.len() <= limits::SHEET_BYTES,
        "{} is larger than {} MiB; split it into smaller files",
        args.file.display(),
        limits::SHEET_BYTES >> 20
    );

    let mut columns = BTreeMap::new();
    columns.extend(
        args.column
            .iter()
            .map(|(header, choice)| (header, Some(choice))),
    );
    columns.extend(args.skip.iter().map(|header| (header, None)));
    let query = [
        ("preview", Some(args.preview.to_string())),
        ("sheet", args.sheet.clone()),
        ("decimal", args.decimal.map(wire_name)),
        ("dates", args.dates.map(wire_name)),
        ("columns", Some(to_json(&columns))),
    ];

    let route = args.data_set.route(&[&args.collection, "import"])?;
    let report = client.upload(&route, &query, bytes).await;
    let report: ImportReport = report.map_err(name_the_flags)?;

    if args.format.json {
        return Ok(output::json(&report)?);
    }
    print_report(&report, &args)
}

/// Adds the flags that set the option which a refusal names.
fn name_the_flags(error: ClientError) -> anyhow::Error {
    let ClientError::Api(_, detail) = &error else {
        return error.into();
    };

    let flags = match detail.field.as_deref() {
        Some("columns") => "--column HEADER=FIELD[:TYPE], --skip HEADER",
        Some("decimal") => "--decimal point, --decimal comma",
        Some("dates") => "--dates dmy, --dates mdy",
        Some("sheet") => "--sheet NAME",
        _ => return error.into(),
    };
    anyhow!("{error}\nThe flags for that: {flags}")
}

fn print_report(report: &ImportReport, args: &DataImportArgs) -> Result<()> {
    let columns = report.columns.iter().map(|column| {
        let mut examples = report.sample.iter();
        let example = examples.find_map(|row| row.get(column.field.as_ref()?));
        [
            column.header.clone(),
            column.field.clone().unwrap_or("(left out)".to_owned()),
            wire_name(column.kind),
            example.map_or(String::new(), |value| shorten(value.as_str(), 40)),
        ]
    });
    output::table(["COLUMN", "FIELD", "TYPE", "EXAMPLE"], columns)?;

    if let (Some(sheet), [_, _, ..]) = (&report.sheet, &report.sheets[..]) {
        let sheets = report.sheets.join(", ");
        output::note(&format!(
            "Read the sheet {sheet}. --sheet chooses among: {sheets}."
        ));
    }
    for note in &report.notes {
        output::note(note);
    }

    let collection = &args.collection;
    let rows = match report.rows {
        1 => "1 row".to_owned(),
        rows => format!("{rows} rows"),
    };
    output::note(&match &report.change {
        Some(change) => {
            let undo = args.data_set.undo_command(change);
            format!("Imported {rows} into {collection}. To undo: {undo}")
        }
        None if args.preview => format!("{rows} can be imported. Nothing was stored."),
        None => "The file has no rows, so nothing was stored.".to_owned(),
    });
    Ok(())
}

fn parse_column(text: &str) -> Result<(String, ColumnChoice), String> {
    let (header, target) = text.rsplit_once('=').ok_or("must be HEADER=FIELD[:TYPE]")?;
    let (field, kind) = match target.rsplit_once(':') {
        Some((field, kind)) => {
            let kind = parse_serde(kind);
            let kind = kind.map_err(|_| "the type must be text, number, boolean, date or json")?;
            (field, Some(kind))
        }
        None => (target, None),
    };

    let field = (!field.is_empty()).then(|| field.to_owned());
    Ok((header.to_owned(), ColumnChoice { field, kind }))
}

/// Runs `data export`.
pub async fn export(client: &Client, args: DataExportArgs) -> Result<()> {
    let format = if args.xlsx {
        ensure!(
            !io::stdout().is_terminal(),
            "a workbook is not text; send it to a file, with > {}.xlsx",
            args.collection
        );
        "xlsx"
    } else if args.csv {
        "csv"
    } else {
        "json"
    };

    let mut query = args.selection.query();
    query.push(("format", format));
    query.extend(args.order.as_deref().map(|order| ("order", order)));

    let route = args.data_set.route(&[&args.collection, "export"])?;
    Ok(output::bytes(&client.download(&route, &query).await?)?)
}
