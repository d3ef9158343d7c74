//! `appkiln projects people`: chooses an app's people, gives them roles, and invites guests.

use std::io;

use anyhow::Result;
use clap::Args;

use super::groups::warn_if_empty;
use crate::cli::args::Format;
use crate::cli::output::{self, describe};
use crate::client::Client;
use crate::protocol::api::Page;
use crate::protocol::people::{Grantee, Person, PersonChange, PersonKind, PersonStatus};
use crate::protocol::sites::Audiences;
use crate::protocol::team::Email;
use crate::protocol::text::{single_line, wire_name};

#[derive(Args)]
pub struct PeopleArgs {
    id: String,
    /// Add an email address or group:NAME, or replace its roles. An address that is no member's is
    /// invited as a guest
    #[arg(long, value_name = "WHO", conflicts_with_all = ["remove", "link"])]
    add: Option<Grantee>,
    /// With --add: a role to give. Repeat it for more [default: none]
    #[arg(long, value_name = "NAME", requires = "add", conflicts_with_all = ["remove", "link"])]
    role: Vec<String>,
    /// Take an email address or group:NAME off the list. A guest's account is deleted
    #[arg(long, value_name = "WHO", conflicts_with_all = ["link", "json"])]
    remove: Option<Grantee>,
    /// Print a new link at which a guest sets their password
    #[arg(long, value_name = "EMAIL")]
    link: Option<Email>,
    #[command(flatten)]
    format: Format,
}

/// Makes the change that was asked for, or else lists all of the app's people.
pub async fn run(client: &Client, args: PeopleArgs) -> Result<()> {
    let id = args.id.as_str();

    if let Some(who) = args.add {
        let route = ["projects", id, "people", &who.to_string()];
        let change = PersonChange { roles: args.role };
        let person: Person = client.put(&route, &change).await?;

        output::note(&describe_roles(&person));
        warn_if_empty(&person.who, person.members);
        print_link(&person, args.format)?;
        warn_if_shut_out(client, id, &person).await
    } else if let Some(email) = args.link {
        let route = ["projects", id, "people", email.as_str(), "link"];
        let person: Person = client.post(&route, &()).await?;

        print_link(&person, args.format)?;
        warn_if_shut_out(client, id, &person).await
    } else if let Some(who) = args.remove {
        let route = ["projects", id, "people", &who.to_string()];
        client.delete(&route).await?;

        output::note(&format!("{who} is no longer one of the app's people."));
        Ok(())
    } else {
        list(client, id, args.format).await
    }
}

async fn list(client: &Client, id: &str, format: Format) -> Result<()> {
    let items: Vec<Person> = client.list_all(&["projects", id, "people"], &[]).await?;

    if format.json {
        output::json(&Page { items, next: None })?;
    } else if items.is_empty() {
        output::note("The app has no people yet. `--add WHO` adds a member, a group or a guest.");
    } else {
        let header = ["WHO", "KIND", "STATUS", "ROLES", "NAME"];
        output::table(header, items.iter().map(cells))?;
    }
    Ok(())
}

fn cells(person: &Person) -> [String; 5] {
    let kind = match person.members {
        Some(count) => format!("group of {count}"),
        None => wire_name(person.kind),
    };
    let roles = if person.roles.is_empty() {
        "-".to_owned()
    } else {
        person.roles.join(",")
    };

    [
        person.who.clone(),
        kind,
        wire_name(person.status),
        roles,
        single_line(person.name.as_deref().unwrap_or_default(), 40),
    ]
}

fn describe_roles(person: &Person) -> String {
    let roles = match person.roles.as_slice() {
        [] => "no role".to_owned(),
        [role] => format!("the role {role}"),
        roles => format!("the roles {}", roles.join(", ")),
    };
    format!("{} is one of the app's people, with {roles}.", person.who)
}

/// Prints a guest's new link, if there is one, or the whole person as JSON.
fn print_link(person: &Person, format: Format) -> io::Result<()> {
    if person.url.is_some() {
        output::note(&describe::link_delivery(&person.who, person.mailed));
    } else if person.status == PersonStatus::Invited && person.kind == PersonKind::Guest {
        output::note("Their invitation is still open. `--link EMAIL` makes a new one.");
    }

    match &person.url {
        _ if format.json => output::json(person),
        Some(url) => output::line(url),
        None => Ok(()),
    }
}

/// Warns that a guest cannot open the site, because of its audience.
async fn warn_if_shut_out(client: &Client, id: &str, person: &Person) -> Result<()> {
    if person.kind != PersonKind::Guest {
        return Ok(());
    }

    let audiences: Audiences = client.get(&["projects", id, "audience"]).await?;
    if !audiences.site.admits_guests() {
        output::note(&format!(
            "Guests cannot open the site while its audience is `{}`. \
             `appkiln projects access {id} --site chosen` lets them in.",
            wire_name(audiences.site)
        ));
    }
    Ok(())
}
