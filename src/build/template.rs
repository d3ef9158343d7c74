//! The templates that projects start from, and which of their files belong to the toolchain.

use include_dir::{Dir, DirEntry, include_dir};

use crate::files::{Files, FilesError, Tree};
use crate::protocol::ProjectPath;

static TEMPLATES: [Template; 3] = [
    Template {
        name: "vite-react",
        framework: Framework::Vite,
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
        name: "nextjs",
        framework: Framework::Next,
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
        name: "vanilla",
        framework: Framework::Plain,
        files: include_dir!("$CARGO_MANIFEST_DIR/templates/vanilla"),
        toolchain: &[],
    },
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
const NEXT_FILES: [&str; 5] = [".babelrc", ".next/", "next-env.d.ts", "next.config.", "out/"];

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    Plain,
    Vite,
    Next,
}

pub struct Template {
    pub name: &'static str,
    pub framework: Framework,
    files: Dir<'static>,
    /// Packages whose versions the template decides.
    pub(super) toolchain: &'static [&'static str],
}

impl Template {
    pub fn default() -> &'static Self {
        &TEMPLATES[0]
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TEMPLATES.iter().find(|template| template.name == name)
    }

    pub fn names() -> Vec<&'static str> {
        TEMPLATES.iter().map(|template| template.name).collect()
    }

    /// Without packages, a project's files are its site.
    pub fn has_packages(&self) -> bool {
        !self.toolchain.is_empty()
    }

    /// Whether a model or a command may not change this path.
    pub fn protects(&self, path: &ProjectPath) -> bool {
        let path = path.as_str();
        let managed = path.split('/').any(|name| matches!(name, "node_modules" | ".git"));
        let toolchain = !path.contains('/') && TOOLCHAIN_FILES.iter().any(|start| path.starts_with(start));
        let nexts = self.framework == Framework::Next && NEXT_FILES.iter().any(|start| path.starts_with(start));
        managed || nexts || self.has_packages() && (toolchain || path.starts_with("dist/"))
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
        for (path, bytes) in embedded_files(&self.files) {
            files.write(&mut tree, path, bytes.into()).await?;
        }
        Ok(tree)
    }
}

pub fn embedded_files(folder: &'static Dir<'static>) -> Vec<(ProjectPath, &'static [u8])> {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => embedded_files(inner),
        DirEntry::File(file) => {
            file.path().to_str().map(|path| (ProjectPath::known(path), file.contents())).into_iter().collect()
        }
    });
    files.collect()
}
