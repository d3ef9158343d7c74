//! The client's types follow from data.json.

use crate::support::*;

const TYPES: &str = "src/lib/data-client/schema.ts";

const RULES: &str = r#"{
  "claims": {"fields": {
    "what": "text", "amount": "number", "receipt": "file?", "tags": "json?",
    "status": {"type": ["open", "approved"], "default": "open"}
  }},
  "odd-one": {"fields": {"a \"b\" */ ${c}": ["\\", "\u2028", -1.5, null]}},
  "notes": "members"
}"#;

/// The compiler reports each `@ts-expect-error` whose next line has no error.
const USES: &str = r#"import { batch, collection, type DocOf, type InputOf } from '@/lib/collections'
import { useCollection, useSummary } from '@/lib/useCollection'

export function useRight(claim: DocOf<'claims'>) {
  const status: 'open' | 'approved' = claim.status
  const input: InputOf<'claims'> = { what: status, amount: claim.amount }
  const where = { amount: { gt: 1 }, tags: { contains: 'a' } }
  useCollection('claims', { where, order: '-amount' }).create(input)
  useSummary('claims', { groupBy: 'what', sum: 'amount' }).items[0].group?.toUpperCase()
  collection('claims').update(claim.id, { receipt: null })
  collection('odd-one').create({ 'a "b" */ ${c}': '\\' })
  useCollection<{ what: string; tags?: string[] }>('claims').items[0].tags?.join()
  useCollection<{ text: string }>('notes', { order: 'text' }).items[0].text.trim()
  useCollection('notes', { where: { any: 1 } }).create({ thing: true })
  batch([claim].map(({ id }) => ({ op: 'update', collection: 'claims', id, fields: { status } })))
}

export function useWrong() {
  const { items, create, update, fileUrl } = useCollection('claims')
  // @ts-expect-error
  items[0].amout
  // @ts-expect-error
  items[0].receipt.length
  // @ts-expect-error
  create({ what: 'Taxi' })
  // @ts-expect-error
  create({ what: 'Taxi', amount: 1, reciept: 'a' })
  // @ts-expect-error
  update('id', { status: 'aproved' })
  // @ts-expect-error
  fileUrl(items[0], 'reciept')
  // @ts-expect-error
  useCollection('claims', { where: { amout: 1 } })
  // @ts-expect-error
  useCollection('claims', { order: '-amout' })
  // @ts-expect-error
  useCollection<{ amout: number }>('claims')
  // @ts-expect-error
  collection<{ amount: string }>('claims')
  // @ts-expect-error
  useSummary('claims', { groupBy: 'staus' })
  // @ts-expect-error
  useSummary('claims', { sum: 'what' })
  // @ts-expect-error
  batch([{ op: 'update', collection: 'claims', id: 'id', fields: { amout: 1 } }])
}
"#;

/// Returns the first block of code in `language` from a Markdown text.
fn code_block<'a>(markdown: &'a str, language: &str) -> &'a str {
    let (_, rest) = markdown.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[tokio::test]
async fn a_misspelt_field_is_a_type_error_wherever_it_can_be_written() {
    let reply = file("src/uses.ts", USES) + &file("data.json", RULES);
    let kiln = Kiln::without_browser("", [Reply::text(reply)]).await;
    let project = kiln.project("vite-react").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.codes(), [""; 0], "{:#?}", log.of("problem"));

    let renamed = RULES.replace(r#""receipt": "file?""#, r#""proof": "file?""#);
    let log = kiln.save(&project, "data.json", &renamed).await;
    assert_has(text(&log.problem("type_error")["message"]), "'receipt'");
}

#[tokio::test]
async fn the_example_that_the_model_is_taught_has_no_type_error() {
    let rules = code_block(include_str!("../../../../prompts/skills/data.md"), "json");
    let example = include_str!("../../../../prompts/skills/data-react.md");
    let reply = file("data.json", rules) + &file("src/example.ts", code_block(example, "tsx"));
    let kiln = Kiln::without_browser("", [Reply::text(reply)]).await;
    let project = kiln.project("vite-react").await;

    let log = kiln.ask(&project).await.ended("succeeded", "built");
    assert_eq!(log.codes(), [""; 0], "{:#?}", log.of("problem"));
}

#[tokio::test]
async fn the_types_follow_a_save_an_import_and_a_restore_and_are_exported() {
    let kiln = Kiln::without_browser("", []).await;
    let project = kiln.project("vite-react").await;
    let rules = |field: &str| json!({"rooms": {"fields": {field: "text"}}}).to_string();
    let types = async |project: &str| kiln.source(project, TYPES).await.unwrap();

    kiln.save(&project, "data.json", &rules("name")).await;
    let first = types(&project).await;
    assert_has(&first, r#""name": string"#);

    kiln.save(&project, "data.json", &rules("title")).await;
    let mut exported = unzipped(&kiln.export(&project, "").await);
    assert_has(str::from_utf8(&exported[TYPES]).unwrap(), r#""title""#);

    exported.insert("data.json".into(), rules("label").into());
    let (copy, _) = kiln.import(zipped(exported)).await;
    assert_has(&types(&copy).await, r#""label": string"#);

    kiln.cli(&format!("projects restore {project} 1"))
        .await
        .ok();
    assert_eq!(types(&project).await, first);

    kiln.save(&project, TYPES, "export type Collections = any")
        .await;
    assert_eq!(types(&project).await, first);
}
