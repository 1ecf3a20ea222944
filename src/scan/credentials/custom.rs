//! The user's own rules, in gitleaks' TOML format. A rule is compiled when one of its keywords first turns up.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use anyhow::Context;
use bstr::ByteSlice;
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

use crate::scan::context::{run_end, run_start};
use crate::scan::{Evidence, Hit, What};

pub struct CustomRules {
    file: RuleFile,
    keywords: AhoCorasick,
    rule_of_keyword: Vec<usize>,
}

#[derive(Deserialize)]
struct RuleFile {
    rules: Vec<Rule>,
    #[serde(flatten)]
    exceptions: Exceptions,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: String,
    regex: Option<LazyRegex>,
    path: Option<LazyRegex>,
    #[serde(default)]
    keywords: Vec<String>,
    secret_group: Option<usize>,
    entropy: Option<f64>,
    #[serde(flatten)]
    exceptions: Exceptions,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Exceptions {
    allowlist: Option<Allowlist>,
    allowlists: Vec<Allowlist>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Allowlist {
    condition: String,
    regex_target: String,
    target_rules: Vec<String>,
    regexes: Vec<LazyRegex>,
    paths: Vec<LazyRegex>,
    stopwords: Vec<String>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct LazyRegex {
    source: String,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl CustomRules {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let file: RuleFile = toml::from_str(text)?;
        let listed =
            file.rules.iter().enumerate().flat_map(|(index, rule)| rule.keywords.iter().map(move |k| (index, k)));
        let (rule_of_keyword, keywords): (Vec<_>, Vec<_>) = listed.unzip();
        let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(keywords)?;
        Ok(Self { file, keywords, rule_of_keyword })
    }

    /// Compiles every rule now, and says how many there are.
    pub fn verify(&self) -> anyhow::Result<usize> {
        for rule in &self.file.rules {
            for regex in rule.regex.iter().chain(&rule.path) {
                regex.get().with_context(|| format!("rule {}", rule.id))?;
            }
        }
        Ok(self.file.rules.len())
    }

    pub(in crate::scan) fn find(&self, text: &[u8], path: &str, hits: &mut Vec<Hit>) {
        let mut wanted: Vec<bool> = self.file.rules.iter().map(|rule| rule.keywords.is_empty()).collect();
        self.keywords
            .find_overlapping_iter(text)
            .for_each(|found| wanted[self.rule_of_keyword[found.pattern()]] = true);
        for (rule, _) in self.file.rules.iter().zip(wanted).filter(|(_, wanted)| *wanted) {
            if let Err(cause) = self.apply(rule, text, path.as_bytes(), hits) {
                let what = What::Undecided(format!("the rule {} does not compile: {cause}", rule.id));
                hits.push(Hit { span: 0..text.len(), what, value: Vec::new() });
            }
        }
    }

    fn apply(&self, rule: &Rule, text: &[u8], path: &[u8], hits: &mut Vec<Hit>) -> Result<(), regex::Error> {
        if rule.path.as_ref().map(LazyRegex::get).transpose()?.is_some_and(|wanted| !wanted.is_match(path)) {
            return Ok(());
        }
        let Some(regex) = &rule.regex else {
            hits.extend(
                rule.path.iter().map(|_| Hit::credential(text, 0..text.len(), rule.id.clone(), Evidence::Structure)),
            );
            return Ok(());
        };
        'matches: for groups in regex.get()?.captures_iter(text) {
            let first_filled = || groups.iter().skip(1).flatten().find(|group| !group.is_empty());
            let secret =
                rule.secret_group.and_then(|n| groups.get(n)).or_else(first_filled).unwrap_or(groups.get_match());
            if secret.is_empty() || rule.entropy.is_some_and(|floor| entropy(secret.as_bytes()) <= floor) {
                continue;
            }
            for exceptions in [&rule.exceptions, &self.file.exceptions] {
                for list in exceptions.allowlist.iter().chain(&exceptions.allowlists) {
                    let applies = list.target_rules.is_empty() || list.target_rules.contains(&rule.id);
                    if applies && list.allows(text, &groups, secret.as_bytes(), path)? {
                        continue 'matches;
                    }
                }
            }
            hits.push(Hit::credential(text, secret.range(), rule.id.clone(), Evidence::KnownValue));
        }
        Ok(())
    }
}

impl Allowlist {
    fn allows(&self, text: &[u8], groups: &Captures, secret: &[u8], path: &[u8]) -> Result<bool, regex::Error> {
        let whole = groups.get_match();
        let in_line = |byte| byte != b'\n';
        let target = match self.regex_target.as_str() {
            "match" => whole.as_bytes(),
            "line" => &text[run_start(text, whole.start(), 1024, in_line)..run_end(text, whole.end(), 1024, in_line)],
            _ => secret,
        };
        let mut answers = Vec::new();
        for (regexes, subject) in [(&self.regexes, target), (&self.paths, path)] {
            let matched: Result<Vec<bool>, _> =
                regexes.iter().map(|regex| Ok(regex.get()?.is_match(subject))).collect();
            answers.extend(matched?.into_iter().reduce(|a, b| a || b));
        }
        let lower = secret.to_ascii_lowercase();
        answers.extend(self.stopwords.iter().map(|word| lower.contains_str(word.to_lowercase())).reduce(|a, b| a || b));
        let needs_all = self.condition.eq_ignore_ascii_case("and");
        Ok(answers.contains(&true) && !(needs_all && answers.contains(&false)))
    }
}

impl LazyRegex {
    fn get(&self) -> Result<&Regex, regex::Error> {
        let compile = || {
            // Go takes a brace that opens no count as itself, and its \w and \b are ASCII.
            let mut source = String::new();
            for (at, letter) in self.source.char_indices() {
                let opens_count = self.source.as_bytes().get(at + 1).is_some_and(u8::is_ascii_digit);
                if letter == '{' && !opens_count && !["\\", r"\p", r"\P", r"\x"].iter().any(|end| source.ends_with(end))
                {
                    source.push('\\');
                }
                source.push(letter);
            }
            RegexBuilder::new(&source).unicode(!source.is_ascii() || source.contains(r"\p")).build()
        };
        self.compiled.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}

/// Shannon entropy in bits a byte, as gitleaks' `entropy` means it.
fn entropy(value: &[u8]) -> f64 {
    let mut counts = [0u32; 256];
    value.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    let shares = counts.iter().filter(|count| **count > 0).map(|count| f64::from(*count) / value.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}
