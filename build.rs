//! Compiles the TypeScript that the binary embeds: the programs in `guest/`, and the web app.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const WEB_SOURCES: [&str; 4] = [
    "web/src",
    "web/public",
    "web/index.html",
    "web/vite.config.ts",
];

fn main() -> io::Result<()> {
    // Without the recorded data, the tests that read it are reported as ignored.
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    if setting("APPKILN_CORPUS").is_some() {
        println!("cargo::rustc-cfg=corpus");
    }

    // The client embeds nothing, and so builds without Node.
    if env::var_os("CARGO_FEATURE_SERVER").is_none() {
        return Ok(());
    }

    for input in ["guest", "package-lock.json", "templates", "examples"] {
        println!("cargo::rerun-if-changed={input}");
    }

    // A build script may write only to OUT_DIR, so the work is done on copies.
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let work = out.join("node");

    // This copy of the lock file is made last: it stands for a finished install.
    let installed = work.join("installed.json");
    if fs::read(&installed).ok() != Some(fs::read("package-lock.json")?) {
        for file in ["package.json", "package-lock.json"] {
            replace(Path::new(file), &work.join(file))?;
        }

        run(
            &work,
            "npm",
            &[
                "ci",
                "--omit=dev",
                "--ignore-scripts",
                "--no-audit",
                "--no-fund",
            ],
        )?;

        fs::copy("package-lock.json", installed)?;
    }

    replace(Path::new("guest"), &work.join("guest"))?;
    run(
        &work,
        "node",
        &[
            "node_modules/typescript/bin/tsc",
            "-p",
            "guest",
            "--noCheck",
            "--outDir",
            "../guest",
        ],
    )?;

    // The plain template has no build step, so it gets the data client as JavaScript.
    replace(Path::new("templates/data"), &work.join("data"))?;
    run(
        &work,
        "node",
        &[
            "node_modules/typescript/bin/tsc",
            "-p",
            "data",
            "--noCheck",
            "--outDir",
            "../data",
        ],
    )?;

    // These have several files and libraries, and go into a sandbox as one file.
    for program in ["bundler", "checker", "inspector", "visitor", "vite"] {
        let source = format!("guest/{program}/main.ts");
        let bundle = format!("../guest/{program}.js");
        run(
            &work,
            "node",
            &[
                "node_modules/rolldown/bin/cli.mjs",
                &source,
                "--platform=node",
                "--minify",
                "-o",
                &bundle,
            ],
        )?;
    }

    // Packagers may name a web app that is already built.
    if let Some(prebuilt) = setting("APPKILN_WEB_DIST") {
        return replace(&prebuilt, &out.join("web"));
    }

    for source in WEB_SOURCES {
        println!("cargo::rerun-if-changed={source}");
        replace(Path::new(source), &work.join(source))?;
    }

    run(
        &work,
        "node",
        &[
            "node_modules/vite/bin/vite.js",
            "build",
            "web",
            "--outDir",
            "../../web",
            "--emptyOutDir",
        ],
    )
}

fn setting(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Makes `to` a copy of the file or folder `from`.
fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        return fs::write(to, fs::read(from)?);
    }

    if to.exists() {
        fs::remove_dir_all(to)?;
    }

    fs::read_dir(from)?.try_for_each(|entry| {
        entry.and_then(|entry| replace(&entry.path(), &to.join(entry.file_name())))
    })
}

fn run(folder: &Path, program: &str, args: &[&str]) -> io::Result<()> {
    let status = Command::new(program)
        .args(args)
        .current_dir(folder)
        .status()
        .map_err(|error| {
            io::Error::other(format!(
                "could not run {program} ({error}): install Node.js 20.19 or later, with npm"
            ))
        })?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!(
            "{program} {} failed",
            args.join(" ")
        )))
    }
}
