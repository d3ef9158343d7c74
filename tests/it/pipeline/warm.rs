//! Warm projects: what is kept running for them must never change a result.

use std::fs;

use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

const COLD: &str = "[worker]\nwarm_mb = 0";
/// Keeps projects warm, whatever the machine's memory.
const WARM: &str = "[worker]\nwarm_mb = 4000";
/// The start of a supervisor's command line.
const SUPERVISOR: &str = "node\0--input-type=module";

/// Returns the paths of the files that a run built.
async fn built_paths(kiln: &Kiln, log: &Log) -> Vec<String> {
    let build = log.each("build", "buildId")[0];
    let manifest = kiln.get(&format!("/builds/{build}/manifest")).await;
    let paths = each(&manifest, "path");
    paths.into_iter().map(str::to_owned).collect()
}

/// Returns whether a run used the quick build, which bundles libraries apart.
async fn is_quick(kiln: &Kiln, log: &Log) -> bool {
    let paths = built_paths(kiln, log).await;
    paths.iter().any(|path| path.starts_with("assets/lib/"))
}

/// Returns what Chromium makes of each route's body, and then the stylesheets.
async fn rendered(kiln: &Kiln, log: &Log, routes: &[&str]) -> Vec<String> {
    let mut texts = Vec::new();
    for route in routes {
        let page = render(&format!("{}{route}", log.preview())).await;
        texts.push(page[page.find("<body").unwrap()..].to_owned());
    }

    for path in built_paths(kiln, log).await {
        if path.ends_with(".css") {
            let request = kiln.app(Method::GET, log.preview(), &format!("/{path}"));
            texts.push(read(request).await.1);
        }
    }
    texts
}

/// Returns the server's processes whose command line has `part`. Their helpers are left out, since
/// each of those has its parent's command line between `fork` and `exec`.
fn programs(kiln: &Kiln, part: &str) -> Vec<u32> {
    let matches = |pid: u32| command_line(pid).contains(part);
    let mut pids = kiln.processes();
    pids.retain(|&pid| matches(pid) && parent_of(pid).is_some_and(|parent| !matches(parent)));
    pids
}

/// Returns a process's arguments, joined by NULs. It is empty once the process has ended.
fn command_line(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default()
}

fn parent_of(pid: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok()
}

fn send_signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[tokio::test]
async fn the_quick_build_and_the_full_one_render_the_same_pages() {
    let unusual = r#"import React, * as all from 'react'
import { flushSync } from 'react-dom'
import * as icons from 'lucide-react'
import { isElement } from 'react-is'
import { useLocation } from 'react-router'
const Lazy = React.lazy(() => import('zustand/middleware').then((loaded) => ({
  default: () => <i>{typeof loaded.persist}</i>,
})))
export default function Settings() {
  const facts = [
    all.useState === React.useState,
    typeof flushSync,
    isElement(<p />),
    useLocation().pathname,
    import.meta.env.MODE,
  ]
  return <h1 className="text-lime-700">
    <icons.Anchor />{facts.join()}<React.Suspense><Lazy /></React.Suspense>
  </h1>
}
"#;

    let mut results = Vec::new();
    for settings in [COLD, WARM] {
        let kiln = Kiln::with(settings, []).await;
        let (project, log) = kiln.import(zipped(bench_app())).await;
        kiln.open_preview(&project).await;
        let mut pages = rendered(&kiln, &log, &["/tasks", "/settings"]).await;

        for source in [unusual, &unusual.replace("text-lime-700", "text-rose-700")] {
            let log = kiln.save(&project, "src/pages/Settings.tsx", source).await;
            assert_eq!(is_quick(&kiln, &log).await, settings == WARM);
            pages.extend(rendered(&kiln, &log, &["/settings"]).await);
        }

        results.push(pages);
    }
    assert_eq!(results[0], results[1]);
    assert_has(&results[1][5], "true,function,true,/settings,production<i");
    assert!(results[1][6].contains("text-rose-700") && !results[1][6].contains("text-lime-700"));
}

