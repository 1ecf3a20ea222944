//! A database as a source: the user's query, or else the identifying columns of each table about people.

use std::collections::BTreeMap;

use anyhow::{Context as _, ensure};
use serde_json::json;

use super::client::{self, Answer};
use super::url::{DatabaseUrl, Engine};
use super::{Emptied, LiveSource, Rows};
use crate::model::names::{self, Secrecy};
use crate::scan::people::Field;
use crate::sys::context::Context;
use crate::sys::text::parsed;

/// Each gives the columns that the login may read, less those such as flags and times, which identify nobody.
const POSTGRES_CATALOGUE: &str = "\
    SELECT n.nspname, c.relname, a.attname FROM pg_catalog.pg_attribute a
    JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND a.attnum > 0 AND NOT a.attisdropped
    AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
    AND (t.typcategory IN ('S', 'N') OR t.typname IN ('date', 'uuid'))
    AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')";
const MYSQL_CATALOGUE: &str = "\
    SELECT c.table_schema, c.table_name, c.column_name FROM information_schema.columns c
    JOIN information_schema.tables t ON t.table_schema = c.table_schema AND t.table_name = c.table_name
    WHERE c.table_schema = DATABASE() AND t.table_type NOT LIKE '%VIEW' AND c.privileges LIKE '%select%'
    AND c.data_type IN ('char', 'varchar', 'tinytext', 'text', 'mediumtext', 'longtext', 'date', 'uuid',
    'smallint', 'mediumint', 'int', 'bigint', 'decimal')";

/// A table of the catalogue.
struct Relation {
    schema: String,
    name: String,
    columns: Vec<String>,
}

pub(super) fn rows(source: &LiveSource, url: &DatabaseUrl, context: &Context) -> anyhow::Result<Rows> {
    let answers = match &source.query {
        Some(query) => vec![(source.name(), client::ask(url, query, context)?)],
        None => tables_of_people(&source.name(), url, context)?,
    };
    let (mut rows, mut is_empty) = (Rows::default(), true);
    for (name, mut answer) in answers {
        answer.rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        if answer.rows.is_empty() {
            continue;
        }
        is_empty = false;
        // A database may give the same rows in another order, which would have them indexed again.
        answer.rows.sort_unstable();
        let mut columns: Vec<&String> = answer.header.iter().filter(|name| !is_secret(name)).collect();
        ensure!(!columns.is_empty(), "it selects only credentials, of which no copy is kept");
        columns.dedup();
        let columns = source.column.clone().unwrap_or(json!(columns));
        rows.read(&as_csv(&answer)?, "csv", Some(&columns), &name)?;
    }
    // A query may rightly match nobody today.
    ensure!(!is_empty || has_any_row(url, context)?, Emptied("the database has no row in any table"));
    Ok(rows)
}

/// One query reads them all. Each of its rows begins with its table's number.
fn tables_of_people(source: &str, url: &DatabaseUrl, context: &Context) -> anyhow::Result<Vec<(String, Answer)>> {
    let all = catalogue(url, context)?;
    ensure!(!all.is_empty(), Emptied("the database has no table that this login may read"));
    let tables: Vec<Relation> = all.into_iter().filter_map(Relation::about_people).collect();
    let width = tables.iter().map(|table| table.columns.len()).max();
    let width = width.context("none of its tables seems to be about people; give a query")?;
    let selects: Vec<String> =
        tables.iter().enumerate().map(|(number, table)| table.select(url.engine, number, width)).collect();

    let mut answers: Vec<(String, Answer)> = Vec::new();
    for table in tables {
        answers.push((format!("{} in {source}", table.name), Answer { header: table.columns, rows: Vec::new() }));
    }
    for row in client::ask(url, &selects.join("\nUNION ALL "), context)?.rows {
        let mut cells = row.into_iter();
        let number: Option<usize> = cells.next().and_then(parsed);
        let (_, answer) =
            number.and_then(|number| answers.get_mut(number)).context("cannot read the client's answer")?;
        answer.rows.push(cells.take(answer.header.len()).collect());
    }
    Ok(answers)
}

