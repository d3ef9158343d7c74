//! Tests of data.json: reading it, describing it, and comparing two of its rules.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::subsequence;
use serde_json::{Value, json};

use super::*;
use crate::fuzz;
use crate::protocol::data::{
    CollectionPolicy, Document, Fields, Policy, Renames, Requester, UpdateMode,
};
use crate::protocol::sites::{Audience, Visitor};

fn notes() -> Collection {
    Collection::try_from("notes".to_owned()).unwrap()
}

fn rule(written: &Value) -> Rule {
    let file = json!({"notes": written}).to_string();
    Rules::parse(file.as_bytes())
        .unwrap()
        .access
        .rule_for(&notes())
}

#[test]
fn rules_are_read_as_people_save_them() {
    let clean = "{\n\t\"notes\": {\"read\": \"creator\", \"write\": \"creator\"}\n}\n";
    let utf16: Vec<_> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let creator = Who::from(Word::Creator);

    for bytes in [
        clean.as_bytes(),
        windows.as_bytes(),
        &utf16,
        br#"{"notes": "creator"}"#,
        br#"{"notes": ["nobody", "creator"]}"#,
    ] {
        let rule = Rules::parse(bytes).unwrap().access.rule_for(&notes());
        assert_eq!(
            [&rule.read, &rule.create, &rule.update, &rule.delete],
            [&creator; 4]
        );
    }

    let rule = rule(&json!({"write": "role:Finance", "delete": "nobody"}));
    let words = [rule.read, rule.create, rule.update, rule.delete].map(|who| who.to_string());
    assert_eq!(words, ["members", "role:finance", "role:finance", "nobody"]);
}

