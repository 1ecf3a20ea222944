//! A street address, whose words are written in full or cut short.

use crate::model::rules::terms;

/// Bounds the entries that one address takes in the index.
const MOST_SPELLINGS: usize = 12;

/// Such as "12 Alder st." for "12 Alder Street". There are none for a term that begins with no house number.
pub fn spellings(term: &str) -> Vec<String> {
    if !term.starts_with(|first: char| first.is_ascii_digit()) || term.split(' ').count() < 3 {
        return Vec::new();
    }
    let mut spellings = vec![String::new()];
    for word in term.split(' ') {
        let mut forms = forms_of(word);
        if forms.is_empty() || forms.len() * spellings.len() > MOST_SPELLINGS {
            forms = vec![word.into()];
        }
        spellings =
            spellings.iter().flat_map(|start| forms.iter().map(move |form| format!("{start}{form} "))).collect();
    }
    if spellings.len() > 1 { spellings } else { Vec::new() }
}

/// Each has a stop, and keeps the word's comma, because a text may leave out a term's marks but not add any.
fn forms_of(word: &str) -> Vec<String> {
    let bare = word.trim_end_matches(['.', ',']);
    let comma = if word.ends_with(',') { "," } else { "" };
    let has_word = |forms: &&&str| forms.split(' ').any(|form| form.eq_ignore_ascii_case(bare));
    let Some(forms) = terms::STREET_FORMS.iter().find(has_word) else { return Vec::new() };
    forms.split(' ').map(|form| format!("{form}.{comma}")).collect()
}

#[cfg(test)]
mod tests {
    use crate::scan::terms::index::tests::found;

    #[test]
    fn a_street_is_found_in_full_and_cut_short() {
        for text in ["48 N. Larkspur Ave", "48 North Larkspur Ave.", "48 n larkspur avenue"] {
            assert_eq!(found(&["48 North Larkspur Avenue"], text).len(), 1, "{text}");
            assert_eq!(found(&["48 N Larkspur Ave."], text).len(), 1, "{text}");
        }
        assert_eq!(found(&["48 Larkspur Avenue"], "48 Larkspur Road, 48 Larkspur Avenger").len(), 0);
    }
}