fn catalogue(url: &DatabaseUrl, context: &Context) -> anyhow::Result<Vec<Relation>> {
    let query = if url.engine == Engine::Postgres { POSTGRES_CATALOGUE } else { MYSQL_CATALOGUE };
    let mut rows = client::ask(url, query, context)?.rows;
    rows.sort_unstable();
    rows.dedup();
    let mut columns: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    for row in rows {
        let [schema, table, column] = &row[..] else { anyhow::bail!("cannot read the database's catalogue") };
        columns.entry((schema.clone(), table.clone())).or_default().push(column.clone());
    }
    Ok(columns.into_iter().map(|((schema, name), columns)| Relation { schema, name, columns }).collect())
}

fn has_any_row(url: &DatabaseUrl, context: &Context) -> anyhow::Result<bool> {
    let has_row = |table: &Relation| format!("EXISTS (SELECT 1 FROM {})", table.path(url.engine));
    let tests: Vec<String> = catalogue(url, context)?.iter().map(has_row).collect();
    // A login that may read only views cannot tell, and its query has just worked.
    if tests.is_empty() {
        return Ok(true);
    }
    let query = format!("SELECT CASE WHEN {} THEN 1 ELSE 0 END AS found", tests.join(" OR "));
    Ok(client::ask(url, &query, context)?.rows == [["1"]])
}

impl Relation {
    /// With its identifying columns only. Products and shops have a name, a number or a town too.
    fn about_people(mut self) -> Option<Self> {
        self.columns.retain(|name| Field::of_header(name).is_some() && !is_secret(name));
        let fields: Vec<Field> = self.columns.iter().filter_map(|name| Field::of_header(name)).collect();
        let is_personal = |field: &Field| {
            !matches!(field, Field::FullName | Field::StreetAddress | Field::Locality | Field::SerialId)
        };
        let has_postal_address = fields.contains(&Field::FullName) && fields.contains(&Field::StreetAddress);
        (fields.iter().any(is_personal) || has_postal_address).then_some(self)
    }

    fn select(&self, engine: Engine, number: usize, width: usize) -> String {
        let text = if engine == Engine::Postgres { "text" } else { "char" };
        let mut cells = vec![format!("{number} AS number")];
        for at in 0..width {
            let column = self.columns.get(at).map_or("NULL".into(), |name| engine.quoted(name));
            cells.push(format!("CAST({column} AS {text}) AS c{at}"));
        }
        format!("SELECT {} FROM {}", cells.join(", "), self.path(engine))
    }

    fn path(&self, engine: Engine) -> String {
        format!("{}.{}", engine.quoted(&self.schema), engine.quoted(&self.name))
    }
}

/// Such as `password_hash` or `email_token`, which `SELECT *` brings along.
fn is_secret(column: &str) -> bool {
    let mut ends = column.match_indices('_').map(|(at, _)| at).chain([column.len()]);
    ends.any(|end| names::secrecy(&column.as_bytes()[..end]) > Secrecy::Key)
}

fn as_csv(answer: &Answer) -> anyhow::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    writer.write_record(&answer.header)?;
    answer.rows.iter().try_for_each(|row| writer.write_record(row))?;
    Ok(writer.into_inner()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(columns: &[&str]) -> Option<Vec<String>> {
        let columns = columns.iter().map(ToString::to_string).collect();
        Relation { schema: String::new(), name: String::new(), columns }.about_people().map(|table| table.columns)
    }

    #[test]
    fn only_a_table_about_people_is_read_and_only_what_identifies_them() {
        assert_eq!(chosen(&["email", "email_token", "plan", "last_name"]).unwrap(), ["email", "last_name"]);
        assert_eq!(chosen(&["id", "name", "price"]), None);
    }

    #[test]
    fn a_column_of_credentials_is_told_by_its_name() {
        let columns = ["password_hash", "api_key", "reset_token", "customer_key", "passport", "email"];
        assert_eq!(columns.map(is_secret), [true, true, true, false, false, false]);
    }
}
