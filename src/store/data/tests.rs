//! Tests of apps' data, on both databases. Above all, the SQL must pick the documents that the pure
//! evaluator would.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::index::sort_key;
use crate::fuzz;
use crate::protocol::data::{
    Collection, CollectionPolicy, DataQuery, DataSet, Document, DocumentScope, Filter, ListParams,
    Policy, Renames, Requester, Rules, SummaryParams, searchable_text,
};
use crate::protocol::ids::{ChangeId, UserId};
use crate::protocol::sites::Visitor;
use crate::store::testing::{Fixture, on_both_databases};
use crate::store::{Commit, DataChange, DataWrite, Effect, Fence, ImportPurpose, Selection, Shelf};

on_both_databases!(
    the_sql_picks_what_the_evaluator_would,
    documents_from_before_the_word_index_are_added_to_it,
    what_nothing_can_reach_is_deleted_in_time,
);

const NAMES: [&str; 5] = ["to", "cc", "was", "due", "n"];

fn notes() -> Collection {
    Collection::try_from("notes".to_owned()).unwrap()
}

fn policy(rule: &Value) -> Policy {
    let rules = Rules::parse(json!({"notes": rule}).to_string().as_bytes()).unwrap();
    Policy::new(Arc::new(rules), Renames::default())
}

fn visitor(id: &UserId, is_verified: bool) -> Requester {
    let visitor = Visitor {
        id: id.clone(),
        email: "ann@example.com".into(),
        name: String::new(),
        member: false,
        roles: Vec::new(),
        is_trusted: true,
        is_owner: false,
        is_verified,
    };
    Requester {
        visitor: Some(visitor),
        is_bound_by_rules: true,
    }
}

fn document(fields: &str, creator: Option<UserId>) -> Document {
    Document::new(serde_json::from_str(fields).unwrap(), creator, 0, None)
}

fn new_shelf() -> Shelf {
    Shelf {
        change: ChangeId::generate(),
        collection: notes(),
    }
}

impl Fixture {
    async fn data_set(&self) -> DataSet {
        let [preview, _] = DataSet::both(&self.project("owner@example.com").await.id);
        preview
    }

    async fn change_data(&self, set: &DataSet, change: DataChange) {
        let write = DataWrite {
            change,
            policy: Arc::default(),
            requester: visitor(&UserId::generate(), true),
            limits: crate::config::Data::default(),
        };
        let commit = Commit {
            channel: set.channel(),
            fence: Fence::Open,
            events: Vec::new(),
            effects: vec![Effect::WriteData(Box::new(write))],
        };
        self.store.apply(&[commit]).await.remove(0).unwrap();
    }

    async fn import(&self, set: &DataSet, documents: Vec<Document>) {
        let shelf = new_shelf();
        self.change_data(
            set,
            DataChange::Shelve {
                shelf: shelf.clone(),
                documents,
                source: None,
            },
        )
        .await;
        self.change_data(
            set,
            DataChange::Import {
                shelf,
                purpose: ImportPurpose::Import,
            },
        )
        .await;
    }
}

/// Returns the JSON of values that are alike in the ways that matter: people, dates and numbers.
fn scalars(member: &UserId) -> Vec<String> {
    let mut values = vec![json!(member).to_string()];
    values.extend(
        [
            r#""usr_guest""#,
            r#""ann@example.com""#,
            r#"" Ann@Example.COM""#,
            r#""bob@example.com""#,
            r#""ask ann@example.com""#,
            r#""Crème BRÛLÉE""#,
            r#""creme""#,
            r#""50%_!""#,
            r#""""#,
            r#""a\u0000b""#,
            r#""2027""#,
            r#""2027-01-31""#,
            r#""2027-01-31T01:00+01:00""#,
            r#""2027-01-30T23:30:00Z""#,
            "7",
            "7.0",
            r#""7""#,
            "-1",
            "9007199254740992",
            "9007199254740993",
            "true",
            "false",
            "null",
        ]
        .map(str::to_owned),
    );
    values
}

