//! The tool that loads an attached table into a collection of the preview's data.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Action;
use super::common::{
    Allowance, CallInfo, TagAttributes, TagForm, TagSyntax, Tool, ToolResult, ToolSetup,
};
use crate::agent::conversation::Conversation;
use crate::agent::{RunError, attached};
use crate::apps::{self, DataError, OpenCollection};
use crate::pipeline::PipelineError;
use crate::protocol::data::{
    ChangeKind, Collection, ColumnChoice, DataSet, ImportOptions, RULES_FILE,
};
use crate::protocol::ids::ChangeId;
use crate::protocol::sites::AppKind;
use crate::protocol::text::{to_json, to_sentence};
use crate::store::{Actor, ImportPurpose};
use crate::{redact, sheets};

/// A call to load all rows of an attached file, or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LoadRows {
    #[schemars(description = "The attached file's name")]
    pub file: String,
    pub collection: String,
    #[schemars(description = "The workbook's sheet, if not the first that is described")]
    pub sheet: Option<String>,
    #[schemars(description = "point or comma, if the file leaves open what 1.234 means")]
    pub decimal: Option<String>,
    #[schemars(description = "dmy or mdy, if the file leaves open what 01/02/2027 means")]
    pub dates: Option<String>,
    #[schemars(description = "The columns whose headers are not their fields' names")]
    pub columns: Option<Vec<ColumnField>>,
}

/// The field that a column fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ColumnField {
    pub header: String,
    #[schemars(description = "Empty to leave the column out")]
    pub field: String,
}

impl Tool for LoadRows {
    const NAME: &'static str = "load_rows";
    const EVENT_NAME: &'static str = "load";
    const TAG: TagForm = TagForm {
        name: "load",
        syntax: TagSyntax::Attributes(from_tag),
        example: Some(
            r#"<load file="stock.csv" collection="items" columns="Qty=count|Notes="/>, with sheet, decimal or dates if needed,"#,
        ),
    };
    const ALLOWANCE: Allowance = Allowance::Tools;
    const LOGS_START: bool = true;
    const LOGS_OUTPUT: bool = true;

    type Arguments = Self;

    fn description(setup: &ToolSetup<'_>) -> Option<&'static str> {
        setup.has_attached_files.then_some(
            "Add all rows of an attached CSV, xlsx or JSON file to a collection of the preview. \
             First declare the collection and its fields in data.json. Headers match fields in any \
             case and spacing. Never copy the rows into code.",
        )
    }

    fn from_arguments(arguments: Self) -> Action {
        Action::Load(arguments)
    }

    fn summary(&self) -> String {
        format!("Loading {} into {}", self.file, self.collection)
    }

    async fn run(
        &self,
        conversation: &mut Conversation<'_>,
        _: CallInfo<'_>,
    ) -> Result<ToolResult, RunError> {
        match self.load(conversation).await {
            Ok(text) => Ok(ToolResult::answered(text)),
            Err(LoadError::Run(error)) => Err(error),
            Err(LoadError::Refused(reason)) => {
                let text = format!("Nothing was loaded. {reason}");
                Ok(ToolResult::unanswered(redact::mask_keys(&text)))
            }
        }
    }
}

/// Why nothing was loaded.
enum LoadError {
    /// The model is told this, and can try again.
    Refused(String),
    Run(RunError),
}

impl<E: Into<RunError>> From<E> for LoadError {
    fn from(error: E) -> Self {
        Self::Run(error.into())
    }
}

fn refused(reason: impl Display) -> LoadError {
    LoadError::Refused(to_sentence(&reason.to_string()))
}

fn data_error(error: DataError) -> LoadError {
    match error {
        DataError::Refused(_) | DataError::Busy => refused(error),
        error => PipelineError::from(error).into(),
    }
}

impl LoadRows {
    async fn load(&self, conversation: &Conversation<'_>) -> Result<String, LoadError> {
        let Some(file) = attached::find(conversation, &self.file) else {
            let names: Vec<_> = attached::all(conversation).map(|file| &file.name).collect();
            let names = to_json(&names);
            return Err(refused(format!(
                "no such file is attached. These are: {names}"
            )));
        };
        let collection = self.open_collection(conversation).await?;

        let bytes = attached::bytes_of(conversation, file)
            .await?
            .map_err(refused)?;
        let schema = collection.schema().clone();
        let table = sheets::read_in_background(bytes, self.options()?, schema).await;
        let table = table.map_err(refused)?;
        attached::screen(&table).map_err(refused)?;

        let report = table.report();
        let change = match unreported_import(conversation, &collection, report.rows).await? {
            Some(change) => Some(change),
            None => {
                let imported = collection.import(table.rows, ImportPurpose::Import).await;
                imported.map_err(data_error)?
            }
        };
        let Some(change) = change else {
            return Err(refused("the file has no rows"));
        };

        let mut text = format!(
            "Loaded {} rows into the preview's {}, as the change {change}. The user can undo it in \
             the Data tab.",
            report.rows, self.collection
        );
        if !report.notes.is_empty() {
            text = format!("{text}\n{}", attached::quote(&report.notes.join("\n")));
        }
        Ok(text)
    }

