//! The one definition of a file that looks like a secret or a database dump, and of what others get
//! in its place.
//!
//! Such a file stays in its project. It is never served, pushed, shown to a share link's holder,
//! sent to a model or put in a sandbox.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::Regex;

use super::{Entry, Files, Tree, shown_text};
use crate::blob::BlobError;
use crate::protocol::ids::Digest;
use crate::protocol::projects::ProjectPath;
use crate::redact;

/// Extensions of files that only show what a real one looks like, or hold the public half of a key.
const HARMLESS_EXTENSIONS: [&str; 4] = ["example", "sample", "template", "pub"];
/// Extensions of files that an app cannot do without. Such a file loses only its keys.
const SOURCE_EXTENSIONS: [&str; 17] = [
    "js", "mjs", "cjs", "jsx", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "html", "htm",
    "css", "scss", "md", "mdx",
];
/// Extensions of files that are not worth scanning for keys.
const MEDIA_EXTENSIONS: [&str; 16] = [
    "png", "jpg", "jpeg", "gif", "webp", "avif", "ico", "woff", "woff2", "ttf", "otf", "mp3",
    "mp4", "webm", "wasm", "glb",
];
/// Toolchains put the variables with these prefixes into pages, so nobody keeps a secret in one.
const PUBLIC_VARIABLES: [&str; 7] = [
    "VITE_",
    "NEXT_PUBLIC_",
    "PUBLIC_",
    "REACT_APP_",
    "NUXT_PUBLIC_",
    "EXPO_PUBLIC_",
    "GATSBY_",
];

/// Matches the lowercase names of secrets and dumps.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        // Environments.
        r"^\.env|\.env$|\.env\.(local|prod\w*|dev\w*|staging|test|txt)$|^\.dev\.vars$",
        // Keys and logins.
        r"^id_(rsa|dsa|ecdsa|ed25519)",
        r"\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|netrc|htpasswd|pgpass|git-credentials)$",
        concat!(
            r"(^|[._-])(secrets?|credentials|passwords)(\.\w+)?",
            r"\.(json|ya?ml|toml|ini|properties|txt|csv)$"
        ),
        r"^(secrets|credentials)$",
        r"^(client_secret|service[_-]?account)\S*\.json$|\.(tfstate|tfvars)$",
        // Databases and their dumps.
        r"\.(dump|pgdump|sqlite3?|db|mdb|rdb|bson)(-wal)?$",
        r"\.sql\.(gz|bz2|xz|zst|zip)$|(dump|backup)[^/]*\.sql$",
    ];
    Regex::new(&names.join("|")).expect("the pattern is valid")
});

/// Matches what a tool that dumps a database writes before the rows.
static DUMP_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?m)^-- (PostgreSQL database|MySQL|MariaDB|phpMyAdmin SQL) [Dd]ump|^COPY .* FROM stdin;",
    )
    .expect("the pattern is valid")
});

static INSERT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\binsert\s+into\b").expect("the pattern is valid"));

/// How much of a file those who are not trusted with secrets may get.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exposure {
    /// The file holds no secret.
    Whole,
    /// The file is source code with a key in it. They get it with a mark in the key's place.
    Masked,
    /// They get nothing of the file.
    Withheld,
}

/// What a file's bytes show, whatever its name.
#[derive(Clone, Copy, Default)]
pub(super) struct ContentScan {
    holds_key: bool,
    /// Whether the file is a database, or a tool's dump of one's rows.
    is_dump: bool,
    inserts_rows: bool,
}

impl Files {
    /// Judges, by its name and its bytes, how much of a file may be shown.
    pub async fn exposure(&self, path: &ProjectPath, hash: &Digest) -> Result<Exposure, BlobError> {
        let extension = path.extension().to_lowercase();
        if is_named_secret(path) {
            return Ok(Exposure::Withheld);
        }
        if MEDIA_EXTENSIONS.contains(&extension.as_str()) {
            return Ok(Exposure::Whole);
        }

        let scan = async { Ok::<_, BlobError>(ContentScan::of(&self.get(hash).await?)) };
        let scan = self.scans.get_or_insert_async(hash, scan).await?;
        let is_source =
            SOURCE_EXTENSIONS.contains(&extension.as_str()) || path.file_name() == "package.json";
        let holds_rows =
            scan.is_dump || (extension == "sql" && scan.inserts_rows && !is_migration(path));

        if is_source && scan.holds_key {
            Ok(Exposure::Masked)
        } else if !is_source && (scan.holds_key || holds_rows) {
            Ok(Exposure::Withheld)
        } else {
            Ok(Exposure::Whole)
        }
    }

