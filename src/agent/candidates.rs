//! The robots.txt names that a header's products answer to.

use std::ops::Range;

use super::{
    identity::{Products, is_name},
    parsed::{ParsedHeader, Part},
    vocabulary::{Mention, Signs},
};

const MAX_CANDIDATES: usize = 6;

/// What a header adds to a listed name: the whole product, as `SemrushBot-SA` is around `SemrushBot`, and for software
/// that anyone runs, the name that its user gave it, as in `Acme/1.0 Scrapy/2.11`.
pub fn around(parsed: &ParsedHeader<'_>, part: &Part, Mention { entry, at }: &Mention<'_>) -> Products {
    let is_joined = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    let before = parsed.text[..at.start].iter().rev().take_while(is_joined).count();
    let after = parsed.text[at.end..].iter().take_while(is_joined).count();
    let is_its_user = |other: &Part| {
        other.product != part.product
            && (other.is_versioned() || other.is_prominent)
            && other.signs.has(Signs::UNFAMILIAR)
            && !other.signs.has(Signs::BROWSER)
    };
    let list = if entry.single_operator { Products::new() } else { products(parsed, is_its_user) };
    let mut names = CandidateList { parsed, list };
    for whole in [part.product.name.clone(), at.start - before..at.end + after] {
        let is_listed = entry.name.as_bytes().eq_ignore_ascii_case(&parsed.text[whole.clone()]);
        if !is_listed && whole.start <= at.start && at.end <= whole.end {
            names.add(whole);
        }
    }
    names.list.retain(|product| !entry.names().any(|name| name.eq_ignore_ascii_case(product)));
    names.list
}

/// The header's own products in order, except that libraries come after the software that uses them.
pub fn products(parsed: &ParsedHeader<'_>, is_wanted: impl Fn(&Part) -> bool) -> Products {
    let mut names = CandidateList { parsed, list: Products::new() };
    let parts = |library| {
        let is_library = |part: &Part| {
            let start = part.product.name.start;
            parsed.mentions.iter().any(|(_, mention)| mention.at.start == start && mention.is_library())
        };
        let is_wanted = &is_wanted;
        (parsed.parts.iter())
            .filter(move |part| part.is_name() && is_wanted(part) && is_library(part) == library)
    };
    for part in parts(false).chain(parts(true)) {
        if names.list.len() >= MAX_CANDIDATES {
            break;
        }
        names.add(part.product.name.clone());
        if parsed.text_of(part).contains(&b' ') {
            names.add_inner(part.product.name.clone());
        }
    }
    names.list
}

struct CandidateList<'r, 'a> {
    parsed: &'r ParsedHeader<'a>,
    list: Products,
}

impl CandidateList<'_, '_> {
    fn add(&mut self, at: Range<usize>) {
        let name = &self.parsed.header[self.parsed.less_version(at)];
        // In a robots.txt a `#` begins a comment, so no group could have the rest of the name.
        let name = name[..memchr::memchr(b'#', name).unwrap_or(name.len())].trim_ascii_end();
        let is_new = || !self.list.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name));
        // A bare `*` would put a browser in the group for all crawlers.
        let has_word = name.iter().any(u8::is_ascii_alphanumeric);
        if self.list.len() < MAX_CANDIDATES && has_word && is_name(name) && is_new() {
            self.list.extend(str::from_utf8(name).map(Box::from));
        }
    }

    /// `QuillBot by Acme`, `Quillscope crawler` and `Mobile Quillscope` each hold a shorter name.
    fn add_inner(&mut self, phrase: Range<usize>) {
        let ParsedHeader { vocabulary, text, .. } = self.parsed;
        let (mut start, mut telling, mut count) = (phrase.start, 0..0, 0);
        for token in text[phrase].split(|&byte| byte == b' ') {
            let at = start..start + token.len();
            start = at.end + 1;
            if matches!(token, b"bot" | b"robot" | b"crawler" | b"spider" | b"scraper") {
                continue;
            }
            let signs = vocabulary.read(text, at.clone(), |_| {});
            if signs.has(Signs::BOT) {
                self.add(at.clone());
            }
            if !signs.has(Signs::BROWSER | Signs::PLATFORM) {
                (telling, count) = (at, count + 1);
            }
        }
        if count == 1 {
            self.add(telling);
        }
    }
}