    /// Opens the preview's collection, under the draft's rules.
    async fn open_collection(
        &self,
        conversation: &Conversation<'_>,
    ) -> Result<OpenCollection, LoadError> {
        let Conversation { context, draft, .. } = conversation;
        let name = Collection::try_from(self.collection.clone()).map_err(refused)?;
        let rules = context.files.rules(&draft.tree).await?;
        let rules =
            rules.map_err(|error| refused(format!("{RULES_FILE} is not valid: {error}")))?;
        if !rules.access.0.contains_key(&name) {
            return Err(refused(format!(
                "{RULES_FILE} does not name the collection {name}. Declare it and its fields first"
            )));
        }

        let set = DataSet {
            project: draft.project.id.clone(),
            app: AppKind::Preview,
        };
        let actor = Actor {
            user: context.run.user.clone(),
            token: context.run.made_with.clone(),
        };
        let permissions = apps::owner_permissions(context.data_storage(), &set, rules, Some(actor));
        Ok(permissions.await.map_err(data_error)?.open(name))
    }

    fn options(&self) -> Result<ImportOptions, LoadError> {
        let columns = self.columns.iter().flatten().map(|column| {
            let choice = (!column.field.is_empty()).then(|| ColumnChoice {
                field: Some(column.field.clone()),
                kind: None,
            });
            (column.header.clone(), choice)
        });

        Ok(ImportOptions {
            sheet: self.sheet.clone().filter(|sheet| !sheet.is_empty()),
            decimal: parse_option(self.decimal.as_deref())?,
            dates: parse_option(self.dates.as_deref())?,
            columns: columns.collect(),
        })
    }
}

/// Returns an import of as many rows that was made during this run, and that no outcome names.
///
/// The import and the call's outcome are two commits. A run that died between them repeats the call.
async fn unreported_import(
    conversation: &Conversation<'_>,
    collection: &OpenCollection,
    rows: usize,
) -> Result<Option<ChangeId>, LoadError> {
    let context = conversation.context;
    let exchanges = conversation.exchanges();
    let is_reported = |id: &ChangeId| {
        let mut outcomes = exchanges.iter().flat_map(|exchange| &exchange.outcomes);
        outcomes.any(|outcome| outcome.text.contains(id.as_str()))
    };

    let changes = context
        .store
        .undoable_changes(&collection.permissions.set)
        .await?;
    let found = changes.into_iter().find(|change| {
        change.kind == ChangeKind::Import
            && change.collection == *collection.name()
            && change.documents == rows as i64
            && change.at >= context.run.created_at
            && !is_reported(&change.id)
    });
    Ok(found.map(|change| change.id))
}

/// Reads an option's word. Some models send an empty one for an option that they do not use.
fn parse_option<T: DeserializeOwned>(word: Option<&str>) -> Result<Option<T>, LoadError> {
    let word = word.filter(|word| !word.is_empty());
    serde_json::from_value(word.into()).map_err(refused)
}

fn from_tag(attributes: &TagAttributes<'_>) -> Option<Action> {
    let text = |name| attributes.get(name).map(str::to_owned);
    let column = |pair: &str| {
        let (header, field) = pair.rsplit_once('=')?;
        Some(ColumnField {
            header: header.trim().to_owned(),
            field: field.trim().to_owned(),
        })
    };
    let columns = attributes.get("columns");

    Some(Action::Load(LoadRows {
        file: text("file")?,
        collection: text("collection")?,
        sheet: text("sheet"),
        decimal: text("decimal"),
        dates: text("dates"),
        columns: columns.map(|pairs| pairs.split('|').filter_map(column).collect()),
    }))
}
