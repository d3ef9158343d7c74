//! Reads who someone is from the provider's claims, and refuses an address that is not proved.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::SsoError;
use crate::config::Oidc;
use crate::limits;
use crate::protocol::people::GroupName;
use crate::protocol::team::Email;
use crate::protocol::text::single_line;

pub const GOOGLE_ISSUER: &str = "https://accounts.google.com";

/// The claims of an ID token, of the userinfo endpoint, or of both.
#[derive(Default)]
pub struct Claims(Map<String, Value>);

impl Claims {
    /// Adds the claims that are still missing. Whether an address is verified is taken only from a
    /// source that gives the same address.
    pub fn add(&mut self, source: Value) {
        let Value::Object(source) = source else {
            return;
        };
        let is_same_address = self
            .0
            .get("email")
            .is_none_or(|own| source.get("email") == Some(own));
        if !self.0.contains_key("email") {
            self.0.remove("email_verified");
        }

        for (name, value) in source {
            if !value.is_null() && (name != "email_verified" || is_same_address) {
                self.0.entry(name).or_insert(value);
            }
        }
    }

    /// Returns whether the userinfo endpoint could add nothing that matters.
    pub fn are_complete(&self, settings: &Oidc) -> bool {
        self.0.contains_key("email")
            && self.says_verified().is_some()
            && self.get(&settings.groups_claim).is_some()
    }

    /// Returns the person's address, if it is verified and in a domain that is allowed.
    pub fn address(&self, settings: &Oidc) -> Result<Email, SsoError> {
        let email = self.0.get("email").and_then(Value::as_str);
        let Some(Ok(email)) = email.map(str::parse::<Email>) else {
            return Err(SsoError::NoAddress);
        };

        // Anyone can make a private Google account with an address that they once could read. Only
        // an account that the company manages has `hd`.
        let is_private_account = settings.issuer == GOOGLE_ISSUER
            && !self.0.contains_key("hd")
            && email.domain() != "gmail.com";
        if is_private_account || !self.says_verified().unwrap_or(settings.trust_addresses) {
            return Err(SsoError::Unverified(email.to_string()));
        }

        if !settings.allows(&email) {
            return Err(SsoError::Domain(email.to_string()));
        }
        Ok(email)
    }

    pub fn name(&self) -> Option<String> {
        let name = single_line(self.0.get("name")?.as_str()?, limits::NAME_CHARS);
        (!name.is_empty()).then_some(name)
    }

    /// Returns the person's groups. Some providers give a single group without a list.
    pub fn groups(&self, settings: &Oidc) -> BTreeSet<GroupName> {
        let names = match self.get(&settings.groups_claim) {
            Some(Value::Array(names)) => names.as_slice(),
            Some(name) => std::slice::from_ref(name),
            None => &[],
        };
        names
            .iter()
            .filter_map(|name| name.as_str()?.parse().ok())
            .collect()
    }

    /// Returns whether Entra ID has left the groups out, because there are too many.
    pub fn has_too_many_groups(&self, settings: &Oidc) -> bool {
        let elsewhere = self.0.get("_claim_names");
        elsewhere.is_some_and(|names| names.get(&settings.groups_claim).is_some())
    }

    /// Returns what the provider says of the address, if anything. Entra ID has a claim of its own.
    fn says_verified(&self) -> Option<bool> {
        let claim = self.0.get("email_verified").or(self.0.get("xms_edov"))?;
        Some(*claim == true || *claim == "true" || *claim == "1")
    }

