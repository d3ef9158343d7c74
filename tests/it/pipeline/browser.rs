//! The browser check, with real Chromium in the sandbox.

use reqwest::Method;

use crate::support::*;

const NO_REPAIRS: &str = "[checks]\nrepairs = 0";

/// Returns a reply that makes the app a heading and `script`.
/// Works in slices with no timer or request, as React does while it hydrates, and then throws.
const SLOW_START: &str = "const { port1, port2 } = new MessageChannel()
    const start = performance.now()
    port1.onmessage = () => {
      const now = performance.now()
      if (now - start > 1500) throw new Error('in an effect')
      while (performance.now() - now < 5);
      port2.postMessage('')
    }
    port2.postMessage('')";

fn page_with_script(script: &str) -> Reply {
    Reply::text(file(
        "index.html",
        &format!("<!doctype html><h1>Page</h1>\n<script>\n{script}\n</script>\n"),
    ))
}

#[tokio::test]
async fn a_throw_at_the_top_of_main_is_traced_to_its_line_and_the_last_good_preview_stays() {
    let throw = "<edit path=\"src/main.tsx\"><find>import './index.css'</find>\
        <replace>import './index.css'\nthrow new Error(\"x\")</replace></edit>";
    let kiln = Kiln::start([
        Reply::text(app("", "<h1>Good</h1>")),
        Reply::text(throw),
        Reply::text("It is fine."),
    ])
    .await;
    let project = kiln.public_project("vite-react").await;
    let good = kiln.ask(&project).await;
    let log = kiln.ask(&project).await.ended("failed", "checks_failed");
    assert_has(
        log.error(),
        "src/main.tsx:5: Error: x\nCheck: browser (runtime_error, on the page /)",
    );
    assert_has(log.error(), ">   5 | throw new Error(\"x\")");
    assert_has(&render(good.preview()).await, "Good");

    let build = good.each("build", "buildId")[0];
    let manifest = kiln.get(&format!("/builds/{build}/manifest")).await;
    let paths = each(&manifest, "path");
    assert!(paths.iter().all(|path| !path.ends_with(".map")));

    let request = kiln.api(Method::GET, &format!("/projects/{project}/thumbnail"));
    let thumbnail = request.send().await.unwrap().bytes().await.unwrap();
    let size = imagesize::blob_size(&thumbnail).unwrap();
    assert_eq!((size.width, size.height), (640, 400));
}

#[tokio::test]
async fn declared_routes_and_linked_ones_are_visited() {
    let imports = "import { BrowserRouter, Link, Route, Routes } from 'react-router'
const Bad = ({ what }: { what: string }): null => {
  throw new Error(what)
}
";
    let routes = r#"<BrowserRouter><Routes>
        <Route path="/" element={<>
            <Link to="/items/7">Item</Link><Link to="/nowhere">Lost</Link>
        </>} />
        <Route path="/admin"><Route path="users" element={<Bad what="declared" />} /></Route>
        <Route path="/items/:id" element={<Bad what="linked" />} />
    </Routes></BrowserRouter>"#;
    let kiln = Kiln::with(NO_REPAIRS, [Reply::text(app(imports, routes))]).await;
    let log = kiln
        .ask(&kiln.project("vite-react").await)
        .await
        .ended("failed", "checks_failed");
    let errors: Vec<_> = log
        .problems()
        .into_iter()
        .filter(|problem| problem["severity"] == "error")
        .map(|problem| format!("{} {}", text(&problem["route"]), text(&problem["message"])))
        .collect();

    for expected in [
        "/admin/users Error: declared",
        "/items/7 Error: linked",
        "/nowhere The page /nowhere is blank.",
    ] {
        assert!(errors.contains(&expected.to_owned()), "{errors:#?}");
    }
    assert_eq!(log.problem("runtime_error")["line"], 3);
}

#[tokio::test]
async fn an_error_screen_is_no_working_page_whoever_draws_it() {
    let imports = "import { Component } from 'react'
import { createBrowserRouter, HashRouter, Route, RouterProvider, Routes } from 'react-router'
const Bad = (): null => JSON.parse('{')
class Guard extends Component<{ children: React.ReactNode }> {
  state = { failed: false }
  static getDerivedStateFromError = () => ({ failed: true })
  render = () => (this.state.failed ? 'Sorry' : this.props.children)
}
";
    let kiln = Kiln::with(NO_REPAIRS, []).await;

    for (body, code, route) in [
        ("<Guard><Bad /></Guard>", "runtime_error", "/"),
        (
            "<RouterProvider router={createBrowserRouter([{ path: '/home', element: 'Home' }])} />",
            "error_screen",
            "/",
        ),
        (
            "<HashRouter><Routes><Route index element=\"Home\" />\
             <Route path=\"play\" element={<Bad />} /></Routes></HashRouter>",
            "runtime_error",
            "/#/play",
        ),
    ] {
        let imports = if body.contains("Hash") {
            imports.to_owned()
        } else {
            imports.replace(" HashRouter,", "")
        };
        kiln.model.add([Reply::text(app(&imports, body))]);
        let log = kiln.ask(&kiln.project("vite-react").await).await;
        let log = log.ended("failed", "checks_failed");
        assert_eq!(log.problem(code)["route"], route);
    }
}

