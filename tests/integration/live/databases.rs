//! PostgreSQL and MySQL as sources.

use super::servers::Server;
use super::{ADA, BEN, age, send};
use crate::sandbox::Sandbox;

/// `quote` is what the server puts around a name.
fn fill(server: &Server, quote: &str) {
    let odd = format!("{quote}x{quote}{quote}; DROP TABLE products; -- \\ '{quote}");
    server.sql(&format!(
        "CREATE TABLE customers (email text, last_name text, plan text, password_hash text);
         INSERT INTO customers VALUES ('{ADA}', NULL, 'Heronwing Plus', 'stored-hash-of-ada');
         CREATE TABLE products (name text); INSERT INTO products VALUES ('Larkspur Kettle');
         CREATE TABLE {odd} ({quote}E-mail{quote} text); INSERT INTO {odd} VALUES ('zoë.brandt@tidewater-mail.de')"
    ));
}

fn reads_people_and_follows_them(mut server: Server, quote: &str) {
    let sandbox = Sandbox::new();
    fill(&server, quote);
    let added = sandbox.passes(&format!("looselips add --source {}", server.url));
    assert!(added.contains("with 2 rows") && added.contains("customers in "), "{added}");
    sandbox.tells_apart(&[ADA, "zoë.brandt@tidewater-mail.de"], &[BEN, "Larkspur Kettle", "Heronwing Plus"]);

    server.sql(&format!("INSERT INTO customers (email) VALUES ('{BEN}')"));
    age(&sandbox, 61);
    let refusal = sandbox.stops(&send(BEN));

    server.stop();
    age(&sandbox, 61);
    sandbox.stops(&send(BEN));
    sandbox.passes(&send("hello"));
    let check = sandbox.guarded("looselips check").stdout;
    assert!(check.contains("cannot be refreshed") && check.contains("stay guarded"), "{check}");
    age(&sandbox, 25 * 3600);
    let lost = sandbox.stops(&send("hello"));
    assert!(lost.contains("exit status") && check.contains("connect"), "{lost}");

    let shown = sandbox.passes(&format!("looselips list; looselips log; looselips remove {}", server.url));
    for text in [added, refusal, check, lost, shown] {
        assert!(!text.contains(&server.password), "{text}");
    }
    sandbox.passes(&send(BEN));
    assert_eq!(sandbox.sh(&format!("grep -rlF -e {} ~/.looselips/projects || true", server.password)), "");
    assert_eq!(sandbox.sh("find ~/.looselips -name rows.json"), "");
}

#[test]
fn postgres_is_read_with_no_query_and_followed_until_it_fails() {
    reads_people_and_follows_them(Server::postgres(), "\"");
}

#[test]
fn mysql_is_read_with_no_query_and_followed_until_it_fails() {
    reads_people_and_follows_them(Server::mariadb(), "`");
}

/// `function` defines `wipe()`, which deletes the products.
fn queries_only_read(server: Server, quote: &str, function: &str) {
    let sandbox = Sandbox::new();
    fill(&server, quote);
    server.sql(function);
    let add = |query: &str| format!("looselips add --source {} --refresh 0 --query '{query}'", server.url);
    for query in ["DELETE FROM products", "COMMIT; DELETE FROM products", "SELECT wipe() AS a"] {
        assert_eq!(sandbox.guarded(&add(query)).status, 2, "{query}");
    }
    assert_eq!(server.sql("SELECT count(*) FROM products"), "1\n");

    sandbox.passes(&add("SELECT * FROM customers;"));
    sandbox.tells_apart(&[ADA], &["Larkspur Kettle"]);
    assert_eq!(sandbox.sh("grep -rl stored-hash ~/.looselips/projects \"$TMPDIR\" || true"), "");

    sandbox.passes(&add("SELECT email FROM customers -- all of them"));
    server.sql("ALTER TABLE customers RENAME COLUMN email TO contact");
    let added = sandbox.passes(&add("SELECT contact FROM customers"));
    assert!(added.contains("no longer works"), "{added}");
    assert_eq!(sandbox.passes("looselips list").matches("live source").count(), 2);

    server.sql("DELETE FROM customers");
    sandbox.passes(&send(ADA));
    server
        .sql(&format!("DELETE FROM products; DELETE FROM {quote}x{quote}{quote}; DROP TABLE products; -- \\ '{quote}"));
    assert!(sandbox.stops(&send("hello")).contains("no row in any table"));
}

