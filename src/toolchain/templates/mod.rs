//! The templates that projects start from, and which of their files belong to the toolchain.

pub mod data_client;
mod recognise;

use include_dir::{Dir, DirEntry, include_dir};

use super::packages::lockfile::LOCK_FILES;
use crate::files::{Files, FilesError, Tree};
use crate::protocol::projects::{ProjectPath, TEMPLATE_NAMES};

pub use self::data_client::data_notice;
pub use self::recognise::{recognise, unheeded};

static TEMPLATES: [Template; 6] = [
    Template {
        name: TEMPLATE_NAMES[0],
        framework: Framework::Vite,
        imported: false,
        files: include_dir!("$CARGO_MANIFEST_DIR/templates/vite-react"),
        toolchain: &[
            "@tailwindcss/vite",
            "@types/react",
            "@types/react-dom",
            "@vitejs/plugin-react",
            "react",
            "react-dom",
            "tailwindcss",
            "typescript",
            "vite",
        ],
    },
    Template {
        name: TEMPLATE_NAMES[1],
        framework: Framework::Next,
        imported: false,
        files: include_dir!("$CARGO_MANIFEST_DIR/templates/nextjs"),
        toolchain: &[
            "@tailwindcss/postcss",
            "@types/node",
            "@types/react",
            "@types/react-dom",
            "next",
            "react",
            "react-dom",
            "tailwindcss",
            "typescript",
        ],
    },
    Template {
        name: TEMPLATE_NAMES[2],
        framework: Framework::Plain,
        imported: false,
        files: include_dir!("$CARGO_MANIFEST_DIR/templates/vanilla"),
        toolchain: &[],
    },
    Template::import("imported-vite", Framework::Vite),
    Template::import("imported-nextjs", Framework::Next),
    Template::import("imported", Framework::Script),
];

/// Names in the project's root that would change how it is installed or built.
const TOOLCHAIN_FILES: [&str; 13] = [
    ".npmrc",
    ".pnpmfile.",
    ".postcssrc",
    ".yarnrc",
    "bun.lock",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "postcss.config.",
    "tailwind.config.",
    "tsconfig.",
    "vite.config.",
    "yarn.lock",
];

/// What Next.js reads or writes beside them.
const NEXT_FILES: [&str; 5] = [
    ".babelrc",
    ".next/",
    "next-env.d.ts",
    "next.config.",
    "out/",
];

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    Plain,
    Vite,
    Next,
    /// Whatever the `build` script of package.json runs.
    Script,
}

pub struct Template {
    pub name: &'static str,
    pub framework: Framework,
    /// It starts no project: the files came from outside, with a toolchain of their own.
    pub imported: bool,
    files: Dir<'static>,
    /// Packages whose versions the template decides.
    pub(super) toolchain: &'static [&'static str],
}

impl Template {
    pub fn default() -> &'static Self {
        &TEMPLATES[0]
    }

    const fn import(name: &'static str, framework: Framework) -> Self {
        Self {
            name,
            framework,
            imported: true,
            files: Dir::new("", &[]),
            toolchain: &[],
        }
    }

    /// Of those that a project can start from.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::stored(name).filter(|template| !template.imported)
    }

    /// Of those that a project can have.
    pub fn stored(name: &str) -> Option<&'static Self> {
        TEMPLATES.iter().find(|template| template.name == name)
    }

    /// Without packages, a project's files are its site.
    pub fn has_packages(&self) -> bool {
        self.framework != Framework::Plain
    }

    /// Whether an unknown address gets the front page, for its scripts to route. Otherwise it gets 404.html.
    pub fn routes_in_browser(&self, site: &Tree) -> bool {
        self.framework == Framework::Vite || site.get("404.html").is_none()
    }

    /// Whether a file could change how some template is installed or built.
    pub(super) fn configures(path: &ProjectPath) -> bool {
        is_in_root(path, &TOOLCHAIN_FILES) || is_in_root(path, &NEXT_FILES)
    }

    /// Whether a model or a command may not change this path.
    pub fn protects(&self, path: &ProjectPath) -> bool {
        let starts = |start: &&str| path.as_str().starts_with(start);
        let managed = path
            .as_str()
            .split('/')
            .any(|name| matches!(name, "node_modules" | ".git"));
        let toolchain = match self.imported {
            true => {
                is_in_root(path, &LOCK_FILES.map(|(name, _)| name))
                    || [".next/", "out/"].iter().any(starts)
            }
            false => {
                is_in_root(path, &TOOLCHAIN_FILES)
                    || self.framework == Framework::Next && NEXT_FILES.iter().any(starts)
            }
        };

        managed || self.has_packages() && (toolchain || starts(&"dist/"))
    }

    /// The start of the paths of files that are served as they are.
    pub fn public_folder(&self) -> &'static str {
        if self.has_packages() { "public/" } else { "" }
    }

    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.get_file(path).map(|file| file.contents())
    }

    /// Stores the template's files.
    pub async fn tree(&'static self, files: &Files) -> Result<Tree, FilesError> {
        let mut tree = Tree::default();
        let client = self
            .data_client()
            .iter()
            .map(|(path, text)| (ProjectPath::known(path), text.as_bytes()));
        for (path, bytes) in embedded_files(&self.files).into_iter().chain(client) {
            files.write(&mut tree, path, bytes.into()).await?;
        }

        Ok(tree)
    }
}

fn is_in_root(path: &ProjectPath, starts: &[&str]) -> bool {
    !path.as_str().contains('/') && starts.iter().any(|start| path.as_str().starts_with(start))
}

pub fn embedded_files(folder: &'static Dir<'static>) -> Vec<(ProjectPath, &'static [u8])> {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => embedded_files(inner),
        DirEntry::File(file) => file
            .path()
            .to_str()
            .map(|path| (ProjectPath::known(path), file.contents()))
            .into_iter()
            .collect(),
    });
    files.collect()
}