#[tokio::test]
async fn the_page_has_the_scheme_and_the_kind_of_host_that_visitors_will_use() {
    for (settings, works) in [
        ("", true),
        (
            "public_url = 'https://build.example.com'\n\
             [preview]\ndomain = 'apps.example.com'",
            true,
        ),
        (
            "public_url = 'http://build.example.com'\n[preview]\ndomain = 'apps.example.com'",
            false,
        ),
    ] {
        let kiln = Kiln::with(
            &format!("{settings}\n{NO_REPAIRS}"),
            [page_with_script("crypto.randomUUID()")],
        )
        .await;
        let log = kiln.ask(&kiln.project("vanilla").await).await;
        assert_eq!(log.of("report")[0]["passed"], works, "{settings}");
        assert!(works || log.error().contains("only on https or localhost"));
    }
}

#[tokio::test]
async fn what_comes_from_another_host_could_not_be_checked_and_excuses_only_what_it_could_cause() {
    let library = "<script src='https://cdn.example/chart.js'></script>
        <div id=chart></div><script>new Chart('#chart')</script>";
    let pictures = "<link rel=stylesheet href='https://fonts.example/a.css'>
        <h1>Hi</h1><img src='https://img.example/a.png'>";
    let data = "<script>fetch('https://api.example/a').then((response) => response.json())
        .then((data) => document.body.append(data.name))</script>";
    let preload = "<h1>Hi</h1><script>new Promise((done, fail) => Object.assign(new Image(), {
        src: 'https://img.example/a.png', onload: done, onerror: () => fail(new Error('No')),
        }))</script>";
    let unrelated = format!(
        "{pictures}<script src='https://cdn.tailwindcss.com'></script>
        <script>tailwind.config = {{}}; nothing()</script>"
    );
    let pages = [library, pictures, data, preload, &unrelated]
        .map(|page| Reply::text(file("index.html", page)));
    let kiln = Kiln::with(NO_REPAIRS, pages).await;

    for _ in 0..4 {
        let log = kiln
            .ask(&kiln.project("vanilla").await)
            .await
            .ended("succeeded", "built");
        assert!(
            !log.codes().is_empty() && log.codes().iter().all(|code| *code == "could_not_check"),
            "{:#?}",
            log.problems()
        );
    }

    let log = kiln.ask(&kiln.project("vanilla").await).await;
    let log = log.ended("failed", "checks_failed");
    assert_has(log.error(), "nothing is not defined");
}

#[tokio::test]
async fn late_errors_and_endless_loops_fail_while_dialogs_drawings_and_slow_starts_pass() {
    let drawing = Reply::text(file(
        "index.html",
        "<div style='width: 80px; height: 80px; background: teal'></div>",
    ));
    let slow = Reply::text(file(
        "index.html",
        "<body><script>setTimeout(() => document.body.append('Here'), 1500)</script>",
    ));
    let kiln = Kiln::with(NO_REPAIRS, []).await;

    for (reply, codes) in [
        (
            page_with_script("setTimeout(() => Promise.reject(new Error('late')), 400)"),
            &["runtime_error"][..],
        ),
        (
            page_with_script("let snake; setInterval(() => snake.move(), 200)"),
            &["runtime_error"],
        ),
        (page_with_script(SLOW_START), &["runtime_error"]),
        (page_with_script("new WebGLRendrer()"), &["runtime_error"]),
        (
            Reply::text(file(
                "index.html",
                "<a href='pages/unwritten.html'>Go</a><script src='script.js'></script>",
            )),
            &[],
        ),
        (page_with_script("for (;;);"), &["page_hangs"]),
        (
            page_with_script("alert('Hello'); confirm('Sure?'); new Audio().play()"),
            &[],
        ),
        (drawing, &[]),
        (slow, &[]),
    ] {
        kiln.model.add([reply]);
        let log = kiln.ask(&kiln.project("vanilla").await).await;
        let errors: Vec<_> = log
            .problems()
            .into_iter()
            .filter(|problem| problem["severity"] == "error")
            .map(|problem| text(&problem["code"]))
            .collect();
        assert_eq!(errors, codes);
        assert_eq!(log.of("report")[0]["visited"], true);
    }
}

#[tokio::test]
async fn without_a_browser_the_run_says_that_the_check_was_skipped() {
    let kiln = Kiln::without_browser("", [page_with_script("throw 1")]).await;
    let log = kiln
        .ask(&kiln.project("vanilla").await)
        .await
        .ended("succeeded", "built");
    assert_has(
        text(&log.problem("browser_skipped")["message"]),
        "The browser check was skipped",
    );
    assert_eq!(log.of("report")[0]["visited"], false);
}
