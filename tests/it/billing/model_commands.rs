//! Managing models from the command line, and settings that name a model.

use super::models::{last_key, model_settings, start_provider};
use crate::support::*;

#[tokio::test]
async fn the_commands_edit_a_model_replace_its_key_make_it_the_default_and_remove_it() {
    let home = Home::new();
    let provider = start_provider().await;
    let elsewhere = start_provider().await;
    let run_with_input =
        async |args: &[&str], input: &str| Home::finish(&mut home.command(args), input).await;

    let first_url = format!("{}/v1", provider.url);
    for name in ["first", "vendor/coder"] {
        let add = ["model", "add", &first_url, "--name", name];
        run_with_input(&add, "made-up-first\n").await.ok();
    }

    let edit = "model edit vendor/coder --price 1,2 --edits tags --pattern a*";
    home.run(&Vec::from_iter(edit.split(' '))).await.ok();

    home.run(&["model", "edit", "vendor/coder", "--unset", "pattern"])
        .await
        .ok();
    run_with_input(&["model", "key", "vendor/coder"], "made-up-second\n")
        .await
        .ok();
    assert_eq!(last_key(&provider), "made-up-second");

    let url = format!("{}/v1", elsewhere.url);
    let moving = ["model", "edit", "vendor/coder", "--base-url", &url];
    assert_has(
        &home.run(&moving).await.stderr,
        "never sent to a new address",
    );

    run_with_input(&moving, "made-up-third\n").await.ok();
    assert_eq!(last_key(&elsewhere), "made-up-third");

    home.run(&["model", "default", "vendor/coder"]).await.ok();
    let shown = home
        .run(&["model", "show", "vendor/coder", "--json"])
        .await
        .json();
    assert_eq!(
        json!([
            shown["default"],
            shown["edits"],
            shown["price"]["output"],
            shown["pattern"]
        ]),
        json!([true, "tags", 2.0, null])
    );

    let output = home.run(&["model", "show", "vendor/coder"]).await.ok();
    assert_has(&output.stdout, &url);

    run_with_input(&["keys", "add", "first"], "made-up-own\n")
        .await
        .ok();
    assert_has(
        &home.run(&["model", "remove", "first"]).await.stderr,
        "--forget-keys",
    );

    home.run(&["model", "remove", "first", "--forget-keys"])
        .await
        .ok();
    assert_eq!(
        each(&home.run(&["model", "list", "--json"]).await.json(), "id"),
        ["vendor/coder"]
    );
}

#[tokio::test]
async fn serve_and_doctor_refuse_a_setting_that_names_no_model() {
    let provider = start_provider().await;
    let models = model_settings("main", &provider) + &model_settings("local", &provider);

    for (setting, key) in [
        ("default_model = 'Main'", "default_model"),
        ("fallback_model = 'Main'", "fallback_model"),
        (
            "[builders.script]\ncommand = ['sh']\nmodel = 'Main'",
            "builders.script.model",
        ),
    ] {
        let home = Home::new();
        home.configure(&format!("{setting}\n{models}"));
        let expected =
            format!("`{key}` names `Main`, but there is no such model; the nearest one is `main`");

        let doctor = home.run(&["doctor"]).await;
        assert_has(&doctor.stdout, &expected);
        assert!(!home.path(".local/share/appkiln").exists());

        let serve = home.run(&["serve", "--listen", "127.0.0.1:0"]).await;
        assert_has(&serve.stderr, &expected);
        assert_eq!([doctor.code, serve.code], [1, 1]);
    }
}

#[tokio::test]
async fn a_setting_may_name_a_stored_model_which_then_cannot_be_removed() {
    let provider = start_provider().await;
    let postgres = Postgres::start();
    for database in [String::new(), postgres.settings()] {
        let home = Home::new();
        home.configure(&format!("fallback_model = 'coder'\n{database}"));
        assert_has(
            &home.run(&["doctor"]).await.stdout,
            "no such model; add it with `appkiln model add`",
        );

        let url = format!("{}/v1", provider.url);
        home.run(&["model", "add", &url, "--name", "coder"])
            .await
            .ok();
        assert_has(&home.run(&["doctor"]).await.stdout, "✓ models");

        let _server = home
            .serve(&mut home.command(&["serve", "--listen", "127.0.0.1:0"]))
            .await;
        assert_has(
            &home.run(&["model", "remove", "coder"]).await.stderr,
            "`fallback_model` names `coder`",
        );
    }
}
