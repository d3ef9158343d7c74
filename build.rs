//! Compiles the TypeScript that the binary embeds: the programs in `guest/`, the data client of
//! the templates, and the web app.
//!
//! A build script may write only to `OUT_DIR`. So the sources are copied to its folder `node`, and
//! the tools run there and write their output beside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The programs in `guest/` that have several files and libraries. Each becomes a single file,
/// which is what a sandbox is given.
const BUNDLED_PROGRAMS: [&str; 7] = [
    "bundler",
    "checker",
    "inspector",
    "next",
    "pdf",
    "visitor",
    "vite",
];

const WEB_SOURCES: [&str; 4] = [
    "web/src",
    "web/public",
    "web/index.html",
    "web/vite.config.ts",
];

fn main() -> io::Result<()> {
    // Without the recorded data, the tests that read it are reported as ignored.
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    if path_from_env("APPKILN_CORPUS").is_some() {
        println!("cargo::rustc-cfg=corpus");
    }

    // The client embeds nothing, and so builds without Node.js.
    if env::var_os("CARGO_FEATURE_SERVER").is_none() {
        return Ok(());
    }

    for input in ["guest", "package-lock.json", "templates", "examples"] {
        println!("cargo::rerun-if-changed={input}");
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let work = out.join("node");
    install_packages(&work)?;
    build_guest(&work)?;

    // The plain template has no build step, so it gets the data client as one file of JavaScript.
    copy_sources(Path::new("templates/data"), &work.join("data"))?;
    run(
        &work,
        "node node_modules/rolldown/bin/cli.mjs data/collections.ts -o ../data/collections.js",
    )?;

    // Packagers may name a web app that is already built.
    match path_from_env("APPKILN_WEB_DIST") {
        Some(prebuilt) => copy_sources(&prebuilt, &out.join("web")),
        None => build_web_app(&work),
    }
}

/// Installs the npm packages in `work`, unless those of the present lock file are there.
fn install_packages(work: &Path) -> io::Result<()> {
    let lock_file = fs::read("package-lock.json")?;
    let marker = work.join("installed.json");
    if fs::read(&marker).is_ok_and(|installed| installed == lock_file) {
        return Ok(());
    }

    for file in ["package.json", "package-lock.json"] {
        copy_sources(Path::new(file), &work.join(file))?;
    }
    run(
        work,
        "npm ci --omit=dev --ignore-scripts --no-audit --no-fund",
    )?;

    // The marker is written last, so that it stands for a finished install.
    fs::write(marker, lock_file)
}

/// Compiles `guest/` into the folder `guest` of `OUT_DIR`.
fn build_guest(work: &Path) -> io::Result<()> {
    copy_sources(Path::new("guest"), &work.join("guest"))?;
    strip_types(work, "guest")?;

    for program in BUNDLED_PROGRAMS {
        let command = format!(
            "node node_modules/rolldown/bin/cli.mjs guest/{program}/main.ts \
             --platform=node --minify --no-codeSplitting -o ../guest/{program}.js"
        );
        run(work, &command)?;
    }
    Ok(())
}

/// Turns each TypeScript file of a folder in `work` into JavaScript, under the same name in
/// `OUT_DIR`. `npm run lint` checks the types, so no time is spent on them here.
fn strip_types(work: &Path, folder: &str) -> io::Result<()> {
    let command = format!(
        "node node_modules/typescript/bin/tsc -p {folder} \
         --noCheck --noResolve --outDir ../{folder}"
    );
    run(work, &command)
}

/// Builds the web app into the folder `web` of `OUT_DIR`.
fn build_web_app(work: &Path) -> io::Result<()> {
    for source in WEB_SOURCES {
        println!("cargo::rerun-if-changed={source}");
        copy_sources(Path::new(source), &work.join(source))?;
    }

    let command = "node node_modules/vite/bin/vite.js build web --outDir ../../web --emptyOutDir";
    run(work, command)
}

/// Returns the path in an environment variable, unless it is unset or empty.
fn path_from_env(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Replaces `to` with a copy of the file or folder `from`. Unit tests are left out.
fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        return fs::write(to, fs::read(from)?);
    }

    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if !name.to_string_lossy().ends_with(".test.ts") {
            copy_sources(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

/// Runs a command in `folder`. It is split at its spaces, and no shell is involved.
fn run(folder: &Path, command: &str) -> io::Result<()> {
    let mut words = command.split_whitespace();
    let program = words.next().unwrap_or_default();

    let status = Command::new(program)
        .args(words)
        .current_dir(folder)
        .status()
        .map_err(|error| {
            io::Error::other(format!(
                "could not run {program} ({error}): install Node.js 20.19 or later, with npm"
            ))
        })?;
    if !status.success() {
        return Err(io::Error::other(format!("{command} failed")));
    }
    Ok(())
}