    /// Returns whether a file looks like a secret or a dump, or holds a key.
    pub async fn is_secret(&self, path: &ProjectPath, hash: &Digest) -> Result<bool, BlobError> {
        Ok(self.exposure(path, hash).await? != Exposure::Whole)
    }

    /// Returns a file as those who are not trusted with secrets get it, or `None` if it is
    /// withheld.
    pub async fn screen_file(
        &self,
        path: &ProjectPath,
        entry: &Entry,
    ) -> Result<Option<Entry>, BlobError> {
        match self.exposure(path, &entry.hash).await? {
            Exposure::Whole => Ok(Some(entry.clone())),
            Exposure::Withheld => Ok(None),
            Exposure::Masked => self
                .store_rewritten(entry, redact::mask_keys)
                .await
                .map(Some),
        }
    }

    /// Returns the text of a file as [`Self::screen_file`] gives it. Text that goes to a model or a
    /// log must be read with this.
    pub async fn read_screened(
        &self,
        tree: &Tree,
        path: &str,
    ) -> Result<Option<String>, BlobError> {
        let bytes = self.read_screened_bytes(tree, path).await?;
        Ok(bytes.as_deref().and_then(shown_text))
    }

    /// Returns the bytes of a file as [`Self::screen_file`] gives it.
    pub async fn read_screened_bytes(
        &self,
        tree: &Tree,
        path: &str,
    ) -> Result<Option<Bytes>, BlobError> {
        let Some((path, entry)) = tree.0.get_key_value(path) else {
            return Ok(None);
        };
        let Some(entry) = self.screen_file(path, entry).await? else {
            return Ok(None);
        };

        Ok(Some(self.get(&entry.hash).await?))
    }

    /// Returns a tree as those who are not trusted with secrets get it.
    pub async fn without_secrets(&self, tree: &Tree) -> Result<Tree, BlobError> {
        let mut screened = Tree::default();
        for (path, entry) in &tree.0 {
            if let Some(entry) = self.screen_file(path, entry).await? {
                screened.0.insert(path.clone(), entry);
            }
        }
        Ok(screened)
    }

    /// Returns a tree as a toolchain gets it: without secrets, but with the public variables of its
    /// `.env` files.
    pub async fn screen_for_build(&self, tree: &Tree) -> Result<Tree, BlobError> {
        let mut screened = self.without_secrets(tree).await?;
        for (path, entry) in &tree.0 {
            if path.file_name().starts_with(".env") && screened.get(path.as_str()).is_none() {
                let public = self.store_rewritten(entry, public_variables).await?;
                screened.0.insert(path.clone(), public);
            }
        }

        Ok(screened)
    }

    /// Stores a rewritten copy of a text file, and returns its entry.
    async fn store_rewritten(
        &self,
        entry: &Entry,
        rewrite: fn(&str) -> String,
    ) -> Result<Entry, BlobError> {
        let bytes = self.get(&entry.hash).await?;
        let (original, ..) = encoding_rs::UTF_8.decode(&bytes);
        let text = rewrite(&original);
        let size = text.len() as u64;

        Ok(Entry::new(self.put(text.into()).await?, size))
    }
}

impl ContentScan {
    fn of(bytes: &[u8]) -> Self {
        if bytes.starts_with(b"SQLite format 3\0") || bytes.starts_with(b"PGDMP") {
            return Self {
                is_dump: true,
                ..Self::default()
            };
        }

        let text = encoding_rs::UTF_8.decode(bytes).0;
        let inserts_rows = INSERT.is_match(&text);

        // A dump of the schema alone is source code, and is often a project's first migration.
        let has_rows = inserts_rows || text.contains(" FROM stdin;");
        Self {
            holds_key: redact::holds_key(&text),
            is_dump: has_rows && DUMP_HEADER.is_match(&text),
            inserts_rows,
        }
    }
}

