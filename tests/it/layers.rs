//! Holds the source to the rows in ARCHITECTURE.md.

use std::path::{Path, PathBuf};

/// The modules of each row, from the page's table.
fn rows() -> Vec<Vec<&'static str>> {
    let table = include_str!("../../ARCHITECTURE.md")
        .lines()
        .filter_map(|line| {
            let mut cells = line.strip_prefix('|')?.split('|');
            cells.next()?.trim().parse::<u32>().ok()?;
            Some(cells.next()?.split('`').skip(1).step_by(2).collect())
        });
    table.collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The modules named after each `crate::`.
fn imports(source: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let named = source
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').collect(),
            None => vec![rest],
        });

    named
        .filter_map(|name| name.trim().split(|c| !is_name(c)).next())
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn a_module_imports_only_from_the_rows_above_it_and_only_the_store_knows_sql() {
    let rows = rows();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let row = |module: &str| {
        rows.iter()
            .position(|row| row.contains(&module))
            .unwrap_or_else(|| panic!("`{module}` is in no row"))
    };

    for file in sources(&root) {
        let module = file
            .strip_prefix(&root)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if matches!(module, "lib" | "main") {
            continue;
        }

        let source = std::fs::read_to_string(&file).unwrap();
        for imported in imports(&source)
            .into_iter()
            .filter(|imported| *imported != module)
        {
            assert!(
                row(imported) < row(module),
                "{} imports `{imported}`",
                file.display()
            );
        }
        assert!(
            module == "store" || !source.contains("sqlx"),
            "{} uses SQL",
            file.display()
        );
    }
}
