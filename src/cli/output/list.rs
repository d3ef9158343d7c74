//! Fetches a paginated list, and prints it as a table or as JSON.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{json, note, table};
use crate::cli::args::{ListArgs, OwnedListArgs};
use crate::client::{Client, Listed};
use crate::protocol::api::Page;

/// An item that can be printed as one row of a table with `N` columns.
pub trait Row<const N: usize>: Serialize + DeserializeOwned {
    /// The plural that messages call these items, such as "runs".
    const PLURAL: &str;
    const HEADER: [&str; N];

    /// Returns the API's cursor for the items that follow this one.
    fn cursor(&self) -> String;

    /// Returns the text of each column.
    fn cells(&self) -> [String; N];
}

/// Prints the items of a list route. An empty list is a table with no rows.
pub async fn print_list<T: Row<N>, const N: usize>(
    client: &Client,
    route: &[&str],
    args: ListArgs,
) -> Result<()> {
    let listed = client.list::<T>(route, &[], args.limit).await?;
    print_items(listed, args, None)
}

/// Prints the items of a list route that match `query`, or `empty_message` if there are none.
pub async fn print_matching<T: Row<N>, const N: usize>(
    client: &Client,
    route: &[&str],
    query: &[(&str, &str)],
    args: ListArgs,
    empty_message: &str,
) -> Result<()> {
    let listed = client.list::<T>(route, query, args.limit).await?;
    print_items(listed, args, Some(empty_message))
}

/// Prints the items of the top-level route that is named after them. An empty list is reported in
/// a sentence.
pub async fn print_top_level<T: Row<N>, const N: usize>(
    client: &Client,
    args: ListArgs,
) -> Result<()> {
    let listed = client.list::<T>(&[T::PLURAL], &[], args.limit).await?;
    let empty_message = format!("There are no {} yet.", T::PLURAL);
    print_items(listed, args, Some(&empty_message))
}

/// Prints the user's own projects or runs, or those that are shared with the user.
pub async fn print_owned<T: Row<N>, const N: usize>(
    client: &Client,
    args: OwnedListArgs,
) -> Result<()> {
    let plural = T::PLURAL;
    let mut query = Vec::new();
    let empty_message = if args.shared {
        query.push(("shared", "true"));
        format!("There are no shared {plural} yet.")
    } else {
        format!("There are no {plural} yet. `appkiln build PROMPT` makes the first.")
    };

    let listed = client.list::<T>(&[plural], &query, args.list.limit).await?;
    print_items(listed, args.list, Some(&empty_message))
}

fn print_items<T: Row<N>, const N: usize>(
    Listed { items, has_more }: Listed<T>,
    args: ListArgs,
    empty_message: Option<&str>,
) -> Result<()> {
    if args.format.json {
        let next = match items.last() {
            Some(last) if has_more => Some(last.cursor()),
            _ => None,
        };
        json(&Page { items, next })?;
    } else if let Some(message) = empty_message
        && items.is_empty()
        && !has_more
    {
        note(message);
    } else {
        table(T::HEADER, items.iter().map(T::cells))?;
    }

    if has_more {
        note(&format!(
            "There are more {}: raise --limit to see them.",
            T::PLURAL
        ));
    }
    Ok(())
}