#[tokio::test]
async fn what_could_differ_gets_the_full_build_and_so_does_a_site() {
    let replies = [
        app("import { Anchor } from 'lucide-react'\n", "<Anchor />"),
        app("import './first'\n", "<p>Effects</p>")
            + &file("src/first.ts", "document.title = 'First'\n"),
        app("", "<p>Plain</p>"),
    ];
    let kiln = Kiln::with(WARM, replies.map(Reply::text)).await;
    let project = kiln.project("vite-react").await;

    for quick in [true, false, true] {
        assert_eq!(is_quick(&kiln, &kiln.ask(&project).await).await, quick);
    }

    let made_up =
        "import { Nothing } from '../src/../node_modules/react-router'\nexport default Nothing\n";
    let log = kiln
        .save(&project, "src/App.tsx", made_up)
        .await
        .ended("failed", "checks_failed");
    assert_has(&log.each("problem", "message").concat(), "Nothing");

    let log = kiln
        .publish(&project, json!({"version": 3, "audience": "public"}))
        .await;
    let page = kiln.visit(log.each("site", "siteUrl")[0]).await;
    let script = page.split('"').find(|part| part.ends_with(".js")).unwrap();
    let code = read(kiln.app(Method::GET, log.each("site", "siteUrl")[0], script))
        .await
        .1;
    assert!(code.contains("Plain") && !code.contains("assets/lib/"));
}

#[tokio::test]
async fn a_checker_that_stays_running_finds_what_a_new_one_does_as_files_come_and_go() {
    let mut results = Vec::new();
    for settings in [COLD, WARM] {
        let kiln = Kiln::with(settings, []).await;
        let project = kiln.project("vite-react").await;
        let mut reports = Vec::new();

        for (path, source) in [
            (
                "src/a.ts",
                "import { b } from './b'\nexport const a: { n: number }[] = [b]\n",
            ),
            ("src/b.ts", "export const b = { n: 1 }\n"),
            ("src/b.ts", "export const b = { n: 'é😀' }; b.m\n"),
            ("src/b.ts", "export const b = {\n"),
        ] {
            reports
                .push(kiln.save(&project, path, source).await.of("report")[0]["problems"].clone());
        }

        let restored = kiln
            .finish(kiln.api(
                Method::POST,
                &format!("/projects/{project}/versions/1/restore"),
            ))
            .await;
        reports.push(restored.of("report")[0]["problems"].clone());
        assert_eq!(
            programs(&kiln, "--api").len(),
            usize::from(settings == WARM)
        );

        results.push(reports);
    }
    assert_eq!(results[0], results[1]);

    let type_errors = |report: &Value| {
        report
            .as_array()
            .unwrap()
            .iter()
            .filter(|problem| problem["code"] == "type_error")
            .count()
    };
    assert_eq!(
        Vec::from_iter(results[1].iter().map(type_errors)),
        [1, 0, 2, 1, 1]
    );
}

#[tokio::test]
async fn a_warm_browser_serves_one_project_remembers_nothing_and_is_replaced_when_it_dies() {
    let script = "<script>
        if (localStorage.been || document.cookie) throw Error('remembered')
        localStorage.been = document.cookie = 'a=1'
        </script>";
    let kiln = Kiln::with(WARM, []).await;
    let visit = async |project: &str, number: usize| {
        let page = format!("<!doctype html><h1>{number}</h1>{script}");
        let log = kiln.save(project, "index.html", &page).await;
        assert_eq!(log.of("report")[0]["visited"], true);
        assert_eq!(log.of("report")[0]["passed"], true);
        assert_eq!(log.codes(), [""; 0]);

        programs(&kiln, "--remote-debugging-pipe\0--disable-features")
    };

    let one = kiln.project("vanilla").await;
    let other = kiln.project("vanilla").await;
    let first = visit(&one, 1).await;
    assert_eq!(first.len(), 1);
    assert_eq!(visit(&one, 2).await, first);

    send_signal(first[0], Signal::KILL);
    assert_ne!(visit(&one, 3).await, first);
    assert_eq!(visit(&other, 1).await.len(), 2);
}

