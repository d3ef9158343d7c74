//! Who may open an app, and as whom. Every request to an app and every sign-in to one asks this.

use crate::config::Config;
use crate::protocol::sites::{AppKind, Audience, ViewAs, Visitor};
use crate::protocol::team::Access;
use crate::store::{AppRow, Guest, PassHolder, Store, StoreError, User};

/// How an app lets someone in.
pub enum Entry {
    SignedIn(Visitor),
    /// As a stranger, which is all that the holder of a share link is to an app.
    Anonymous,
    Refused,
}

/// Returns the audience that holds for an app now. The server's policy can narrow its owner's.
pub fn audience(config: &Config, app: &AppRow) -> Audience {
    // A "View as" address is private even if the preview is public. `admit` narrows it to editors.
    if app.view_as.is_some() {
        return Audience::Project;
    }

    config.effective_audience(app.set.app, app.audience)
}

/// Returns whether an app lets any guest in.
pub fn takes_guests(config: &Config, app: &AppRow) -> bool {
    config.allows_guests() && audience(config, app).admits_guests()
}

/// Returns whether strangers may register as guests at an app.
pub fn takes_registrations(config: &Config, app: &AppRow) -> bool {
    app.sign_up && config.allows_guests() && audience(config, app) == Audience::Public
}

/// Decides how an app lets in someone who has shown who they are. Nothing is cached, so a lost
/// right counts from the next request.
pub async fn admit(
    store: &Store,
    config: &Config,
    app: &AppRow,
    holder: &PassHolder,
) -> Result<Entry, StoreError> {
    if let Some(view_as) = &app.view_as {
        return admit_editor_as(store, app, holder, view_as).await;
    }

    let audience = audience(config, app);
    match holder {
        PassHolder::Member(user) => admit_member(store, app, audience, user).await,
        PassHolder::Guest(guest)
            if guest.project == app.set.project
                && takes_guests(config, app)
                && !config.is_colleague(&guest.email) =>
        {
            admit_guest(store, audience, guest).await
        }
        PassHolder::ShareLink(project)
            if *project == app.set.project && audience == Audience::Project =>
        {
            Ok(Entry::Anonymous)
        }
        PassHolder::Guest(_) | PassHolder::ShareLink(_) => Ok(Entry::Refused),
    }
}

/// Lets an editor in as a made-up person. That gives them nothing new, since they can change the
/// preview's rules anyway.
async fn admit_editor_as(
    store: &Store,
    app: &AppRow,
    holder: &PassHolder,
    view_as: &ViewAs,
) -> Result<Entry, StoreError> {
    let PassHolder::Member(user) = holder else {
        return Ok(Entry::Refused);
    };

    let access = store.member_access(&user.id, &app.set.project, &app.owner, app.visibility);
    if access.await? < Some(Access::Edit) {
        return Ok(Entry::Refused);
    }

    Ok(view_as.visitor().map_or(Entry::Anonymous, Entry::SignedIn))
}

async fn admit_member(
    store: &Store,
    app: &AppRow,
    audience: Audience,
    user: &User,
) -> Result<Entry, StoreError> {
    let project = &app.set.project;
    let roles = store.roles_in_app(project, &user.id, &user.email).await?;

    let may_enter = match audience {
        Audience::Members | Audience::Public => true,
        Audience::Chosen if roles.is_some() => true,
        // Helping to build an app gives no right to the real data on its site.
        Audience::Chosen if app.set.app == AppKind::Site => user.id == app.owner,
        Audience::Chosen | Audience::Project => {
            let access = store.member_access(&user.id, project, &app.owner, app.visibility);
            access.await?.is_some()
        }
    };
    if !may_enter {
        return Ok(Entry::Refused);
    }

    Ok(Entry::SignedIn(Visitor {
        id: user.id.clone(),
        email: user.email.clone(),
        name: user.name.clone().unwrap_or_else(|| user.email.clone()),
        member: true,
        roles: roles.unwrap_or_default(),
        is_trusted: true,
        is_owner: user.id == app.owner,
        is_verified: true,
    }))
}

async fn admit_guest(
    store: &Store,
    audience: Audience,
    guest: &Guest,
) -> Result<Entry, StoreError> {
    // Anyone can register with any address, so what the owner gave to it waits for its proof.
    let mut roles = None;
    if guest.verified {
        roles = store
            .roles_in_app(&guest.project, &guest.id, &guest.email)
            .await?;
    }
    if roles.is_none() && audience != Audience::Public {
        return Ok(Entry::Refused);
    }

    Ok(Entry::SignedIn(Visitor {
        id: guest.id.clone(),
        email: guest.email.clone(),
        name: guest.name.clone().unwrap_or_else(|| guest.email.clone()),
        member: false,
        is_trusted: roles.is_some(),
        is_owner: false,
        is_verified: guest.verified,
        roles: roles.unwrap_or_default(),
    }))
}