fn any_fields(scalars: &[String]) -> impl Strategy<Value = String> + use<> {
    let scalar = select(scalars.to_vec());
    let list = prop::collection::vec(scalar.clone(), 0..4)
        .prop_map(|items| format!("[{}]", items.join(",")));
    let nested = Just(r#"{"who":"ann@example.com"}"#.to_owned());
    let value = prop_oneof![6 => scalar, 2 => list, 1 => nested];

    prop::collection::btree_map(select(NAMES.to_vec()), value, 0..6).prop_map(|fields| {
        let members: Vec<_> = fields
            .iter()
            .map(|(name, value)| format!(r#""{name}":{value}"#))
            .collect();
        format!("{{{}}}", members.join(","))
    })
}

fn any_rule() -> impl Strategy<Value = Value> {
    let read = subsequence(vec!["creator", "field:to", "field:cc", "role:other"], 0..4);
    let read = prop_oneof![3 => read, 2 => Just(vec!["users"])];
    let typed = json!({
        "to": {"type": "json?", "was": "was"}, "cc": "json?", "due": "date?",
        "n": {"type": "number", "default": 7},
    });
    let renamed_date = json!({"to": "json?", "cc": "text?", "due": {"type": "date", "was": "was", "default": "2027-01-31"}});

    (read, select(vec![Value::Null, typed, renamed_date]))
        .prop_map(|(read, fields)| json!({"read": read, "fields": fields}))
}

fn any_params(
    scalars: &[String],
) -> impl Strategy<Value = (Option<String>, String, String)> + use<> {
    let operator = select(vec![
        "eq", "ne", "lt", "lte", "gt", "gte", "in", "nin", "contains",
    ]);
    let scalar = select(scalars.to_vec());
    let condition = (select(NAMES.to_vec()), operator, scalar.clone(), scalar).prop_map(
        |(name, operator, one, other)| {
            let operand = if operator.ends_with("in") {
                format!("[{one},{other}]")
            } else {
                one
            };
            format!(r#"{{"{name}":{{"{operator}":{operand}}}}}"#)
        },
    );
    let search = select(vec![
        "",
        "",
        "",
        "CREME",
        "brulee ann",
        "%",
        "0_",
        "example",
        "01-31",
    ]);
    let order = select(vec![
        "",
        "to",
        "-to",
        "due",
        "-due",
        "n",
        "-n",
        "was",
        "-_creator",
    ]);

    (
        prop::option::weighted(0.8, condition),
        search.prop_map(str::to_owned),
        order.prop_map(str::to_owned),
    )
}

/// Returns the documents that a query should give, going by the pure functions alone.
fn expected<'a>(
    documents: &'a [Document],
    scope: &DocumentScope,
    query: &DataQuery,
    policy: &CollectionPolicy,
) -> Vec<&'a Document> {
    // A search looks at what is stored, and at the defaults that fill it in.
    let as_shown = |document: &Document| {
        let mut shown = document.clone();
        for (name, _) in policy.schema.declared() {
            shown.fields.extend(
                policy
                    .lookup(name)
                    .value(document)
                    .map(|value| (name.clone(), value)),
            );
        }
        shown
    };
    let is_wanted = |document: &&Document| {
        let Filter { conditions, words } = &query.filter;
        scope.covers(document.creator.as_ref(), &document.fields)
            && conditions
                .iter()
                .all(|(lookup, condition)| condition.is_met_by(lookup.value(document).as_ref()))
            && words
                .iter()
                .all(|word| searchable_text(&as_shown(document)).contains(&word.text))
    };
    let key = |document: &Document| sort_key(&query.order.as_ref()?.value(document)?.value());

    let mut found: Vec<_> = documents.iter().filter(is_wanted).collect();
    found.sort_by_key(|document| (key(document), document.id.clone()));
    if query.descending {
        found.reverse();
    }
    found.sort_by_key(|document| key(document).is_none());
    found
}

async fn the_sql_picks_what_the_evaluator_would(fixture: &Fixture) {
    let set = fixture.data_set().await;
    let member = fixture.user("ann@example.com").await;
    let people = vec![member.clone(), UserId::from("usr_guest".to_owned())];
    let scalars = scalars(&member);
    let mut runner = TestRunner::new(fuzz::config(0));

    let creator = prop::option::of(select(people.clone()));
    let documents = prop::collection::vec((any_fields(&scalars), creator), 60)
        .new_tree(&mut runner)
        .unwrap()
        .current();
    let documents: Vec<_> = documents
        .into_iter()
        .map(|(fields, creator)| document(&fields, creator))
        .collect();
    fixture.import(&set, documents.clone()).await;

    // What is on a shelf is in the same index, and must never be found.
    let shelved = documents
        .iter()
        .map(|one| Document::new(one.fields.clone(), one.creator.clone(), 0, None));
    let shelve = DataChange::Shelve {
        shelf: new_shelf(),
        documents: shelved.collect(),
        source: None,
    };
    fixture.change_data(&set, shelve).await;

    let cases = (
        any_rule(),
        any_params(&scalars),
        select(people),
        any::<bool>(),
    );
    let mut narrowed = 0;
    for _ in 0..600 {
        let case = cases.new_tree(&mut runner).unwrap().current();
        let (rule, (conditions, search, order), id, is_verified) = case.clone();
        let policy = policy(&rule).collection(&notes());
        let scope = policy.scope(&policy.rule.read, &visitor(&id, is_verified));
        let selection = Selection::new(&set, &notes(), scope.clone());

        let mut params = ListParams {
            r#where: conditions.clone(),
            search: Some(search.clone()),
            order: Some(order),
            limit: Some(11),
            cursor: None,
        };
        let Ok(query) = params.clone().into_query(&policy) else {
            continue;
        };
        let wanted = expected(&documents, &scope, &query, &policy);
        narrowed += usize::from((1..documents.len()).contains(&wanted.len()));

        let mut listed = Vec::new();
        loop {
            let query = params.clone().into_query(&policy).unwrap();
            let page = fixture.store.documents(&selection, &query).await.unwrap();
            listed.extend(page.items.into_iter().map(|document| document.id));
            params.cursor = page.next;
            if params.cursor.is_none() {
                break;
            }
        }
        assert_eq!(
            listed,
            Vec::from_iter(wanted.iter().map(|document| document.id.clone())),
            "{case:?}"
        );

        let group_by = is_verified.then(|| "n".to_owned());
        let summary = SummaryParams {
            r#where: conditions,
            search: Some(search),
            group_by,
            ..SummaryParams::default()
        };
        let groups = fixture
            .store
            .summarize_documents(&selection, &summary.into_query(&policy).unwrap())
            .await;
        let counted: i64 = groups
            .unwrap()
            .unwrap()
            .iter()
            .map(|group| group.count)
            .sum();
        assert_eq!(counted, wanted.len() as i64, "{case:?}");
    }
    assert!(
        narrowed > 200,
        "only {narrowed} queries found some documents and not all"
    );
}

async fn documents_from_before_the_word_index_are_added_to_it(fixture: &Fixture) {
    let set = fixture.data_set().await;
    let fields = r#"{"text":"Crème","to":["Ann@example.com"],"due":"2027-01-31T01:00+01:00"}"#;
    fixture
        .import(&set, (0..520).map(|_| document(fields, None)).collect())
        .await;

    let forget = "UPDATE documents SET words = NULL; DELETE FROM document_fields";
    sqlx::raw_sql(forget)
        .execute(&fixture.store.writer)
        .await
        .unwrap();
    let store = fixture.reopen().await.unwrap();

    let rule = json!({"read": "field:to", "fields": {"to": "json", "due": "date"}});
    let policy = policy(&rule).collection(&notes());
    let scope = policy.scope(&policy.rule.read, &visitor(&UserId::generate(), true));
    let params = SummaryParams {
        r#where: Some(r#"{"due":"2027-01-31"}"#.into()),
        search: Some("creme".into()),
        ..SummaryParams::default()
    };

    let selection = Selection::new(&set, &notes(), scope);
    let groups = store
        .summarize_documents(&selection, &params.into_query(&policy).unwrap())
        .await;
    assert_eq!(groups.unwrap().unwrap()[0].count, 520);
}

async fn what_nothing_can_reach_is_deleted_in_time(fixture: &Fixture) {
    let set = fixture.data_set().await;
    let one_document = || vec![document("{}", None)];

    // One document is live, one is emptied, and one is from an import that never ended.
    fixture.import(&set, one_document()).await;
    fixture
        .change_data(&set, DataChange::Empty(new_shelf()))
        .await;
    fixture.import(&set, one_document()).await;
    fixture
        .change_data(
            &set,
            DataChange::Shelve {
                shelf: new_shelf(),
                documents: one_document(),
                source: None,
            },
        )
        .await;

    // One upload never ended, and no document took the other.
    for id in ["broken", "unused"] {
        let file = serde_json::from_value(json!({"id": id, "name": "a", "size": 1, "type": ""}));
        fixture
            .change_data(&set, DataChange::StartUpload(file.unwrap()))
            .await;
    }
    fixture
        .store
        .end_upload(&set, "unused", 1, Some(&[]))
        .await
        .unwrap();

    for (hours, documents, files, changes) in
        [(0, 3, 2, 3), (2, 2, 1, 3), (24, 2, 0, 3), (7 * 24, 1, 0, 0)]
    {
        let millis = hours * 3_600_000;
        let age = format!(
            "UPDATE collections SET shelved_at = shelved_at - {millis};
             UPDATE data_changes SET created_at = created_at - {millis};
             UPDATE data_files SET changed_at = changed_at - {millis}"
        );
        sqlx::raw_sql(sqlx::AssertSqlSafe(age))
            .execute(&fixture.store.writer)
            .await
            .unwrap();
        fixture.store.delete_unreachable_data().await.unwrap();

        assert_eq!(fixture.count_rows("documents").await, documents, "{hours}");
        assert_eq!(
            fixture
                .count_rows("data_files WHERE state <> 'released'")
                .await,
            files,
            "{hours}"
        );
        assert_eq!(fixture.count_rows("data_changes").await, changes, "{hours}");
    }
}
