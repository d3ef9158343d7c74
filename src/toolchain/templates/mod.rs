//! The templates that projects start from, and which of their files belong to the toolchain.

pub mod data_client;
mod detect;

use include_dir::{Dir, DirEntry, include_dir};

use super::packages::lockfile;
use crate::files::{Files, FilesError, Tree};
use crate::protocol::projects::{ProjectPath, TEMPLATE_NAMES};

pub use self::data_client::export_notices;
pub use self::detect::{detect_template, ignored_fields_note};

/// Every template. The first is the default.
static TEMPLATES: [Template; 6] = [
    Template {
        name: TEMPLATE_NAMES[0],
        framework: Framework::Vite,
        imported: false,
        files: include_dir!("$CARGO_MANIFEST_DIR/templates/vite-react"),
        pinned_packages: &[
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
        pinned_packages: &[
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
        pinned_packages: &[],
    },
    Template::for_imports("imported-vite", Framework::Vite),
    Template::for_imports("imported-nextjs", Framework::Next),
    Template::for_imports("imported", Framework::Script),
];

/// The prefixes of the names in a project's root that would change how it is installed or built.
const TOOLCHAIN_FILES: [&str; 12] = [
    ".npmrc",
    ".pnpmfile.",
    ".postcssrc",
    ".yarnrc",
    "bun.lock",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "postcss.config.",
    "tsconfig.",
    "vite.config.",
    "yarn.lock",
];

/// The prefixes of the further paths that Next.js reads or writes.
const NEXT_FILES: [&str; 5] = [
    ".babelrc",
    ".next/",
    "next-env.d.ts",
    "next.config.",
    "out/",
];

/// The tool that builds a project.
#[derive(Clone, Copy, PartialEq)]
pub enum Framework {
    /// There is no build: the project's files are its site.
    Plain,
    Vite,
    Next,
    /// Whatever the `build` script of package.json runs.
    Script,
}

/// A kind of project: the files that it starts with, and how it is built.
pub struct Template {
    pub name: &'static str,
    pub framework: Framework,
    /// Whether it is for projects that came from outside, with a toolchain of their own. No new
    /// project starts from such a template.
    pub imported: bool,
    files: Dir<'static>,
    /// The packages whose versions the template decides.
    pinned_packages: &'static [&'static str],
}

impl Template {
    /// Returns the template of a project for which none is chosen.
    pub fn default() -> &'static Self {
        &TEMPLATES[0]
    }

    /// Finds a template that a new project can start from.
    pub fn find_starter(name: &str) -> Option<&'static Self> {
        Self::find(name).filter(|template| !template.imported)
    }

    /// Finds any template that a stored project can have, including those for imports.
    pub fn find(name: &str) -> Option<&'static Self> {
        TEMPLATES.iter().find(|template| template.name == name)
    }

    const fn for_imports(name: &'static str, framework: Framework) -> Self {
        Self {
            name,
            framework,
            imported: true,
            files: Dir::new("", &[]),
            pinned_packages: &[],
        }
    }

    /// Returns whether its projects have npm packages, and so need an install and a build.
    pub fn has_packages(&self) -> bool {
        self.framework != Framework::Plain
    }

    /// Returns whether the template decides the version of a package.
    pub(super) fn pins(&self, package: &str) -> bool {
        self.pinned_packages.contains(&package)
    }

    /// Returns whether an unknown address gets the site's front page, for its scripts to route.
    /// Otherwise it gets 404.html.
    pub fn routes_in_browser(&self, site: &Tree) -> bool {
        self.framework == Framework::Vite || site.get("404.html").is_none()
    }

    /// Returns whether a path is one that neither a model nor a command may change.
    pub fn protects(&self, path: &ProjectPath) -> bool {
        let mut segments = path.as_str().split('/');
        if segments.any(|segment| matches!(segment, "node_modules" | ".git")) {
            return true;
        }
        if !self.has_packages() {
            return false;
        }
        if starts_with_any(path, &["dist/"]) {
            return true;
        }

        if self.imported {
            let lock_files = lockfile::FORMATS.each_ref().map(|format| format.file_name);
            return is_root_file(path, &lock_files) || starts_with_any(path, &[".next/", "out/"]);
        }

        is_root_file(path, &TOOLCHAIN_FILES)
            || (self.framework == Framework::Next && starts_with_any(path, &NEXT_FILES))
    }

    /// Returns the prefix of the paths of those files that are served as they are.
    pub fn public_folder(&self) -> &'static str {
        if self.has_packages() { "public/" } else { "" }
    }

    /// Returns the contents of one of the template's files.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.files.get_file(path).map(|file| file.contents())
    }

    /// Stores the template's files and its data client, and returns them as a tree.
    pub async fn tree(&'static self, files: &Files) -> Result<Tree, FilesError> {
        let mut contents = embedded_files(&self.files);
        for (path, text) in self.data_client() {
            contents.push((ProjectPath::from_static(path), text.as_bytes()));
        }

        let mut tree = Tree::default();
        for (path, bytes) in contents {
            files.write(&mut tree, path, bytes.into()).await?;
        }

        Ok(tree)
    }
}

/// Returns whether a file could change how a project of any template is installed or built.
fn is_toolchain_file(path: &ProjectPath) -> bool {
    is_root_file(path, &TOOLCHAIN_FILES) || is_root_file(path, &NEXT_FILES)
}

/// Returns whether a file is in the project's root, and its name has one of the prefixes.
fn is_root_file(path: &ProjectPath, prefixes: &[&str]) -> bool {
    !path.as_str().contains('/') && starts_with_any(path, prefixes)
}

fn starts_with_any(path: &ProjectPath, prefixes: &[&str]) -> bool {
    prefixes
        .iter()
        .any(|prefix| path.as_str().starts_with(prefix))
}

/// Returns the path and contents of every file in an embedded folder, at any depth.
pub fn embedded_files(folder: &'static Dir<'static>) -> Vec<(ProjectPath, &'static [u8])> {
    let mut files = Vec::new();
    for entry in folder.entries() {
        match entry {
            DirEntry::Dir(subfolder) => files.extend(embedded_files(subfolder)),
            DirEntry::File(file) => {
                if let Some(path) = file.path().to_str() {
                    files.push((ProjectPath::from_static(path), file.contents()));
                }
            }
        }
    }

    files
}
