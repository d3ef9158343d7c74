//! Mirroring the real Codex and Gemini CLI, against a scripted model.

use super::formats::{agent_text, finished_tools};
use crate::support::*;

/// Mirrors a real agent, which must print only JSON lines and create `made.txt`.
async fn mirror_real(
    kiln: &Kiln,
    agent: &str,
    args: &[&str],
    variables: &[(&str, &str)],
) -> (Value, Log) {
    configure_agents_offline(&kiln.home);
    let mut command = kiln.client(&["mirror", "--"]);
    command
        .args(isolated_agent_command(&kiln.home, &kiln.model.url, agent))
        .args(args)
        .envs(variables.iter().copied());
    let printed = Home::finish(&mut command, "").await.ok().stdout;
    assert!(
        printed.lines().all(|line| line.parse::<Value>().is_ok()),
        "{printed}"
    );
    assert_eq!(
        std::fs::read_to_string(kiln.home.path("made.txt")).unwrap(),
        "hi\n"
    );

    kiln.newest().await
}

#[tokio::test]
async fn the_real_codex_is_mirrored() {
    let call = Reply::text("Making it.").call(
        "exec_command",
        json!({"cmd": "echo hi | tee made.txt; exit 3"}),
    );
    let kiln = Kiln::start([call, Reply::text("It is made.")]).await;
    let provider = format!(
        "model_providers.own={{name='own',base_url='{}/v1',env_key='TEST_KEY',\
         wire_api='responses'}}",
        kiln.model.url
    );
    let mut args = vec![
        "-c",
        &provider,
        "-c",
        "model_provider=own",
        "-c",
        "model=scripted",
    ];
    args.extend(["exec", "--json", "--skip-git-repo-check"]);
    args.extend(["--sandbox", "danger-full-access", "Make a file"]);

    let (run, log) = mirror_real(&kiln, "codex", &args, &[]).await;

    assert_eq!(steps(&run), vec!["agent:codex succeeded"]);
    assert_eq!(spent(&run), json!([160, 20, 40, 0, null]));
    assert_eq!(
        finished_tools(&log),
        ["failed Running echo hi | tee made.txt; exit 3 (3)"]
    );
    assert_eq!(
        agent_text(&log.ended("succeeded", "completed")),
        "Making it.\n\nIt is made.\n\n"
    );
}

#[tokio::test]
async fn the_real_gemini_cli_is_mirrored() {
    let call = Reply::text("Making it.").call(
        "write_file",
        json!({"file_path": "made.txt", "content": "hi\n"}),
    );
    let kiln = Kiln::start([call, Reply::text("It is made.")]).await;
    let variables = [
        ("GOOGLE_GEMINI_BASE_URL", &*kiln.model.url),
        ("GEMINI_API_KEY", "made-up"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ];
    let args = [
        "-p",
        "Make a file",
        "-m",
        "scripted",
        "--approval-mode",
        "auto_edit",
        "--output-format",
        "stream-json",
    ];

    let (run, log) = mirror_real(&kiln, "gemini", &args, &variables).await;

    assert_eq!(steps(&run), vec!["agent:gemini-cli succeeded"]);
    assert_eq!(spent(&run), json!([160, 20, 40, 0, null]));
    assert_eq!(finished_tools(&log), ["succeeded Writing made.txt"]);
    assert_eq!(
        agent_text(&log.ended("succeeded", "completed")),
        "> Make a file\n\nMaking it.\n\nIt is made.\n\n"
    );
}
