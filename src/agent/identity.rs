//! Who a visitor says that it is.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{entry::Entry, kind::Kind};

/// What a header says of its sender, whatever any robots.txt holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub(super) kind: Kind,
    /// Names as the header spells them. They come before the entry's own.
    pub(super) products: Products,
    pub(super) entry: Option<Arc<Entry>>,
}

/// Most headers have one, which then costs a cached identity no further cache miss.
pub(super) type Products = SmallVec<[Box<str>; 1]>;

impl Identity {
    pub(super) const PERSON: Self =
        Self { kind: Kind::Browser, products: Products::new_const(), entry: None };
    /// A crawler that only the `*` group binds.
    pub const NAMELESS_CRAWLER: Self =
        Self { kind: Kind::Crawler, products: Products::new_const(), entry: None };

    /// A browser that has candidates is judged as a crawler if one of them has a group.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Printable ASCII, at most 64 bytes. A browser has none.
    pub fn name(&self) -> Option<&str> {
        match (&self.entry, self.kind) {
            (Some(entry), _) => Some(&entry.name),
            (None, Kind::Browser) => None,
            (None, _) => self.products.first().map(|name| &**name),
        }
    }

    /// The robots.txt names that it answers to. The first that has a group wins.
    pub fn candidates(&self) -> impl Iterator<Item = &str> {
        self.products.iter().map(|name| &**name).chain(self.entry.iter().flat_map(|entry| entry.candidates()))
    }

    pub fn entry(&self) -> Option<&Arc<Entry>> {
        self.entry.as_ref()
    }

    /// False for crawlers that their operator tells to ignore the `*` group.
    pub fn reads_star(&self) -> bool {
        self.entry.as_ref().is_none_or(|entry| entry.reads_star)
    }

    /// The names of other crawlers that send this same header. What their groups allow is not refused.
    pub fn shares_header_with(&self) -> &[String] {
        self.entry.as_ref().map_or(&[], |entry| &entry.shares_header_with)
    }

    /// True for a tool, such as Wget, that can also be told to copy a whole site.
    pub fn can_recurse(&self) -> bool {
        self.kind == Kind::Tool && self.entry.as_ref().is_some_and(|entry| entry.can_recurse)
    }

    /// The same visitor, once it has been seen to follow a link.
    pub fn into_crawler(self) -> Self {
        Self { kind: Kind::Crawler, ..self }
    }

    /// Who this visitor is, given a valid signature by `signer`.
    ///
    /// `None` if the header names another crawler or listed tool. A signature must not free it from that one's group.
    pub fn signed_by(&self, signer: &Arc<Entry>) -> Option<Self> {
        match &self.entry {
            Some(entry) if Arc::ptr_eq(entry, signer) => Some(self.clone()),
            Some(entry) if !entry.purpose.fetches_for_other_software() => None,
            _ if self.kind == Kind::Crawler => None,
            _ => {
                Some(Self { kind: signer.kind, products: Products::new_const(), entry: Some(signer.clone()) })
            }
        }
    }
}

/// Names reach headers, logs and metrics, so they are short and plain.
pub fn is_name(text: &[u8]) -> bool {
    (1..=64).contains(&text.len()) && text.iter().all(|byte| matches!(byte, b' '..=b'~'))
}
