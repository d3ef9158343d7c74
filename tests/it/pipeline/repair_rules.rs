//! Faults that rules fix without the model, and those that no rule may guess at.

use crate::support::*;

#[tokio::test]
async fn rules_fix_imports_packages_and_the_canonical_link_with_no_further_call() {
    let imports = "import create from 'zustand'\n\
        import { Arrowright } from 'lucide-react'\n\
        import Named from './Named'\n\
        import { Plain } from './Plain'\n\
        const useWord = create(() => 'Fixed é')\n";
    let page = "<!doctype html><link rel=\"canonical\" href=\"/\"><div id=\"root\"></div>\
        <script type=\"module\" src=\"/src/main.tsx\"></script>";
    let files = app(
        imports,
        "<h1><Arrowright /><Named /><Plain />{useWord()}</h1>",
    ) + &file("src/Named.tsx", "export const Named = () => null\n")
        + &file(
            "src/Plain.tsx",
            "export default function Plain() {\n  return null\n}\n",
        )
        + &file("index.html", page);
    let kiln = Kiln::start([Reply::text(files)]).await;
    let project = kiln.public_project("vite-react").await;

    let log = kiln.ask(&project).await;

    assert_has(&render(log.preview()).await, "Fixed é");
    assert!(
        log.problems()
            .iter()
            .all(|problem| problem["repair"].is_string()),
        "{:#?}",
        log.problems()
    );
    assert_eq!(
        log.codes(),
        [
            "relative_canonical",
            "missing_export",
            "missing_export",
            "missing_export",
            "undeclared_package",
            "missing_export"
        ]
    );
    assert_has(
        &kiln.source(&project, "src/App.tsx").await.unwrap(),
        "import { create } from 'zustand'\nimport { ArrowRight as Arrowright } from",
    );

    let runs = kiln.get("/runs").await;
    let changes = kiln
        .get(&format!("/runs/{}/changes", each(&runs, "id")[0]))
        .await;
    assert!(each(&changes, "path").contains(&"package.json"));
}

#[tokio::test]
async fn a_made_up_icon_package_or_path_goes_back_to_the_model_and_nothing_takes_its_place() {
    let imports = "import { Run, LucideIcon } from 'lucide-react'\n\
        import { a } from 'appkiln-no-such-package'\n\
        import { b } from 'utils/b'\n\
        let c: LucideIcon\n";
    let kiln = Kiln::start([
        Reply::text(app(imports, "<Run>{a}{b}</Run>")),
        Reply::text(app("", "<h1>Plain</h1>")),
    ])
    .await;
    let project = kiln.project("vite-react").await;
    let manifest = kiln.source(&project, "package.json").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(
        log.codes(),
        ["missing_export", "unresolved_import", "undeclared_package"]
    );

    for part in [
        "src/App.tsx:1: \"lucide-react\" has no export named Run.",
        "The nearest exports are",
        "does not exist in the npm registry",
    ] {
        assert_has(&kiln.model.last_message(1), part);
    }

    assert_eq!(kiln.source(&project, "package.json").await, manifest);
    assert_eq!(log.of("build").len(), 2);
}

#[tokio::test]
async fn a_version_that_does_not_exist_becomes_the_nearest_and_an_imported_package_is_not_dropped()
{
    let uses = app("import clsx from 'clsx'\n", "<h1>{clsx('a')}</h1>");
    let kiln = Kiln::start([
        Reply::text(format!("<install>clsx@^1.99.0</install>{uses}")),
        Reply::text(file("package.json", "{\"name\": \"new\"}")),
    ])
    .await;
    let project = kiln.project("vite-react").await;

    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["version_replaced"]
    );
    assert_eq!(
        kiln.ask(&project).await.ended("succeeded", "built").codes(),
        ["package_kept"]
    );
    assert_has(
        &kiln.source(&project, "package.json").await.unwrap(),
        "\"clsx\": \"^1.2.1\"",
    );
}
