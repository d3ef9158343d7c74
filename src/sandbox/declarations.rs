//! Exports the Rust types of messages to the programs in `guest/`, as TypeScript declarations.
//!
//! Each file of message types has a test named `guest_types_are_current`, which fails when its file
//! in `guest/generated/` is stale. To rewrite those files, run
//! `UPDATE_GUEST_TYPES=1 cargo test --lib guest_types`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ts_rs::{Config, TS};

const UPDATE_COMMAND: &str = "UPDATE_GUEST_TYPES=1 cargo test --lib guest_types";

/// The text of one file in `guest/generated/`.
#[must_use]
pub struct Declarations {
    path: PathBuf,
    config: Config,
    text: String,
}

impl Declarations {
    /// Starts the file `guest/generated/<name>.d.ts`.
    pub fn new(name: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("guest/generated");
        Self {
            path: folder.join(format!("{name}.d.ts")),
            // JSON has no `bigint`, which is the default.
            config: Config::new().with_large_int("number"),
            text: format!("// Generated from Rust types. To update it, run: {UPDATE_COMMAND}\n"),
        }
    }

    /// Imports a type that the generated file `from` declares.
    pub fn import<T: TS>(mut self, from: &str) -> Self {
        let name = T::ident(&self.config);
        self.text += &format!("import type {{ {name} }} from './{from}'\n");
        self
    }

    /// Declares and exports a type, with its doc comments.
    pub fn declare<T: TS>(mut self) -> Self {
        let docs = T::docs().unwrap_or_default();
        let declaration = format!("\n{docs}export {}", T::decl(&self.config));
        for line in declaration.lines() {
            self.text += line.trim_end();
            self.text += "\n";
        }
        self
    }

    /// Panics if the committed file differs, or rewrites it if `UPDATE_GUEST_TYPES` is set.
    pub fn assert_current(self) {
        if fs::read_to_string(&self.path).is_ok_and(|committed| committed == self.text) {
            return;
        }

        assert!(
            env::var_os("UPDATE_GUEST_TYPES").is_some(),
            "{} is stale. Run `{UPDATE_COMMAND}`",
            self.path.display()
        );
        fs::write(&self.path, &self.text).unwrap();
    }
}
