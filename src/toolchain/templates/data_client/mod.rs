//! The client of the data API that templates come with, and which copy of it a project has.

mod types;
mod usage;

use crate::blob::BlobError;
use crate::files::{Files, Tree};
use crate::toolchain::{Framework, Template};

pub use self::types::outdated_types;
pub use self::usage::{check_rules, export_notices, find_unnamed_collections, works_on_data};

/// Expands to the path in a project, and the text, of a file in `templates/data/`.
macro_rules! client_file {
    ($name:literal) => {
        (
            concat!("src/lib/", $name),
            include_str!(concat!("../../../../templates/data/", $name)),
        )
    };
}

/// The client's files in templates that use React. The first is the one that apps import.
const REACT_CLIENT: [(&str, &str); 8] = [
    client_file!("collections.ts"),
    client_file!("useCollection.ts"),
    client_file!("data-client/changes.ts"),
    client_file!("data-client/http.ts"),
    client_file!("data-client/query.ts"),
    client_file!("data-client/schema.ts"),
    client_file!("data-client/types.ts"),
    client_file!("data-client/watch.ts"),
];
/// The client as one file of JavaScript, for the template that has no build.
const PLAIN_CLIENT: [(&str, &str); 1] = [(
    "collections.js",
    include_str!(concat!(env!("OUT_DIR"), "/data/collections.js")),
)];

/// The file of the React client that is generated from data.json.
pub const TYPES_FILE: &str = "src/lib/data-client/schema.ts";

/// The digests of the files of earlier clients. Add today's here when you change them.
const EARLIER_FILES: [&str; 12] = [
    // collections.ts
    "92a46ae88830e775d9c4444fbe7b9317466b43310e27b493bfa15c52a09499b2",
    "3c39af6220b36a0ca609d88b752422c7f37ea122db53881da34c1678ba2f619a",
    "9cf0cf75106b2f19a930ffdf8807385234b2037cef97348964c6006d46e73644",
    "9efd79c647edfe317124312b6e12e7c0688208ba74a4175b8c18a47ad4fde46a",
    "00e88856a7cea0021ca14ba7f3f72f4492c09033b3e488c4185b60f9ee748e77",
    // useCollection.ts
    "bc372078b340c04dbae60bb77895f41ff83a5ad199969a7b118e45ade01befe7",
    "c3856f44b3354885cbc3d0e9ce18f1e46f08edfd387cc4772b7042e17dc81f57",
    // collections.js
    "2ee89c253f87c4556dab266cbbbac06da4a185a21964f95266cd790f4bdaa22b",
    "786ecc794187cb249252764b6380b6317f8b0eaea48cc151b86f7fb06060b981",
    "3226b033079e54e8339839f3ce5cebe93f917bd2b77b22b9e757b3cd4f44e784",
    "24899b5e5525445026caeb18aec0064d819464c7672bfea6ad1d8d312fbab264",
    "2813759ab59d7e794e1293cf3ac63ff823b58b437dc27a72aafa441c68da8809",
];

/// Which copy of the data client a project has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClientCopy {
    /// Today's client, perhaps with changes.
    Current,
    /// An earlier client that nobody has changed, and that today's can replace.
    Replaceable,
    /// An earlier client that must stay as it is.
    Earlier,
    Missing,
}

impl Template {
    /// Returns the path and text of each file of the template's data client.
    pub fn data_client(&self) -> &'static [(&'static str, &'static str)] {
        if self.imported {
            &[]
        } else if self.framework == Framework::Plain {
            &PLAIN_CLIENT
        } else {
            &REACT_CLIENT
        }
    }

    /// Finds out which copy of the template's data client a tree has.
    pub async fn client_copy(&self, files: &Files, tree: &Tree) -> Result<ClientCopy, BlobError> {
        let client = self.data_client();
        let Some((entry_point, _)) = client.first() else {
            return Ok(ClientCopy::Missing);
        };

        // An app may have a module of its own under the client's name.
        let text = files.read_text(tree, entry_point).await?;
        let Some(text) = text.filter(|text| text.contains("/_data/")) else {
            return Ok(ClientCopy::Missing);
        };
        if text.contains("/_summary") {
            return Ok(ClientCopy::Current);
        }

        let mut present = client.iter().filter_map(|(path, _)| tree.get(path));
        if present.all(|entry| EARLIER_FILES.contains(&entry.hash.as_str())) {
            Ok(ClientCopy::Replaceable)
        } else {
            Ok(ClientCopy::Earlier)
        }
    }
}

/// Returns whether a path is that of a file of any template's client.
fn is_client_file(path: &str) -> bool {
    let mut all = REACT_CLIENT.iter().chain(&PLAIN_CLIENT);
    all.any(|(client_path, _)| *client_path == path)
}
