//! Compiles the TypeScript that runs inside sandboxes, so that the binary can embed it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    for input in ["guest", "package-lock.json", "templates", "examples"] {
        println!("cargo::rerun-if-changed={input}");
    }
    // Without the recorded data, the tests that read it are reported as ignored.
    println!("cargo::rerun-if-env-changed=APPKILN_CORPUS");
    println!("cargo::rustc-check-cfg=cfg(corpus)");
    if env::var_os("APPKILN_CORPUS").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=corpus");
    }

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let work = out.join("node");
    fs::create_dir_all(work.join("guest"))?;

    // The copy of the lock file is made last: it stands for a finished install.
    let installed = work.join("installed.json");
    if fs::read(&installed).ok() != Some(fs::read("package-lock.json")?) {
        for file in ["package.json", "package-lock.json"] {
            fs::copy(file, work.join(file))?;
        }
        run(&work, "npm", &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::copy("package-lock.json", installed)?;
    }
    for entry in fs::read_dir("guest")? {
        let source = entry?.path();
        fs::copy(&source, work.join(&source))?;
    }
    run(&work, "node", &["node_modules/typescript/bin/tsc", "-p", "guest", "--outDir", "../guest"])
}

fn run(folder: &Path, program: &str, args: &[&str]) -> io::Result<()> {
    let status = Command::new(program).args(args).current_dir(folder).status().map_err(|error| {
        io::Error::other(format!("could not run {program} ({error}): install Node.js 20.19 or later, with npm"))
    })?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{program} {} failed", args.join(" ")))) }
}
