//! Puts one read-only query to a database, through `psql` or `mysql`. A password goes in the client's environment.

use std::process::Command;

use anyhow::{Context as _, ensure};

use super::process::{self, LIMIT_SECONDS};
use super::url::{DatabaseUrl, Engine, decoded, split_port};
use crate::sys::context::Context;

/// Prisma's and other drivers' own parameters, which libpq refuses.
const NOT_FOR_LIBPQ: [&str; 9] = [
    "schema",
    "pgbouncer",
    "connection_limit",
    "pool_timeout",
    "socket_timeout",
    "statement_cache_size",
    "pool",
    "serverVersion",
    "charset",
];
const MYSQL_OPTIONS: [&str; 5] = ["socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"];

/// A query's result. NULL is an empty cell.
#[derive(Default)]
pub struct Answer {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

pub fn ask(url: &DatabaseUrl, query: &str, context: &Context) -> anyhow::Result<Answer> {
    // As a subquery it can be nothing but one SELECT. The line breaks end any comment.
    let query = format!("SELECT * FROM (\n{}\n) AS source", query.trim_end().trim_end_matches(';'));
    let masked = |said: &str| match &url.password {
        Some(password) => said.replace(password, "…"),
        None => said.into(),
    };
    let mut rows = match url.engine {
        Engine::Postgres => rows_of_csv(&process::output(&mut psql(url, &query, context), b"", masked)?)?,
        Engine::Mysql => {
            let script = format!("SET SESSION TRANSACTION READ ONLY;\nSTART TRANSACTION READ ONLY;\n{query};\n");
            rows_of_batch(&process::output(&mut mysql(url, context)?, script.as_bytes(), masked)?)
        }
    };
    // For no rows, mysql prints no header either.
    if rows.is_empty() {
        return Ok(Answer::default());
    }
    Ok(Answer { header: rows.remove(0), rows })
}

/// Its settings last for the transaction only, since a pooler hands the session on to the user's application.
fn psql(url: &DatabaseUrl, query: &str, context: &Context) -> Command {
    let mut psql = process::command("psql", context);
    psql.args(["--no-psqlrc", "--no-password", "--quiet", "--set=ON_ERROR_STOP=1"]);
    psql.arg(format!("--dbname={}", url.address_with(|name| !NOT_FOR_LIBPQ.contains(&name))));
    let begin = format!("BEGIN READ ONLY; SET LOCAL statement_timeout = '{LIMIT_SECONDS}s'; SET LOCAL DateStyle = ISO");
    psql.args(["--command", &begin]);
    if let Some((_, schema)) = url.parameters.iter().find(|(name, _)| name == "schema") {
        psql.args(["--command", &format!("SET LOCAL search_path = {}", Engine::Postgres.quoted(&decoded(schema)))]);
    }
    psql.args(["--command", &format!("COPY ({query}) TO STDOUT (FORMAT csv, HEADER)"), "--command", "ROLLBACK"]);
    psql.envs([("PGCLIENTENCODING", "UTF8"), ("PGCONNECT_TIMEOUT", "10"), ("PGAPPNAME", "looselips")]);
    if let Some(password) = &url.password {
        psql.env("PGPASSWORD", password);
    }
    psql
}

fn mysql(url: &DatabaseUrl, context: &Context) -> anyhow::Result<Command> {
    let mut mysql = process::command("mysql", context);
    if let Some(password) = &url.password {
        // A password in ~/.my.cnf would win over this one.
        mysql.arg("--no-defaults").env("MYSQL_PWD", password);
    }
    // Binary mode switches the client's own commands off, such as `\!`. The rest undo what ~/.my.cnf may set.
    mysql.args(["--batch", "--binary-mode", "--default-character-set=utf8mb4", "--connect-timeout=10"]);
    mysql.args(["--column-names", "--skip-table", "--skip-raw", "--skip-force", "--skip-safe-updates"]);
    let (host, port) = split_port(&url.host_and_port);
    let host = host.trim_matches(['[', ']']);
    for (option, value) in [("host", host), ("port", port), ("user", &url.user), ("database", &url.database)] {
        if !value.is_empty() {
            mysql.arg(format!("--{option}={}", decoded(value)));
        }
    }
    let mut protocol = if port.is_empty() { None } else { Some("tcp") };
    for (name, value) in &url.parameters {
        let option = name.to_lowercase().replace("unix_socket", "socket").replace('_', "-");
        if !MYSQL_OPTIONS.contains(&&*option) {
            // To pass over it might send the password in the clear.
            let is_about_tls = option.contains("ssl") || option.contains("tls");
            ensure!(!is_about_tls, "mysql has no `{name}`; it takes {}", MYSQL_OPTIONS.join(", "));
            continue;
        }
        if option == "socket" {
            protocol = Some("socket");
        }
        mysql.arg(format!("--{option}={}", decoded(value)));
    }
    // For `localhost`, the client would take its usual socket, whatever the port.
    mysql.args(protocol.map(|protocol| format!("--protocol={protocol}")));
    Ok(mysql)
}

fn rows_of_csv(output: &[u8]) -> anyhow::Result<Vec<Vec<String>>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(output);
    let rows = reader.into_records().map(|row| Ok(row?.iter().map(String::from).collect()));
    rows.collect::<anyhow::Result<_>>().context("cannot read what psql printed")
}

/// `mysql --batch` separates with tabs, and escapes tabs, line feeds, zero bytes and backslashes.
fn rows_of_batch(output: &[u8]) -> Vec<Vec<String>> {
    let cell = |text: &str| {
        if text == "NULL" {
            return String::new();
        }
        let unescaped = |part: &str| part.replace("\\t", "\t").replace("\\n", "\n").replace("\\0", " ");
        text.split("\\\\").map(unescaped).collect::<Vec<_>>().join("\\")
    };
    let text = String::from_utf8_lossy(output);
    text.split_terminator('\n').map(|line| line.split('\t').map(cell).collect()).collect()
}

impl Engine {
    /// A table's or a column's name, as SQL that can mean nothing else.
    pub fn quoted(self, name: &str) -> String {
        match self {
            Self::Postgres => format!("\"{}\"", name.replace('"', "\"\"")),
            Self::Mysql => format!("`{}`", name.replace('`', "``")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_in_no_argument() {
        let url = |scheme| DatabaseUrl::parse(&format!("{scheme}://me:heron@db:1/app")).unwrap();
        let context = Context::default();
        for client in [psql(&url("postgres"), "", &context), mysql(&url("mysql"), &context).unwrap()] {
            assert!(client.get_args().all(|arg| !arg.to_string_lossy().contains("heron")));
            assert!(client.get_envs().any(|(_, value)| value == Some("heron".as_ref())));
        }
    }

    #[test]
    fn the_escapes_of_mysql_are_undone() {
        assert_eq!(rows_of_batch(b"a\\tb\tNULL\tc\\\\n\\n\n"), [["a\tb", "", "c\\n\n"]]);
    }
}
