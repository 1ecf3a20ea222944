//! The text of a form XObject: a stamp, a filled field, or a whole page that was taken from another document.
//!
//! A form may leave its fonts to whatever draws it. Such a form is read with the fonts of each page and form in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use lopdf::{Dictionary, Document, Object};

use super::font::Fonts;
use super::{dictionary_of, entry, text};

/// Fonts by the names that a page or a form calls them.
type Named<'d> = BTreeMap<Vec<u8>, &'d Dictionary>;

pub struct Forms<'d> {
    document: &'d Document,
    /// The sets of fonts that a form may inherit, each kept once.
    lenders: BTreeMap<Vec<(Vec<u8>, *const Dictionary)>, Named<'d>>,
}

impl<'d> Forms<'d> {
    pub fn of(document: &'d Document) -> Self {
        let mut forms = Self { document, lenders: BTreeMap::new() };
        for object in document.objects.values() {
            match object {
                Object::Stream(form) => forms.may_borrow(forms.fonts_at(&form.dict, &[b"Resources", b"Font"])),
                // The catalogue has the default fonts of fields.
                Object::Dictionary(entries) => {
                    forms.may_borrow(forms.fonts_at(entries, &[b"AcroForm", b"DR", b"Font"]))
                }
                _ => {}
            }
        }
        forms
    }

    pub fn may_borrow(&mut self, named: Named<'d>) {
        if !named.is_empty() {
            let identity = named.iter().map(|(name, font)| (name.clone(), std::ptr::from_ref(*font))).collect();
            self.lenders.insert(identity, named);
        }
    }

    /// `content` is asked anew for each reading, so that each counts towards the limit.
    pub fn text(
        &self,
        form: &'d Dictionary,
        content: &mut dyn FnMut() -> io::Result<Vec<u8>>,
        fonts: &mut Fonts<'d>,
    ) -> io::Result<String> {
        let own = self.fonts_at(form, &[b"Resources", b"Font"]);
        let mut read = |first: Option<&'d Dictionary>, lent: &Named<'d>| {
            let first = first.map(|font| fonts.get(font));
            text::of(&content()?, first, &mut |name| Some(fonts.get(own.get(name).or(lent.get(name))?)))
        };
        let alone = read(None, &Named::new())?;
        let mut readings = BTreeSet::from([alone.text]);
        for lent in self.lenders.values() {
            if alone.inherits_font {
                for first in lent.values() {
                    readings.insert(read(Some(first), lent)?.text);
                }
            } else if alone.lacks_font {
                readings.insert(read(None, lent)?.text);
            }
        }
        Ok(readings.into_iter().collect())
    }

    fn fonts_at(&self, outermost: &'d Dictionary, keys: &[&[u8]]) -> Named<'d> {
        let inner = |outer: &'d Dictionary, key: &[u8]| dictionary_of(entry(self.document, outer, key)?);
        let Some(list) = keys.iter().try_fold(outermost, |outer, key| inner(outer, key)) else { return Named::new() };
        list.iter().filter_map(|(name, _)| Some((name.clone(), inner(list, name)?))).collect()
    }
}
