//! The tools that a model can call, one file for each, and the registry that lists them.
//!
//! To add a tool, write a file that implements [`common::Tool`], declare its module, and add a line
//! to the registry below. Native calls, tags, limits, events and storage all follow from those.

mod common;
pub mod delete_file;
pub mod edit_file;
pub mod fetch_url;
pub mod install_packages;
pub mod load_rows;
pub mod make_asset;
pub mod read_file;
pub mod run_command;
pub mod screenshot;
pub mod search_files;
pub mod web_search;
pub mod write_file;

pub use self::common::{
    Allowance, TagAttributes, TagSyntax, Tool, ToolSetup, arguments_from_text, decode_call,
    execute, find_tag, name_for, names, native_tools, quote_from, running_event, tag_instructions,
};

// Models are offered the tools in this order. Variant names are stored in turns: never change one.
common::registry! {
    Read(read_file::ReadFile),
    Write(write_file::WriteFile),
    Edit(edit_file::EditFile),
    Delete(delete_file::DeleteFile),
    Search(search_files::SearchFiles),
    Command(run_command::RunCommand),
    Install(install_packages::InstallPackages),
    Asset(make_asset::MakeAsset),
    Screenshot(screenshot::Screenshot),
    WebSearch(web_search::WebSearch),
    Fetch(fetch_url::FetchUrl),
    Load(load_rows::LoadRows),
}