/// Returns whether its name alone says that a file is a secret or a dump.
pub fn is_named_secret(path: &ProjectPath) -> bool {
    let name = path.file_name().to_lowercase();
    // A copy is as secret as its original.
    let name = ["~", ".bak", ".old", ".orig"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .unwrap_or(&name);
    let is_harmless = name
        .split('.')
        .skip(1)
        .any(|part| HARMLESS_EXTENSIONS.contains(&part));

    !is_harmless && SECRET_NAME.is_match(name)
}

/// Returns whether a path looks like a migration or a seed. Those insert rows too, but they are
/// source code.
fn is_migration(path: &ProjectPath) -> bool {
    let path = path.as_str().to_lowercase();
    [
        "migrat",
        "seed",
        "schema",
        "supabase/",
        "drizzle/",
        "prisma/",
        "scripts/",
    ]
    .iter()
    .any(|word| path.contains(word))
}

/// Returns the lines of a `.env` file that set a public variable, and hold no key.
fn public_variables(env_file: &str) -> String {
    let is_public = |line: &&str| {
        let assignment = line.trim_start().trim_start_matches("export ");
        PUBLIC_VARIABLES
            .iter()
            .any(|prefix| assignment.starts_with(prefix))
            && !redact::holds_key(line)
    };
    env_file.split_inclusive('\n').filter(is_public).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_dumps_are_known_by_name_and_source_files_are_not() {
        let secret = [
            ".env",
            ".env.production",
            "prod.env",
            "PROD.ENV",
            "app.env.local",
            ".env.bak",
            "deploy/id_rsa",
            "tls/server.key",
            "config/secrets.json",
            "secrets.prod.yaml",
            "app-secrets.toml",
            ".aws/credentials",
            "serviceAccountKey.json",
            ".htpasswd",
            "dump.sql",
            "db/backup-2026.sql",
            "data.sqlite",
            "app.db",
            "prod.sql.gz",
            "secrets.json.bak",
            "terraform.tfstate",
        ];

        let plain = [
            ".env.example",
            "id_rsa.pub",
            "secrets.example.json",
            "src/secrets.ts",
            "src/vite-env.d.ts",
            "next-env.d.ts",
            "secret.html",
            "supabase/migrations/001_init.sql",
            "src/db.ts",
            "keyboard.css",
            "secret-santa.json",
            "data.json",
            "src/lib/env.ts",
        ];

        for name in secret {
            assert!(is_named_secret(&ProjectPath::from_static(name)), "{name}");
        }

        for name in plain {
            assert!(!is_named_secret(&ProjectPath::from_static(name)), "{name}");
        }
    }

    #[test]
    fn a_key_is_found_however_the_file_was_saved_and_code_about_keys_is_not() {
        let line = format!("OPENAI=sk-proj-{}\r\n", "Ab1".repeat(12));
        let utf16: Vec<_> = format!("\u{feff}{line}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        assert!(ContentScan::of(line.as_bytes()).holds_key);
        assert!(ContentScan::of(&utf16).holds_key);

        let library = format!(
            "if(!e.startsWith('-----BEGIN PRIVATE KEY-----'))\
             throw new TypeError(importPKCS8WithAlgorithm);{}",
            "f();".repeat(99)
        );
        assert!(!ContentScan::of(library.as_bytes()).holds_key);
        assert!(!ContentScan::of(b".sk-fading-circle-child-12 { color: red }").holds_key);
    }

    #[test]
    fn only_public_variables_without_a_key_reach_a_build() {
        let file = format!(
            "DB_PASSWORD=hunter2\nVITE_REGION=eu\r\nexport NEXT_PUBLIC_A=1\nVITE_KEY=sk-ant-{}\n",
            "Ab1".repeat(12)
        );
        assert_eq!(
            public_variables(&file),
            "VITE_REGION=eu\r\nexport NEXT_PUBLIC_A=1\n"
        );
    }
}