#[test]
fn a_mistake_is_named_and_never_read_as_the_default() {
    let in_notes = [
        (
            r#"{"read": "craetor"}"#,
            "notes: `craetor` is no access word",
        ),
        (r#""Creator""#, "notes: `Creator` is no access word"),
        (r#"{"raed": "creator"}"#, "notes: unknown field `raed`"),
        (
            r#"{"read": "creator", "read": "anyone"}"#,
            "duplicate field `read`",
        ),
        (r#"{"read": true}"#, "expected an access word"),
        (r#"{"read": "role:"}"#, "is no role's name"),
        (r#"{"read": "field:_creator"}"#, "`_creator` cannot be set"),
        (
            r#"{"fields": {"a": "string"}}"#,
            r#"notes: a: "string" is no type"#,
        ),
        (r#"{"fields": {"a": []}}"#, "a list of allowed values"),
        (
            r#"{"fields": {"a": {"write": "nobody"}}}"#,
            "a: missing field `type`",
        ),
        (
            r#"{"fields": {"a": {"type": "text", "read": "owner"}}}"#,
            "a: unknown field `read`",
        ),
        (
            r#"{"fields": {"a": "text", "a": "number"}}"#,
            "a is listed twice",
        ),
        (r#"{"fields": {"id": "text"}}"#, "`id` cannot be set"),
        (
            r#"{"fields": {"a": {"type": ["x"], "default": "y"}}}"#,
            r#"its default must be one of "x""#,
        ),
        (
            r#"{"fields": {"a": {"type": "text", "was": "b"}, "b": "text"}}"#,
            "another field's name",
        ),
        (
            r#"{"fields": {"a": "text"}, "unique": [["a", "b"]]}"#,
            "`b` is not among its `fields`",
        ),
        (
            r#"{"fields": {"a": "text"}, "read": "field:b"}"#,
            "`b` is not among its `fields`",
        ),
        (
            r#"{"fields": {"a": "number"}, "read": "field:a"}"#,
            "holds an id or an address",
        ),
        (r#"{"unique": [[]]}"#, "each of 1 to 10 fields"),
    ];
    let whole_files = [
        (
            r#"{"notes": "creator", "notes": "anyone"}"#,
            "notes is listed twice",
        ),
        (
            r#"{"collections": {"notes": {}}}"#,
            "collections: unknown field `notes`",
        ),
        ("[1, 2]", "expected an object"),
        (
            r#"{"my notes": "creator"}"#,
            "`my notes` is no collection's name",
        ),
        ("{\"notes\": \"creator\",\n}", "trailing comma at line 2"),
        ("{“notes”: “creator”}", "key must be a string"),
    ];

    let in_notes = in_notes.map(|(rule, expected)| (format!(r#"{{"notes": {rule}}}"#), expected));
    let whole_files = whole_files.map(|(file, expected)| (file.to_owned(), expected));
    for (text, expected) in in_notes.into_iter().chain(whole_files) {
        let error = Rules::parse(text.as_bytes()).unwrap_err();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn the_rules_that_a_released_site_remembers_are_read_and_stored_the_same() {
    let stored = r#"{"notes":{"read":"members","write":"anyone"}}"#;
    let rules: AccessRules = serde_json::from_str(stored).unwrap();

    assert_eq!(rules.rule_for(&notes()), rule(&json!({"write": "anyone"})));
    assert_eq!(serde_json::to_string(&rules).unwrap(), stored);
}

#[test]
fn rules_are_described_in_plain_words() {
    let status = json!({"type": ["open", "done"], "default": "open", "write": "role:finance"});
    for (written, expected) in [
        (
            json!({"read": ["creator", "role:finance"], "update": "nobody", "delete": "creator", "fields": {"status": status}}),
            "People see their own notes. The finance role sees all notes. Members can add one. \
             Nobody can edit one. Its creator can delete one. Only the finance role can set status.",
        ),
        (
            json!({"read": "owner", "create": "anyone", "update": "owner", "delete": "owner"}),
            "The owner sees all notes. Anyone who can open the app can add one. \
             The owner can edit or delete one.",
        ),
        (
            json!({"write": "anyone"}),
            "Members see all notes. Anyone who can open the app can add one. \
             Members can edit or delete one.",
        ),
        (
            json!({"read": "field:to", "write": "role:post"}),
            "People see the notes that name them in to. The post role can add one. \
             The post role can edit or delete one, if they can see it. \
             Nobody can change to afterwards.",
        ),
    ] {
        assert_eq!(rule(&written).describe(&notes()).join(" "), expected);
    }
}

fn any_rule() -> impl Strategy<Value = Rule> {
    let words = vec![
        "anyone", "users", "members", "creator", "owner", "role:a", "role:b", "field:to",
    ];
    let who = || subsequence(words.clone(), 0..3);
    let field = |kind| {
        (who(), any::<bool>()).prop_map(move |(write, is_protected)| {
            if is_protected {
                json!({"type": kind, "write": write})
            } else {
                json!(kind)
            }
        })
    };

    (who(), who(), who(), who(), field("text?"), field("number?")).prop_map(|(read, create, update, delete, to, amount)| {
        let fields = json!({"to": to, "amount": amount});
        rule(&json!({"read": read, "create": create, "update": update, "delete": delete, "fields": fields}))
    })
}

/// Returns a stranger, and members and perhaps guests with every choice of roles.
fn people(with_guests: bool) -> Vec<Option<Visitor>> {
    let mut people = vec![None];
    for member in [true, !with_guests] {
        for roles in [vec![], vec!["a"], vec!["b"], vec!["a", "b"]] {
            people.push(Some(Visitor {
                id: format!("usr_{}", people.len()).into(),
                email: String::new(),
                name: String::new(),
                member,
                roles: roles.into_iter().map(str::to_owned).collect(),
                is_trusted: true,
                is_owner: false,
                is_verified: false,
            }));
        }
    }
    people
}

fn circumstances(with_guests: bool) -> Circumstances {
    let roles = ["a", "b"].into_iter().filter(|_| with_guests);
    Circumstances {
        has_guest_documents: with_guests,
        has_guests: with_guests,
        guest_roles: roles.map(str::to_owned).collect(),
        redefined_fields: BTreeSet::new(),
    }
}

/// Tries everything as everybody, on documents that they made or not and that name them or not.
/// Returns whether each attempt on a stored document passed, and then each creation.
fn granted(rule: &Rule, with_guests: bool) -> (Vec<bool>, Vec<bool>) {
    let policy = CollectionPolicy {
        rule: rule.clone(),
        ..Policy::new(Arc::default(), Renames::default()).collection(&notes())
    };
    let fields = |value: Value| -> Fields { serde_json::from_str(&value.to_string()).unwrap() };
    let changes = [
        json!({"other": 1}),
        json!({"amount": 1}),
        json!({"to": "usr_new"}),
    ]
    .map(fields);

    let mut stored = Vec::new();
    let mut created = Vec::new();
    for visitor in people(with_guests) {
        let requester = Requester {
            visitor,
            is_bound_by_rules: true,
        };
        let own_id = requester.id().cloned();
        let own_name = fields(json!({"to": own_id}));
        created.extend(
            changes
                .iter()
                .chain([&own_name])
                .map(|given| policy.create(given, &requester).is_ok()),
        );

        for (creator, to) in [
            (&None, &None),
            (&own_id, &None),
            (&None, &own_id),
            (&own_id, &own_id),
        ] {
            let document = Document::new(fields(json!({"to": to})), creator.clone(), 0, None);
            let may = |who| {
                policy
                    .require_access(who, "", &document, &requester)
                    .is_ok()
            };
            let may_write = |given| {
                policy
                    .update(&document, given, UpdateMode::Merge, &requester)
                    .is_ok()
            };

            stored.extend([may(&rule.read), may(&rule.delete)]);
            stored.extend(
                changes
                    .iter()
                    .map(|given| may(&rule.update) && may_write(given)),
            );
        }
    }
    (stored, created)
}

fn admits_someone_new(before: &[bool], after: &[bool]) -> bool {
    before.iter().zip(after).any(|(could, can)| *can && !could)
}

proptest! {
    #![proptest_config(fuzz::config(400))]

    #[test]
    fn a_rollback_admits_nobody_new_to_stored_documents(in_force in any_rule(), older in any_rule(), with_guests: bool) {
        let after = circumstances(with_guests).rule_after_rollback(&in_force, &older);

        let (before, could_create) = granted(&in_force, with_guests);
        let (now, can_create) = granted(&after, with_guests);
        prop_assert!(!admits_someone_new(&before, &now), "{after:?}");
        prop_assert!(!admits_someone_new(&could_create, &can_create), "{after:?}");
    }

    #[test]
    fn a_publication_that_admits_someone_new_has_an_opening(in_force in any_rule(), published in any_rule(), with_guests: bool) {
        let access = |rule: &Rule| SiteAccess { audience: Audience::Public, rule: rule.clone() };
        let openings = |after| access(&in_force).openings(&access(after), &notes(), 1, &circumstances(with_guests));

        let is_wider = admits_someone_new(&granted(&in_force, with_guests).0, &granted(&published, with_guests).0);
        prop_assert!(!is_wider || !openings(&published).is_empty());
        prop_assert!(openings(&in_force).is_empty());
    }

    #[test]
    fn a_remembered_rule_reads_back_the_same(rule in any_rule()) {
        let stored = serde_json::to_string(&rule).unwrap();
        prop_assert_eq!(serde_json::from_str::<Rule>(&stored).unwrap(), rule);
    }
}

#[test]
fn among_the_plain_words_a_publication_has_openings_only_if_it_admits_someone_new() {
    let words = ["creator", "members", "users", "anyone"];
    let rules = words
        .map(|read| words.map(|write| rule(&json!({"read": read, "write": write}))))
        .concat();
    let access = |rule: &Rule| SiteAccess {
        audience: Audience::Public,
        rule: rule.clone(),
    };

    for in_force in &rules {
        for published in &rules {
            let openings =
                access(in_force).openings(&access(published), &notes(), 1, &circumstances(true));
            let is_wider =
                admits_someone_new(&granted(in_force, true).0, &granted(published, true).0);
            assert_eq!(
                !openings.is_empty(),
                is_wider,
                "{in_force:?} to {published:?}"
            );
        }
    }
}

#[test]
fn narrowing_from_members_to_roles_and_creators_needs_no_confirmation_without_guests() {
    let before = rule(&json!("members"));
    let after = rule(&json!(["creator", "role:a", "field:to", "owner"]));

    assert!(circumstances(false).widenings(&before, &after).is_empty());
    assert_eq!(
        circumstances(false).rule_after_rollback(&before, &after),
        after
    );
    assert!(!circumstances(true).widenings(&before, &after).is_empty());
}
