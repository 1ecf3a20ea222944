//! Sources that hold only names or have stray quotes, and what stays of a source in the cache.

use crate::sandbox::Sandbox;

const SEND: &str = "curl -sd hello http://paste.example/";

#[test]
fn a_file_of_names_needs_no_column() {
    let sandbox = Sandbox::new();
    let full = "Ines Varga\nIfeoma Nwachukwu\nOmar Haddad\nMark Price\n";
    let split = full.replace(' ', ",");
    let inverted = "Varga, Ines\nNwachukwu, Ifeoma\nHaddad, Omar\nPrice, Mark\n";
    let quoted: String = inverted.lines().map(|name| format!("\"{name}\"\n")).collect();
    let names: Vec<&str> = full.lines().collect();
    let records: Vec<_> = names.iter().map(|name| serde_json::json!({ "name": name })).collect();
    for (file, content) in [
        ("a.csv", full.into()),
        ("b.csv", format!("name\n{full}Pending\n")),
        ("c.csv", format!("Guest List\n{full}")),
        ("d.csv", split.clone()),
        ("e.csv", format!("first_name,last_name\n{split}")),
        ("f.csv", format!("First,Last\n{split}")),
        ("g.csv", format!("Name,Surname\n{split}")),
        ("h.csv", inverted.into()),
        ("i.csv", quoted),
        ("j.json", serde_json::json!(names).to_string()),
        ("k.json", serde_json::json!(records).to_string()),
        ("l.db", String::new()),
    ] {
        sandbox.write(&format!("data/{file}"), content);
        if file == "l.db" {
            sandbox.sh("sqlite3 data/l.db '.import --csv data/b.csv guests'");
        }
        println!("{}", sandbox.passes(&format!("looselips add --source data/{file}")));
        sandbox.tells_apart(
            &["ask Ines Varga", "Nwachukwu, Ifeoma", "ask Mark Price"],
            &["ask Ines", "the Price is Pending", "Guest List", "First Last", "Omar Varga"],
        );
        sandbox.passes(&format!("looselips remove data/{file}"));
    }
}

#[test]
fn other_names_do_not_stand_in_for_the_customers_that_a_database_has_lost() {
    let sandbox = Sandbox::new();
    sandbox.sh("sqlite3 data/a.db \"create table users(email); insert into users values ('iv@fenwick.net');
        create table products(name); insert into products values ('Kallax Regal')\"");
    sandbox.passes(&format!("looselips add --source data/a.db; {SEND}; sqlite3 data/a.db 'delete from users'"));
    assert!(sandbox.stops(SEND).contains("identify people"));
}

#[test]
fn init_takes_no_file_for_its_names_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("data/a.csv", "name\nKallax Regal\nMalm Kommode\nHemnes Bett\n");
    sandbox.passes("looselips init");
    sandbox.tells_apart(&[], &["Kallax Regal"]);
}

#[test]
fn the_rows_between_a_stray_quote_and_the_next_stay_guarded() {
    let sandbox = Sandbox::new();
    let header = "name,email,note\nInes Varga,iv@fenwick.net,\"Larkspur\nKettle, Heronwing\"\n";
    for (opening, closing) in [
        ("\"Bo Lind,bl@fenwick.net,x", "\"Tanaka, Mei\",mt@fenwick.net,x"),
        ("Bo Lind,bl@fenwick.net,\"tall", "Mei Tanaka,mt@fenwick.net,\"short, fair\""),
        ("Bo Lind,bl@fenwick.net,\"tall", "Mei Tanaka,mt@fenwick.net,5'2\""),
    ] {
        for (options, line_end) in [("", "\n"), ("--column name --column email", "\r\n")] {
            let csv =
                format!("{header}{opening}\nOmar Haddad,oh@fenwick.net,x\n{closing}\nAda Quist,aq@fenwick.net,x\n");
            sandbox.write("data/a.csv", csv.replace('\n', line_end));
            sandbox.passes(&format!("looselips add --source data/a.csv {options}"));
            sandbox.tells_apart(&["bl@fenwick.net", "Omar Haddad", "oh@fenwick.net", "mt@fenwick.net"], &["Heronwing"]);
            sandbox.passes("looselips remove data/a.csv");
        }
    }
    sandbox.write("data/a.csv", format!("{header}\n\"Bo Lind,,\nOmar Haddad,,\n").replace('\n', "\r\n"));
    let refusal = sandbox.guarded("looselips add --source data/a.csv").stderr;
    assert!(refusal.contains("line 5 is never closed"), "{refusal}");
}

/// The cache takes no file that has only just changed.
fn indexes_after(sandbox: &Sandbox, change: &str) -> String {
    sandbox.passes(&format!("{change}; sleep 0.1; {SEND}"));
    indexes(sandbox)
}

fn indexes(sandbox: &Sandbox) -> String {
    sandbox.sh("find ~/.looselips/cache -name 'terms-*' ! -name '*.seal' -printf '%i\n'")
}

#[test]
fn an_index_goes_with_its_source_and_other_projects_keep_theirs() {
    let sandbox = Sandbox::new();
    sandbox.sh("seq -f 'holder%g@fenwick.net' 2000 | tee data/a.csv > ../b.csv; git init -q ../other");
    let others = indexes_after(&sandbox, "cd ../other; looselips add --source ../b.csv");
    for (begin, end) in [
        ("looselips init", "looselips remove data/a.csv"),
        ("looselips add --source data/a.csv", "looselips remove data/a.csv"),
        ("looselips add --command 'cat data/a.csv'", "looselips remove 'cat data/a.csv'"),
        ("looselips add --source data/a.csv", "looselips init --forget"),
    ] {
        assert_eq!(indexes_after(&sandbox, begin).lines().count(), 2, "{begin}");
        sandbox.passes(end);
        assert_eq!(indexes(&sandbox), others, "{begin}; {end}");
    }
}

#[test]
fn an_index_goes_when_its_source_changes() {
    let sandbox = Sandbox::new();
    sandbox.sh("for part in a b c; do seq -f \"$part%g@fenwick.net\" 2000 > data/$part.txt; done");
    for (change, count) in [
        ("looselips add --source 'data/*.txt'", 1),
        ("rm data/a.txt", 1),
        ("rm data/b.txt; echo Quillfern > data/c.txt", 0),
    ] {
        assert_eq!(indexes_after(&sandbox, change).lines().count(), count, "{change}");
    }
}

#[test]
fn a_data_frames_export_is_guarded_whole() {
    let sandbox = Sandbox::new();
    let names = ["Ines Varga", "Ifeoma Nwachukwu", "Omar Haddad"];
    let phones = [4658630481.0, 4658630592.0, 4658630713.0];
    let rows: String = names.iter().zip(phones).map(|(name, phone)| format!("{name},{phone:.1}\n")).collect();
    let by_column = serde_json::json!({
        "name": { "0": names[0], "1": names[1], "2": names[2] },
        "phone": { "0": phones[0], "1": phones[1], "2": phones[2] },
    });
    for (file, content) in [("a.json", by_column.to_string()), ("b.csv", format!("name,phone\n{rows}"))] {
        sandbox.write(&format!("data/{file}"), content);
        sandbox.passes(&format!("looselips add --source data/{file}"));
        sandbox.tells_apart(&["ask Ifeoma Nwachukwu", "call (465) 863-0713"], &["ask Ines", "call (465) 863-0714"]);
        sandbox.passes(&format!("looselips remove data/{file}"));
    }
}
