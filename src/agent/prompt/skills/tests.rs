//! Holds the recipes that the model is taught against the evaluator of rules.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{DATA, SHORT_DATA};
use crate::protocol::data::{
    Collection, CollectionPolicy, Document, DocumentError, Fields, Policy, Renames, Requester,
    Rules, UpdateMode,
};
use crate::protocol::sites::Visitor;

const STRANGER: Requester = Requester {
    visitor: None,
    is_bound_by_rules: true,
};

/// One collection of the data.json in a skill.
struct Recipe(CollectionPolicy);

impl Recipe {
    fn from(skill: &str, name: &str) -> Self {
        let (_, rest) = skill.split_once("```json\n").unwrap();
        let (json, _) = rest.split_once("```").unwrap();
        let rules = Rules::parse(json.as_bytes()).unwrap();

        let name = Collection::try_from(name.to_owned()).unwrap();
        assert!(rules.access.0.contains_key(&name));
        Self(Policy::new(Arc::new(rules), Renames::default()).collection(&name))
    }

    fn create(&self, who: &Requester, given: Value) -> Result<Document, DocumentError> {
        let fields = self.0.create(&fields(given), who)?;
        Ok(Document::new(fields, who.id().cloned(), 0, None))
    }

    fn may_read(&self, who: &Requester, document: &Document) -> bool {
        self.0.admits(&self.0.rule.read, who, document)
    }

    fn may_update(&self, who: &Requester, document: &Document, given: Value) -> bool {
        let Self(policy) = self;
        let access = policy.require_access(&policy.rule.update, "change", document, who);
        let update = policy.update(document, &fields(given), UpdateMode::Merge, who);
        access.is_ok() && update.is_ok()
    }

    fn may_delete(&self, who: &Requester, document: &Document) -> bool {
        let Self(policy) = self;
        let access = policy.require_access(&policy.rule.delete, "delete", document, who);
        access.is_ok()
    }
}

fn fields(value: Value) -> Fields {
    serde_json::from_str(&value.to_string()).unwrap()
}

/// Returns a member. The one who is called `owner` owns the project.
fn member(name: &str, roles: &[&str]) -> Requester {
    let visitor = Visitor {
        id: name.to_owned().into(),
        email: format!("{name}@example.com"),
        name: name.to_owned(),
        member: true,
        roles: roles.iter().map(ToString::to_string).collect(),
        is_trusted: true,
        is_owner: name == "owner",
        is_verified: true,
    };
    Requester {
        visitor: Some(visitor),
        ..STRANGER
    }
}

#[test]
fn a_claim_is_private_and_only_finance_approves_it() {
    let ada = member("ada", &[]);
    let finance = member("fin", &["finance"]);
    let approved = json!({"amount": 42.5, "status": "approved"});

    for skill in [DATA.text, SHORT_DATA] {
        let claims = Recipe::from(skill, "claims");
        let claim = claims.create(&ada, json!({"amount": 42.5})).unwrap();
        assert!(claims.create(&ada, approved.clone()).is_err());

        assert!(claims.may_read(&ada, &claim) && claims.may_read(&finance, &claim));
        assert!(!claims.may_read(&member("bob", &[]), &claim));

        assert!(claims.may_update(&finance, &claim, approved.clone()));
        assert!(!claims.may_update(&ada, &claim, approved.clone()));
        for who in [&ada, &finance] {
            assert!(!claims.may_update(who, &claim, json!({"amount": 4250})));
            assert!(!claims.may_delete(who, &claim));
        }
    }
}

#[test]
fn a_booking_is_unique_and_only_its_maker_or_the_office_cancels_it() {
    let bookings = Recipe::from(DATA.text, "bookings");
    let ada = member("ada", &[]);
    let bob = member("bob", &[]);
    let slot = json!({"room": "Booth", "startsAt": "2027-01-31T09:00Z"});
    let booking = bookings.create(&ada, slot).unwrap();

    assert_eq!(bookings.0.schema.unique, [["room", "startsAt"]]);
    assert!(bookings.may_read(&bob, &booking));
    assert!(!bookings.may_update(&bob, &booking, json!({"room": "Attic"})));
    assert!(!bookings.may_delete(&bob, &booking));
    assert!(bookings.may_delete(&ada, &booking));
    assert!(bookings.may_delete(&member("eve", &["office"]), &booking));
}

#[test]
fn a_message_is_read_only_by_its_sender_and_its_recipient() {
    let messages = Recipe::from(DATA.text, "messages");
    let ada = member("ada", &[]);
    let bob = member("bob", &[]);
    let to_bob = json!({"to": "bob@example.com", "body": "Hello"});
    let message = messages.create(&ada, to_bob.clone()).unwrap();

    assert!(messages.create(&STRANGER, to_bob).is_err());
    assert!(messages.may_read(&ada, &message) && messages.may_read(&bob, &message));
    for who in [member("eve", &[]), member("owner", &[]), STRANGER] {
        assert!(!messages.may_read(&who, &message));
    }
    assert!(!messages.may_update(&bob, &message, json!({"body": "Forged"})));
}

#[test]
fn anyone_answers_a_public_form_and_only_the_owner_reads_it() {
    let answers = Recipe::from(DATA.text, "answers");
    let given = json!({"email": "zoe@example.com"});
    let answer = answers.create(&STRANGER, given).unwrap();

    assert!(answers.may_read(&member("owner", &[]), &answer));
    for who in [member("ada", &[]), STRANGER] {
        assert!(!answers.may_read(&who, &answer));
        assert!(!answers.may_update(&who, &answer, json!({"comment": "Forged"})));
        assert!(!answers.may_delete(&who, &answer));
    }
}
