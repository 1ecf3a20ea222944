//! Private terms and patterns in the forms they take.

use serde_json::json;

use crate::sandbox::{Sandbox, invent};

fn with(values: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "values": values }));
    sandbox
}

#[test]
fn short_terms_match_by_case_and_whole_word() {
    with(&["CAT", "Ames", "Zoë", "C++", "#4471"]).tells_apart(
        &[
            "sell CAT.",
            "(CAT)",
            "_CAT_",
            "-CAT",
            "a\\nCAT",
            "Dr Ames",
            "Zoe\u{308}",
            "株はCATです",
            "C++ code",
            "see #4471",
        ],
        &["cat", "CATS", "duplicate", "CAT_FOOD", "CAT-5", "frames", "C A T", "Zoe", "4471", "éCAT"],
    );
}

#[test]
fn distinctive_terms_match_in_other_forms() {
    with(&[
        "Acct-50417733",
        "Marta Okonkwo",
        "José García",
        "山田太郎",
        "Ann Lee",
        "GB29NWBK60161331926819",
        "Иван Петров",
    ])
    .tells_apart(
        &[
            "ACCT-50417733",
            "statement_Acct-50417733.pdf",
            "acct_50417733",
            "Acct 50417733",
            "Acct50417733",
            "Ａｃｃｔ－５０４１７７３３",
            "marta okonkwo",
            "Marta\n  // Okonkwo",
            "marta.okonkwo@x.example",
            "Marta+Okonkwo",
            "getMartaOkonkwoRow",
            "Marta\u{a0}Okonkwo",
            "Marta Oko\u{200b}nkwo",
            "**Marta** Okonkwo",
            "JOSE\u{301} GARCI\u{301}A",
            "Jose Garcia",
            "昨日山田太郎さんに",
            "山田 太郎",
            "GB29 NWBK 6016 1331 9268 19",
            "ИВАН ПЕТРОВ",
            "\u{1}\u{0}xAcct-50417733Marta",
        ],
        &[
            "Acct-504177331",
            "Acct-50417734",
            "Joann Leeds",
            "Marta",
            "Marta. Okonkwo left",
            "marta(okonkwo)",
            "annlee",
            "山田",
        ],
    );
    with(&["José García"]).tells_apart(&[b"Jos\xe9 Garc\xeda"], &[]);
}

#[test]
fn amounts_match_however_they_are_grouped() {
    with(&["48213.77", "1500.5", "£1,203,344.10", "99001122"]).tells_apart(
        &[
            "£48,213.77",
            "48 213,77 €",
            "48.213,77",
            "48'213.77",
            "-48213.77",
            "a,48213.77,b",
            "GBP48213.770",
            "1,500.50",
            "1203344.1",
            "12,03,344.10",
            "no. 99001122.",
            "99,001,122.00",
        ],
        &[
            "148213.77",
            "48213.775",
            "4821377",
            "4821.377",
            "1,048,213.77",
            "1500",
            "15005",
            "a99001122f",
            "0.99001122",
            "9900\n1122",
        ],
    );
}

#[test]
fn short_terms_are_not_found_in_noise() {
    use base64::Engine;
    let noise = invent::noise(1_000_000);
    let encoded = base64::prelude::BASE64_STANDARD.encode(&noise);
    with(&["GO", "X1"]).tells_apart(&[&b"\0\x01 GO \0"[..]], &[&noise, encoded.as_bytes()]);
}

#[test]
fn patterns_written_for_python_keep_working() {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "patterns": [r"\bGB\d{2}\ NWBK\-\d{4}\b", r"(?<!test-)Ord-\d{4}(?!\d)", r"(?i)projekt \w+ø", r"(?P<q>[A-Z]{2})/(?P=q)/\d{,3}x\Z", r"\<id[[]\d+]"] }));
    sandbox.tells_apart(
        &["GB29 NWBK-6016", "Ord-1234", "PROJEKT blÅØ", "AB/AB/1x", "<id[7]", "q=Ord%2D1234"],
        &["test-Ord-1234", "Ord-12345", "AB/AC/1x", "id7"],
    );
}

#[test]
fn each_preset_agrees_with_its_examples() {
    let presets: toml::Table = include_str!("../../rules/presets.toml").parse().unwrap();
    for preset in presets["preset"].as_array().unwrap().iter().filter(|preset| preset.get("patterns").is_some()) {
        let sandbox = Sandbox::new();
        sandbox.passes(&format!("looselips add --preset {}", preset["name"]));
        let examples =
            |key: &str| preset[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect::<Vec<_>>();
        sandbox.tells_apart(&examples("stops"), &examples("passes"));
    }
}

#[test]
fn a_flood_of_allowed_or_published_values_hides_nothing() {
    let sandbox = Sandbox::new();
    sandbox.config(json!({ "values": ["ALL"], "allow": ["ALL"], "patterns": [r"Ord-\d+"] }));
    sandbox.sh("seq -f 'ALL Ord-%g' 3000 > rows.py; save rows.py");
    sandbox.passes("echo ALL >> rows.py; git add rows.py");
    assert!(sandbox.stops("echo Ord-7777 >> rows.py; git add rows.py").contains("rows.py:3002"));
}

#[test]
fn an_amount_that_was_typed_at_full_width_is_the_same_amount() {
    with(&["４８２１３．７７"])
        .tells_apart(&["48,213.77", "４８２１３．７７", "４８，２１３．７７円"], &["4,821.377", "１４８２１３．７７"]);
}