#[tokio::test]
async fn a_kept_sandbox_that_dies_as_it_is_given_work_is_replaced_and_no_check_is_lost() {
    let kiln = Kiln::with(WARM, []).await;
    let project = kiln.project("vite-react").await;
    let source =
        |tag: &str| format!("const n: number = 'one'\nexport default () => <{tag}>{{n}}</{tag}>\n");
    let sound = kiln.save(&project, "src/App.tsx", &source("p")).await;
    assert_eq!(sound.codes(), ["type_error"]);

    // The checker, the bundler and the browser are frozen, and killed once a request waits.
    let mut frozen = kiln.processes();
    frozen.retain(|&pid| command_line(pid).starts_with(SUPERVISOR));
    for &pid in &frozen {
        send_signal(pid, Signal::STOP);
    }

    let frozen_count = frozen.len();
    let has_request = |pid: &mut u32| {
        fs::File::open(format!("/proc/{pid}/fd/0"))
            .is_ok_and(|input| rustix::io::ioctl_fionread(input).unwrap() > 0)
    };
    let killing = until("all three have a request", || {
        for pid in frozen.extract_if(.., has_request) {
            send_signal(pid, Signal::KILL);
        }
        frozen_count - frozen.len() == 3
    });

    let changed = source("h1");
    let (log, ()) = tokio::join!(kiln.save(&project, "src/App.tsx", &changed), killing);
    assert_eq!(log.codes(), sound.codes());
    assert_eq!(log.of("report")[0]["visited"], true);
    assert!(is_quick(&kiln, &log).await);
}

#[tokio::test]
async fn installs_and_the_bundler_start_while_the_model_is_still_writing() {
    let source = "import clsx from 'clsx'\nexport default () => <p>{clsx('a')}</p>\n";
    let tagged = Reply::text(format!(
        "<install>clsx</install>{}",
        file("src/App.tsx", source)
    ));
    let called = Reply::text("")
        .call("install_packages", json!({"packages": ["clsx"]}))
        .call(
            "write_file",
            json!({"path": "src/App.tsx", "content": source}),
        );
    for (model, reply) in [("tags", tagged), ("openai", called)] {
        let kiln = Kiln::with(WARM, [reply.held(), Reply::text("Done.")]).await;
        let project = kiln.project("vite-react").await;
        let run = kiln
            .post(
                &format!("/projects/{project}/messages"),
                json!({"content": "Go", "model": model}),
            )
            .await
            .1;

        let is_ready = |pid: &u32| {
            ["app/node_modules/clsx", "tmp/site/index.html"]
                .iter()
                .all(|path| fs::exists(format!("/proc/{pid}/root/{path}")).unwrap_or(false))
        };

        until("the bundler has run with the new package", || {
            kiln.processes().iter().any(is_ready)
        })
        .await;
        kiln.model.release();
        let log = kiln.follow(text(&run["id"])).await.log().await;
        assert!(is_quick(&kiln, &log).await);
        assert!(
            log.of("log")
                .iter()
                .all(|line| !text(&line["step"]).starts_with("install")),
            "it was installed again"
        );
        assert_has(
            &kiln.source(&project, "pnpm-lock.yaml").await.unwrap(),
            "clsx",
        );
    }
}

#[tokio::test]
async fn a_hashed_file_closes_within_a_moment_of_its_app_and_every_other_file_at_once() {
    let kiln = Kiln::start([Reply::text(app("", "<p>Secret</p>"))]).await;
    let project = kiln.public_project("vite-react").await;
    let log = kiln.ask(&project).await;
    let script = built_paths(&kiln, &log)
        .await
        .into_iter()
        .find(|path| path.ends_with(".js"))
        .unwrap();
    let status = async |path: &str| {
        read(kiln.app(Method::GET, log.preview(), &format!("/{path}")))
            .await
            .0
    };

    let set_audience = async |audience| {
        kiln.owner()
            .patch(
                &format!("/projects/{project}/audience"),
                json!({"preview": audience}),
            )
            .await
    };
    assert_eq!(status(&script).await, 200);

    set_audience("members").await;
    poll_until(async || status(&script).await, |status| *status == 401).await;
    set_audience("public").await;
    assert_eq!(status(&script).await, 200);

    set_audience("members").await;
    assert_eq!(
        [status("index.html").await, status(&script).await],
        [401, 401]
    );
}
