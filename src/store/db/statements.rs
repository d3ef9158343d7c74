//! Lets the queries of a commit, which are written once, run through sqlx or on the caller's thread through rusqlite.
//!
//! It builds sqlx's rows as a driver would, from parts of `sqlx-core` that any release may change. So that crate is pinned.

use std::fmt::Debug;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use rusqlite::types::ValueRef;
use sqlx::any::{
    AnyArguments, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo, AnyTypeInfoKind, AnyValue,
};
use sqlx::error::BoxDynError;
use sqlx::{Any, AnyConnection, Either, Execute, Executor, SqlStr};
use sqlx_core::any::{AnyColumn, AnyValueKind};

pub(crate) type Db = dyn Statements;

type Step = Either<AnyQueryResult, AnyRow>;

pub(crate) trait Statements: Debug + Send {
    /// With no arguments, it may be several statements.
    fn run(
        &mut self,
        sql: SqlStr,
        arguments: Option<AnyArguments>,
    ) -> BoxStream<'_, sqlx::Result<Step>>;
}

impl Statements for AnyConnection {
    fn run(
        &mut self,
        sql: SqlStr,
        arguments: Option<AnyArguments>,
    ) -> BoxStream<'_, sqlx::Result<Step>> {
        self.fetch_many((sql, arguments))
    }
}

/// It blocks, and its stream is ready at once.
impl Statements for rusqlite::Connection {
    fn run(
        &mut self,
        sql: SqlStr,
        arguments: Option<AnyArguments>,
    ) -> BoxStream<'_, sqlx::Result<Step>> {
        let steps = match arguments {
            Some(arguments) => query(self, sql.as_str(), &arguments.values.0),
            None => self
                .execute_batch(sql.as_str())
                .map(|()| Vec::new())
                .map_err(Into::into),
        };
        match steps {
            Ok(steps) => stream::iter(steps).map(Ok).boxed(),
            Err(error) => stream::iter([Err(sqlx::Error::AnyDriverError(error))]).boxed(),
        }
    }
}

fn query(
    db: &rusqlite::Connection,
    sql: &str,
    arguments: &[AnyValueKind],
) -> Result<Vec<Step>, BoxDynError> {
    let mut statement = db.prepare_cached(sql)?;
    for place in 1..=statement.parameter_count() {
        // To SQLite, `$2` is a name, whose place is where it first occurs.
        let number = statement
            .parameter_name(place)
            .map_or(Ok(place), |name| name[1..].parse())?;
        match arguments.get(number - 1) {
            Some(AnyValueKind::Null(_)) => {
                statement.raw_bind_parameter(place, rusqlite::types::Null)
            }
            Some(AnyValueKind::Integer(number)) => statement.raw_bind_parameter(place, number),
            Some(AnyValueKind::BigInt(number)) => statement.raw_bind_parameter(place, number),
            Some(AnyValueKind::Text(text)) => statement.raw_bind_parameter(place, text.as_str()),
            Some(AnyValueKind::TextSlice(text)) => statement.raw_bind_parameter(place, &**text),
            Some(AnyValueKind::Blob(bytes)) => {
                statement.raw_bind_parameter(place, bytes.as_slice())
            }
            _ => return Err(format!("argument {number} has no type of the schema").into()),
        }?;
    }

    let columns =
        Vec::from_iter(
            statement
                .column_names()
                .enumerate()
                .map(|(ordinal, name)| AnyColumn {
                    ordinal,
                    name: name.to_owned().into(),
                    type_info: AnyTypeInfo {
                        kind: AnyTypeInfoKind::Null,
                    },
                }),
        );

    let column_names = Arc::new(
        columns
            .iter()
            .map(|column| (column.name.clone(), column.ordinal))
            .collect(),
    );

    let mut rows = statement.raw_query();
    let mut steps = Vec::new();

    while let Some(row) = rows.next()? {
        let values = (0..columns.len())
            .map(|place| value(row.get_ref(place)?))
            .collect::<Result<_, _>>()?;
        steps.push(Either::Right(AnyRow {
            column_names: Arc::clone(&column_names),
            columns: columns.clone(),
            values,
        }));
    }

    steps.push(Either::Left(AnyQueryResult {
        rows_affected: db.changes(),
        last_insert_id: None,
    }));

    Ok(steps)
}

fn value(cell: ValueRef) -> Result<AnyValue, BoxDynError> {
    let kind = match cell {
        ValueRef::Null => AnyValueKind::Null(AnyTypeInfoKind::Null),
        ValueRef::Integer(number) => AnyValueKind::BigInt(number),
        ValueRef::Real(number) => AnyValueKind::Double(number),
        ValueRef::Text(text) => AnyValueKind::Text(String::from_utf8(text.to_vec())?.into()),
        ValueRef::Blob(bytes) => AnyValueKind::Blob(bytes.to_vec().into()),
    };
    Ok(AnyValue { kind })
}

impl<'c> Executor<'c> for &'c mut Db {
    type Database = Any;

    fn fetch_many<'e, 'q: 'e, E: 'q + Execute<'q, Any>>(
        self,
        mut query: E,
    ) -> BoxStream<'e, sqlx::Result<Step>>
    where
        'c: 'e,
    {
        match query.take_arguments() {
            Ok(arguments) => self.run(query.sql(), arguments),
            Err(error) => stream::iter([Err(sqlx::Error::Encode(error))]).boxed(),
        }
    }

    fn fetch_optional<'e, 'q: 'e, E: 'q + Execute<'q, Any>>(
        self,
        query: E,
    ) -> BoxFuture<'e, sqlx::Result<Option<AnyRow>>>
    where
        'c: 'e,
    {
        self.fetch_all(query)
            .map_ok(|rows| rows.into_iter().next())
            .boxed()
    }

    fn prepare_with<'e>(
        self,
        _: SqlStr,
        _: &[AnyTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<AnyStatement>>
    where
        'c: 'e,
    {
        async {
            Err(sqlx::Error::AnyDriverError(
                "a statement is prepared when it is first run".into(),
            ))
        }
        .boxed()
    }
}
