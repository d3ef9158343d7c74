//! Tests what is found in an app's source, and what is left alone.

use super::*;
use crate::protocol::runs::{Remedy, Severity};

fn sources(files: &[(&'static str, &str)]) -> Sources {
    let files = files
        .iter()
        .map(|(path, text)| (ProjectPath::from_static(path), (*text).to_owned()))
        .filter(|(path, _)| is_source(path));
    Sources(files.collect())
}

fn messages(files: &[(&'static str, &str)]) -> Vec<String> {
    let problems = sources(files).needs(&Variables::new());
    problems.into_iter().map(|found| found.message).collect()
}

#[test]
fn a_variable_is_unset_unless_it_has_a_value_or_a_default() {
    let code = "const { VITE_A } = import.meta.env\n\
        // import.meta.env.VITE_COMMENT\n\
        const b = import.meta.env.VITE_B || process.env.B\n\
        const c = import.meta.env['VITE_DEFAULT'] ?? 'x', d = process.env.NEXT_PUBLIC_D || ''\n\
        use(import.meta.env.VITE_FILE, import.meta.env.VITE_EMPTY, import.meta.env.VITE_SET)\n";
    let sources = sources(&[
        (".env", "VITE_FILE=\"1\"\r\nVITE_EMPTY=\"\"\r\n"),
        (".env.example", "VITE_A=1\n"),
        ("src/a.ts", code),
        ("src/a.test.ts", "import.meta.env.VITE_TEST"),
    ]);

    let problems = sources.needs(&[("VITE_SET".to_owned(), "1".to_owned())].into());
    let names = ["NEXT_PUBLIC_D", "VITE_A", "VITE_B", "VITE_EMPTY"];
    let names = names.map(String::from).to_vec();
    assert_eq!(
        problems[0].remedy.as_deref(),
        Some(&Remedy::SetVariables { names })
    );
}

#[test]
fn an_error_is_put_down_to_a_variable_only_with_a_reason() {
    let sources = sources(&[
        ("src/a.ts", "const a = import.meta.env.VITE_A"),
        ("src/b.ts", "const b = import.meta.env.VITE_B"),
    ]);

    for (message, path, line, expected) in [
        (
            "Error: VITE_B is missing",
            "src/a.ts",
            1,
            "variable VITE_B,",
        ),
        (
            "TypeError: a is undefined",
            "src/a.ts",
            3,
            "variable VITE_A,",
        ),
        (
            "Error: supabaseUrl is required",
            "src/a.ts",
            40,
            "variable VITE_A,",
        ),
        ("Error: invalid-api-key", "src/c.ts", 1, "VITE_A, VITE_B"),
        (
            "Environment variable not found: DATABASE_URL",
            "src/c.ts",
            1,
            "no cause",
        ),
        ("TypeError: x is undefined", "src/a.ts", 40, "no cause"),
        ("TypeError: x is undefined", "src/c.ts", 1, "no cause"),
        (
            "ReferenceError: x is not defined",
            "src/a.ts",
            1,
            "no cause",
        ),
    ] {
        let mut problems = [Problem {
            line: Some(line),
            ..Problem::new(Severity::Error, "runtime_error", message).with_path(path)
        }];
        sources.explain(&Variables::new(), &mut problems);

        let cause = problems[0].cause.as_deref().unwrap_or("no cause");
        assert!(cause.contains(expected), "{message}: {cause}");
    }
}

#[test]
fn each_kind_of_server_code_is_named_with_its_file() {
    for (path, text, kind) in [
        (
            "src/app/api/a/route.ts",
            "export function POST() {}",
            "API routes",
        ),
        (
            "app/a/route.ts",
            "import db from '@/db'\nfunction GET() {}",
            "API routes",
        ),
        ("pages/api/a.ts", "", "API routes"),
        ("netlify/functions/a.js", "", "API routes"),
        (
            "src/routes/a.ts",
            "createFileRoute('/')({ server: { handlers",
            "API routes",
        ),
        ("app/a.ts", "\"use server\"\n", "server actions"),
        ("src/a.ts", "const a = createServerFn()", "server functions"),
        (
            "app/routes/a.tsx",
            "export async function action() {}",
            "route actions",
        ),
        (
            "server/index.ts",
            "import express, { x } from 'express'",
            "server",
        ),
        ("backend/main.py", "app = FastAPI()", "server"),
    ] {
        let expected =
            format!("The app's {kind} cannot run here, where only front ends do: {path}.");
        assert_eq!(messages(&[(path, text)]), [expected]);
    }
}

#[test]
fn a_front_end_needs_nothing() {
    let constant = "import data from './a.json'\nexport const GET() => Response.json(data)";
    let found = messages(&[
        ("src/api/client.ts", "// Do not 'use server' here."),
        ("src/routes/route.ts", "export const actions = []"),
        ("src/proxy.ts", "export default new Proxy({}, {})"),
        ("app/data/route.ts", constant),
        ("dist/a.js", "createServerFn()"),
    ]);
    assert!(found.is_empty(), "{found:?}");
}

#[test]
fn an_error_of_a_library_points_to_the_variables_of_its_service() {
    let code = "use(process.env.NEXT_PUBLIC_SUPABASE_URL, process.env.NEXT_PUBLIC_OTHER_URL)";
    let message = "Error: A URL and Key are needed for Supabase";
    let mut problems = [Problem::new(Severity::Error, "server_page", message)];
    sources(&[("lib/a.ts", code)]).explain(&Variables::new(), &mut problems);

    let names = vec!["NEXT_PUBLIC_SUPABASE_URL".to_owned()];
    let expected = Remedy::SetVariables { names };
    assert_eq!(problems[0].remedy.as_deref(), Some(&expected));
}
