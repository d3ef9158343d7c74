//! Whom projects and apps are shared with: groups, collaborators, an app's people and its guests.

pub mod app_people;
mod collaborators;
pub mod directory;
pub mod groups;
pub mod guest_links;
pub mod guests;
#[cfg(test)]
mod tests;

/// Returns the SQL that selects the ids of a member's groups. The arguments are SQL too, and give
/// the member's id and the time.
pub fn groups_of(user: &str, now: &str) -> String {
    format!(
        "SELECT group_id FROM group_members
         WHERE group_members.user_id = {user}
           AND (group_members.expires_at IS NULL OR group_members.expires_at > {now})"
    )
}

/// Returns the SQL that selects `columns` of the rows of `collaborators` that apply to a member. It
/// ends in a condition, to which more can be added.
pub fn collaborations_of(columns: &str, user: &str, now: &str) -> String {
    let groups = groups_of(user, now);
    format!("SELECT {columns} FROM collaborators WHERE (grantee = {user} OR grantee IN ({groups}))")
}

/// Returns the SQL that counts the members of a group, whose id `group` gives.
fn size_of_group(group: &str, now: &str) -> String {
    format!(
        "SELECT COUNT(*) FROM group_members
         WHERE group_id = {group} AND (expires_at IS NULL OR expires_at > {now})"
    )
}