    /// Returns a claim by its name or, failing that, by a path such as `realm_access.roles`.
    fn get(&self, name: &str) -> Option<&Value> {
        if let Some(claim) = self.0.get(name) {
            return Some(claim);
        }

        let mut path = name.split('.');
        let outermost = self.0.get(path.next()?)?;
        path.try_fold(outermost, |claim, name| claim.get(name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(issuer: &str) -> Oidc {
        Oidc {
            issuer: issuer.into(),
            allowed_domains: vec!["Example.com".into()],
            ..Oidc::default()
        }
    }

    fn claims(sources: &[Value]) -> Claims {
        let mut claims = Claims::default();
        for source in sources {
            claims.add(source.clone());
        }
        claims
    }

    fn verdict(settings: &Oidc, sources: &[Value]) -> String {
        match claims(sources).address(settings) {
            Ok(email) => email.to_string(),
            Err(error) => error.cause().to_owned(),
        }
    }

    #[test]
    fn only_a_verified_address_in_an_allowed_domain_passes() {
        let settings = settings("https://id.example.com");
        for (given, expected) in [
            (
                json!({"email": "A@Example.com", "email_verified": true}),
                "a@example.com",
            ),
            (
                json!({"email": "a@example.com", "email_verified": "true"}),
                "a@example.com",
            ),
            (
                json!({"email": "a@example.com", "xms_edov": true}),
                "a@example.com",
            ),
            (
                json!({"email": "a@example.com", "xms_edov": false}),
                "unverified",
            ),
            (
                json!({"email": "a@example.com", "email_verified": "false"}),
                "unverified",
            ),
            (json!({"email": "a@example.com"}), "unverified"),
            (
                json!({"preferred_username": "a@example.com", "email_verified": true}),
                "unverified",
            ),
            (
                json!({"email": "a@sub.example.com", "email_verified": true}),
                "domain",
            ),
            (
                json!({"email": "a@notexample.com", "email_verified": true}),
                "domain",
            ),
            (
                json!({"email": "a@example.com@other.test", "email_verified": true}),
                "unverified",
            ),
        ] {
            assert_eq!(
                verdict(&settings, std::slice::from_ref(&given)),
                expected,
                "{given}"
            );
        }
    }

    #[test]
    fn trusting_addresses_does_not_overrule_a_provider_that_says_no() {
        let settings = Oidc {
            trust_addresses: true,
            ..settings("https://id.example.com")
        };
        let silent = json!({"email": "a@example.com"});
        let denying = json!({"email": "a@example.com", "email_verified": false});

        assert_eq!(verdict(&settings, &[silent]), "a@example.com");
        assert_eq!(verdict(&settings, &[denying]), "unverified");
    }

    #[test]
    fn one_address_is_not_verified_by_what_is_said_of_another() {
        let settings = settings("https://id.example.com");
        let token = json!({"email": "a@example.com"});
        let userinfo = |email| json!({"email": email, "email_verified": true});

        let same = [token.clone(), userinfo("a@example.com")];
        assert_eq!(verdict(&settings, &same), "a@example.com");
        let other = [token.clone(), userinfo("b@example.com")];
        assert_eq!(verdict(&settings, &other), "unverified");
        assert_eq!(
            verdict(&settings, &[json!({"email_verified": true}), token]),
            "unverified"
        );
    }

    #[test]
    fn a_private_google_account_cannot_use_a_company_address() {
        let settings = settings(GOOGLE_ISSUER);
        let private = json!({"email": "a@example.com", "email_verified": true});
        let managed =
            json!({"email": "a@example.com", "email_verified": true, "hd": "example.com"});

        assert_eq!(verdict(&settings, &[private]), "unverified");
        assert_eq!(verdict(&settings, &[managed]), "a@example.com");
    }

    #[test]
    fn groups_are_read_in_each_shape_that_providers_give() {
        for (claim, given, expected) in [
            ("groups", json!({"groups": ["b", "a", "a", "", 7]}), "a b"),
            ("groups", json!({"groups": "/sales/eu"}), "/sales/eu"),
            ("groups", json!({}), ""),
            (
                "realm_access.roles",
                json!({"realm_access": {"roles": ["hr"]}}),
                "hr",
            ),
            (
                "https://example.com/groups",
                json!({"https://example.com/groups": ["hr"]}),
                "hr",
            ),
        ] {
            let settings = Oidc {
                groups_claim: claim.into(),
                ..Oidc::default()
            };
            let groups = claims(&[given]).groups(&settings);
            let names: Vec<_> = groups.iter().map(GroupName::as_str).collect();
            assert_eq!(names.join(" "), expected, "{claim}");
        }
    }
}
