//! The variables that database clients read by themselves. Whichever call starts a refresh, the clients get the values
//! that `add` had, so that a test run cannot lead them to its own database.

use std::collections::BTreeMap;

use anyhow::Context as _;

use crate::sys::context::Context;

/// Those of libpq, Debian's `psql` wrapper, MySQL and MariaDB. `PGPASSWORD` and `MYSQL_PWD` are left to the call: they
/// choose no database, and we keep no copy of them.
const SETTINGS: &str = "PGHOST PGHOSTADDR PGPORT PGDATABASE PGUSER PGSERVICE PGOPTIONS PGCLUSTER PGTARGETSESSIONATTRS \
    PGLOADBALANCEHOSTS PGSSLMODE PGREQUIRESSL PGSSLNEGOTIATION PGSSLCERTMODE PGSSLSNI PGSSLMINPROTOCOLVERSION \
    PGSSLMAXPROTOCOLVERSION PGCHANNELBINDING PGREQUIREAUTH PGREQUIREPEER PGGSSENCMODE PGKRBSRVNAME PGTZ PGDATESTYLE \
    MYSQL_HOST MYSQL_TCP_PORT MYSQL_GROUP_SUFFIX MARIADB_HOST MARIADB_GROUP_SUFFIX";
/// The same, where the value is a path.
const PATHS: &str = "PGSERVICEFILE PGSYSCONFDIR PGPASSFILE PGSSLCERT PGSSLKEY PGSSLROOTCERT PGSSLCRL PGSSLCRLDIR \
    PG_CLUSTER_CONF_ROOT PSQLRC MYSQL_UNIX_PORT MYSQL_HOME MYSQL_TEST_LOGIN_FILE MARIADB_UNIX_PORT MARIADB_HOME";

pub type Environment = BTreeMap<String, String>;

/// Those that are set in `context`.
pub fn environment_of(context: &Context) -> anyhow::Result<Environment> {
    let mut environment = Environment::new();
    for name in names() {
        let Some(value) = context.var(name) else { continue };
        // A refresh runs in another folder. `system` is libpq's word for the system's certificates.
        let is_path = PATHS.split(' ').any(|path| path == name)
            && value != "system"
            && !value.as_encoded_bytes().starts_with(b"~");
        let value = if is_path { context.path(value).into_os_string() } else { value.into() };
        environment.insert(name.into(), value.to_str().with_context(|| format!("${name} is not UTF-8"))?.into());
    }
    Ok(environment)
}

/// `context`, with `environment` in place of its own values.
pub fn with_environment(context: &Context, environment: &Environment) -> Context {
    let mut context = context.clone();
    for name in names() {
        context.unset(name);
    }
    for (name, value) in environment {
        context.set(name, value);
    }
    context
}

fn names() -> impl Iterator<Item = &'static str> {
    SETTINGS.split(' ').chain(PATHS.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn context(variables: &[(&str, &str)]) -> Context {
        let mut context = Context { cwd: "/shop".into(), ..Context::default() };
        variables.iter().for_each(|(name, value)| context.set(name, value));
        context
    }

    #[test]
    fn a_refresh_has_the_settings_of_add_and_the_password_of_the_call() {
        let at_add = context(&[("PGHOST", "db"), ("PGSERVICEFILE", "services"), ("PGPASSWORD", "old")]);
        let call = context(&[("PGHOST", "test"), ("MYSQL_HOST", "test"), ("PGPASSWORD", "new")]);
        assert_eq!(
            with_environment(&call, &environment_of(&at_add).unwrap()),
            context(&[("PGHOST", "db"), ("PGSERVICEFILE", "/shop/services"), ("PGPASSWORD", "new")])
        );
    }
}
