//! An app that lacks a variable or its server says so, with the way on.

use super::export;
use crate::support::*;

#[tokio::test]
async fn the_report_names_an_unset_variable_and_the_command_that_it_gives_works() {
    let kiln = Kiln::start([]).await;
    let manifest = json!({"type": "module", "dependencies": {"vite": "5.4.19"}});
    let main = "const region = import.meta.env.VITE_REGION\n\
        document.body.append(`Selling in ${region.toUpperCase()}`)\n";
    let page = "<title>Shop</title><body><script src='js/old.js'></script>
        <script type=module src=/main.js></script>";
    let archive = kiln.home.path("shop.zip");
    let files = [
        ("index.html", page),
        ("main.js", main),
        ("js/old.js", "document.body.append('Open. ')"),
    ];
    std::fs::write(&archive, export(manifest, &files)).unwrap();

    let imported = kiln
        .cli(&format!("projects import {}", archive.display()))
        .await;
    assert_has(
        &imported.stderr,
        "the variable VITE_REGION, which is not set",
    );

    let (_, commands) = imported.stderr.split_once("To fix it: ").unwrap();
    let commands = commands.lines().next().unwrap().replace("VALUE", "eu");
    let mut printed = String::new();
    for command in commands.split(" && ") {
        let words = command.strip_prefix("appkiln ").unwrap();
        printed = kiln.cli(words).await.ok().stdout;
    }

    kiln.open_preview(imported.stdout.trim()).await;
    let page = render(printed.trim()).await;
    assert_has(&page, "Selling in EU");
    // Vite's own build leaves out a script that is not a module.
    assert_has(&page, "Open. ");
}

#[tokio::test]
async fn a_page_that_needs_its_server_blocks_only_as_the_front_page_or_as_a_new_fault() {
    let kiln = Kiln::start([]).await;
    let manifest = json!({"scripts": {"build": "mkdir dist && cp *.html dist"}});
    let needs_server = "<h1>Orders</h1><script type=module>
        await (await fetch('/api/orders')).json()</script>";
    let links = "<a href=/orders.html>Orders</a> <a href=/about.html>About</a>";

    let files = [("index.html", needs_server)];
    let (_, log) = kiln.import(export(manifest.clone(), &files)).await;
    let log = log.ended("failed", "checks_failed");
    assert_has(log.error(), "no answer from the app's server code");
    assert_eq!(log.problem("runtime_error")["remedy"]["kind"], "askAgent");

    let files = [
        ("index.html", links),
        ("orders.html", needs_server),
        ("about.html", "<h1>About</h1>"),
    ];
    let (project, log) = kiln.import(export(manifest, &files)).await;
    assert_has(&kiln.visit(log.preview()).await, "About");
    assert_eq!(log.problem("runtime_error")["severity"], "warning");

    let harmless = kiln.save(&project, "about.html", "<h1>Us</h1>").await;
    assert_has(&kiln.visit(harmless.preview()).await, "About");
    let breaking = kiln.save(&project, "about.html", needs_server).await;
    breaking.ended("failed", "checks_failed");
}
