//! A model's code that tries to get out of its sandbox, or to use more than it may.

use crate::support::*;

/// Has the model run a script in a new project, and returns what the model is told of it. The run
/// must still reach its preview.
async fn run_script(kiln: &Kiln, script: &str) -> String {
    kiln.model.add([
        Reply::text(file("try.cjs", script) + "<command>node try.cjs</command>"),
        page("Still here"),
    ]);
    let project = kiln.project("vanilla").await;

    let log = kiln.ask(&project).await;
    assert_has(&kiln.visit(log.preview()).await, "Still here");

    kiln.model.last_message(kiln.model.calls() - 1)
}

#[tokio::test]
async fn it_reads_no_other_project_no_data_and_no_environment_and_reaches_no_listener() {
    let neighbour =
        file("neighbour.txt", "private") + "<command>cp neighbour.txt neighbour.bak</command>";
    let kiln = Kiln::with(SQLITE, [Reply::text(neighbour), page("Neighbour")]).await;

    kiln.ask(&kiln.project("vanilla").await).await.preview();
    assert!(
        !kiln.processes().is_empty(),
        "the neighbour's sandbox is gone"
    );

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let key = kiln.home.path(".local/share/appkiln/secret-key");
    assert!(key.exists());

    let script = format!(
        r#"const fs = require('fs'), key = {key:?}
const attempt = (act) => {{ try {{ return String(act()) }} catch (error) {{ return error.code }} }}
const pids = fs.readdirSync('/proc').filter(Number)
const roots = ['', ...pids.map((pid) => `/proc/${{pid}}/root`)]
const found = (path) => roots.filter((root) => fs.existsSync(root + path)).length
fs.symlinkSync(key, 'link')
const environments = pids
  .map((pid) => attempt(() => fs.readFileSync(`/proc/${{pid}}/environ`))).join()
console.log('own', found('/app/try.cjs') > 0, environments.includes('LANG='))
console.log('neighbour', found('/app/neighbour.txt'), 'data', found(key),
  attempt(() => fs.readFileSync('link')))
console.log('environment', /TEST_KEY|APPKILN|made-up/.test(environments))
require('net').connect({port}, '127.0.0.1')
  .on('error', (error) => console.log('listener', error.code))
"#,
        port = listener.local_addr().unwrap().port()
    );
    let output = run_script(&kiln, &script).await;
    assert_has(
        &output,
        "own true true\nneighbour 0 data 0 ENOENT\nenvironment false\nlistener ECONNREFUSED",
    );

    listener.set_nonblocking(true).unwrap();
    assert_eq!(
        listener.accept().unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );

    let project = text(&kiln.get("/projects").await["items"][0]["id"]).to_owned();
    assert_eq!(kiln.source(&project, "link").await, None);
}

/// Each script stops by itself a little past its limit.
#[tokio::test]
async fn it_is_stopped_at_each_limit_and_the_run_goes_on() {
    let kiln = Kiln::without_browser(
        "[sandbox]\nmemory_mb = 400\ndisk_mb = 8\nprocesses = 64",
        [],
    )
    .await;
    let hog = "['-e', 'const kept = Buffer.alloc(150 << 20, 1); setTimeout(() => kept, 50000)']";

    for (script, stopped) in [
        ("Buffer.alloc(500 << 20, 1)", "allocation failed"),
        (
            &format!("for (const _ of 'abc') require('child_process').spawn('node', {hog})"),
            "400 M",
        ),
        (
            "for (const name of 'abc') require('fs').writeFileSync(`/tmp/${name}`, \
             Buffer.alloc(4 << 20))",
            "ENOSPC",
        ),
        (
            "for (let n = 0; n < 100; n++) require('child_process').spawn('sleep', ['50'])",
            "EAGAIN",
        ),
        ("console.log('y'.repeat(1e6))", "left out"),
    ] {
        assert_has(&run_script(&kiln, script).await, stopped);
    }

    let kiln = Kiln::without_browser("[sandbox]\ncommand_seconds = 2", []).await;
    let busy_loop = "for (const end = Date.now() + 50000; Date.now() < end; );";
    assert_has(&run_script(&kiln, busy_loop).await, "2 s");
}