#[test]
fn a_query_of_postgres_only_reads_and_may_match_nobody() {
    let function = "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM products; SELECT 1'";
    queries_only_read(Server::postgres(), "\"", function);
}

#[test]
fn a_query_of_mysql_only_reads_and_may_match_nobody() {
    let function = "DELIMITER //\nCREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM products; RETURN 1; END //";
    queries_only_read(Server::mariadb(), "`", function);
}

#[test]
fn a_url_from_the_env_file_is_not_copied_and_a_test_database_does_not_replace_it() {
    let (sandbox, server) = (Sandbox::new(), Server::postgres());
    fill(&server, "\"");
    let url = format!("{}?schema=public", server.url);
    let other = server.url.replace("/shop", "/postgres");
    sandbox.write(".env", format!("DATABASE_URL=\"{url}\"\n# DATABASE_URL={other}\n"));
    sandbox.passes(&format!("looselips add --source '$DATABASE_URL'; looselips add --source '{url}' --refresh 0"));
    assert_eq!(sandbox.passes("looselips list").matches("$DATABASE_URL").count(), 1);
    assert_eq!(sandbox.sh(&format!("grep -rlF -e {} ~/.looselips || true", server.password)), "");

    server.sql(&format!("INSERT INTO customers (email) VALUES ('{BEN}')"));
    sandbox.stops(&format!("DATABASE_URL={other} {}", send(BEN)));
    sandbox.passes(&format!("DATABASE_URL={other} {}", send("hello")));
    sandbox.write(".env", format!("DATABASE_URL={other}\n"));
    assert!(sandbox.guarded("looselips check").stdout.contains("no longer names"));
}

#[test]
fn a_refresh_reads_the_database_that_add_read_whatever_the_call_has_set() {
    let server = Server::postgres();
    fill(&server, "\"");
    server.sql("CREATE SCHEMA test; CREATE TABLE test.customers AS SELECT 'tess.marlow@harbour-mail.net' AS email");
    let url = server.url.trim_end_matches("/shop");
    let query = "SELECT email FROM customers";
    for source in
        [format!("--source {url} --query '{query}'"), format!("--command 'psql -X --csv {url} -c \"{query}\"'")]
    {
        let sandbox = Sandbox::new();
        sandbox.passes(&format!("PGDATABASE=shop looselips add {source} --refresh 0 --hold 0"));
        for variables in ["PGDATABASE=shop PGOPTIONS=-csearch_path=test", "PGDATABASE=postgres", "PGSERVICE=none", ""] {
            assert!(sandbox.stops(&format!("{variables} {}", send(ADA))).contains(ADA), "{variables}");
            sandbox.passes(&format!("{variables} {}", send("tess.marlow@harbour-mail.net")));
        }
        sandbox.passes(&format!("PGDATABASE=shop PGOPTIONS=-csearch_path=test looselips add {source}"));
        sandbox.tells_apart(&[ADA, "tess.marlow@harbour-mail.net"], &[BEN]);
    }
}

#[test]
fn mysql_is_refreshed_at_the_port_that_add_had() {
    let (sandbox, server) = (Sandbox::new(), Server::mariadb());
    fill(&server, "`");
    let (login, port) = server.url.trim_end_matches("/shop").split_once("localhost:").unwrap();
    let add = format!("looselips add --source {login}127.0.0.1/shop --refresh 0 --hold 0");
    sandbox.passes(&format!("MYSQL_TCP_PORT={port} {add}"));
    server.sql(&format!("INSERT INTO customers (email) VALUES ('{BEN}')"));
    assert!(sandbox.stops(&format!("MYSQL_TCP_PORT=$SINK {}", send(BEN))).contains(BEN));
}
