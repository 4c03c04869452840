//! A header's products, each with what its words suggest and where it stands.

use std::ops::Range;

use memchr::memmem;
use smallvec::SmallVec;

use super::{
    header::{self, Contact, Form, Product},
    vocabulary::{Mention, Signs, Vocabulary},
};

pub struct ParsedHeader<'a> {
    pub vocabulary: &'a Vocabulary,
    pub header: &'a [u8],
    /// The header in lower case.
    pub text: &'a [u8],
    pub parts: SmallVec<[Part; 24]>,
    /// Listed names, each with the index of its part.
    pub mentions: SmallVec<[(usize, Mention<'a>); 4]>,
    /// Of the whole header, less its contact addresses.
    pub signs: Signs,
    /// It has a contact address or `compatible; Name`, as software that is no browser does.
    pub introduces_itself: bool,
}

pub struct Part {
    pub product: Product,
    pub signs: Signs,
    /// The leading product, or the one after `compatible;`.
    pub is_prominent: bool,
    is_introduction: bool,
    /// It may be the model of a phone or television, which can be called anything.
    pub is_device: bool,
}

impl Part {
    pub fn is_product(&self) -> bool {
        matches!(self.product.form, Form::Bare | Form::Versioned) && !self.is_device
    }

    pub fn is_versioned(&self) -> bool {
        self.product.form == Form::Versioned
    }

    /// A product with more to it than the words of browsers and platforms, a locale or a model number.
    pub fn is_name(&self) -> bool {
        let is_short_name = self.is_prominent && self.signs == Signs::default();
        self.is_product() && (self.signs.has(Signs::UNFAMILIAR | Signs::APP) || is_short_name)
    }
}

impl<'a> ParsedHeader<'a> {
    /// Starts empty, to be filled in place: it is too large to move cheaply.
    pub fn new(vocabulary: &'a Vocabulary, header: &'a [u8], text: &'a [u8]) -> Self {
        let (parts, mentions) = (SmallVec::new(), SmallVec::new());
        Self { vocabulary, header, text, parts, mentions, signs: Signs::default(), introduces_itself: false }
    }

    pub fn read_products(&mut self) {
        header::split(self.text, |product| self.add(product));
    }

    fn add(&mut self, product: Product) {
        let index = self.parts.len();
        let mut signs =
            self.vocabulary.read(self.text, product.name.clone(), |found| self.mentions.push((index, found)));
        // Operators call the fetcher that acts for one person `Name-User`.
        if self.text[product.name.clone()].ends_with(b"-user") {
            signs |= Signs::TOOL;
        }
        let follows_compatible = self.parts.last().is_some_and(|last| self.text_of(last) == b"compatible");
        // Browsers end these brackets at `like Gecko`. Fetchers add their name: `(KHTML, like Gecko; Heron)`.
        let extends_engine = signs.has(Signs::UNFAMILIAR)
            && product.comment != 0
            && matches!(&self.parts[..], [.., khtml, gecko]
                if khtml.product.comment == product.comment
                    && self.text_of(khtml) == b"khtml"
                    && self.text_of(gecko) == b"gecko");
        let is_prominent = index == 0 || follows_compatible;
        let is_contact = product.form == Form::Contact;
        // A server's own domain may hold any word, so `+https://robot.example` says nothing of the software.
        if signs.has(Signs::CRAWLER) {
            if is_contact {
                let Contact { local, is_url, .. } = Contact::new(self.text, product.name.clone());
                let own = self.vocabulary.read(self.text, local, |_| {});
                // Anybody's mailbox may be called `research`.
                signs = signs.without(Signs::CRAWLER) | if is_url { own } else { own.without(Signs::TRADE) };
            } else if !is_prominent && self.is_bare_domain(&product) && !self.text.starts_with(b"mozilla") {
                signs = signs.without(Signs::CRAWLER);
            }
        }
        if !is_contact {
            self.signs |= signs;
        }
        let is_foreign = signs.has(Signs::UNFAMILIAR | Signs::APP) && !signs.has(Signs::BROWSER);
        let is_introduction = is_contact || ((follows_compatible || extends_engine) && is_foreign);
        self.introduces_itself |= is_introduction;
        self.parts.push(Part { product, signs, is_prominent, is_introduction, is_device: false });
    }

    /// `heron.example`, but not the product `heron.example/1.0`.
    pub fn is_bare_domain(&self, product: &Product) -> bool {
        let has_version = matches!(self.text[product.name.end..], [b'/', b'0'..=b'9', ..]);
        !has_version && header::is_domain(&self.text[product.name.clone()])
    }

    /// Whether the header is written as Googlebot's is: `compatible; Heron/1.0; +https://heron.example/about`.
    ///
    /// The link must lead to a page, or to a site of the same name. A link to any other site is how a server that
    /// anyone hosts gives its own address.
    pub fn has_crawler_form(&self) -> bool {
        let is_introduced =
            |pair: &&[Part]| self.text_of(&pair[0]) == b"compatible" && pair[1].is_introduction;
        let Some([_, named]) = self.parts.windows(2).find(is_introduced) else { return false };
        let name = self.text_of(named).split(|byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
        self.parts.iter().filter(|part| part.product.form == Form::Contact).any(|part| {
            let Contact { host, local, is_url } = Contact::new(self.text, part.product.name.clone());
            let is_its_own_site = name.len() >= 3 && memmem::find(&self.text[host], name).is_some();
            is_url && (!local.is_empty() || is_its_own_site)
        })
    }

    /// On Apple's systems a browser inside an app has the system's build or WebKit's frozen version, but does not
    /// claim to be Safari.
    pub fn is_webview(&self) -> bool {
        let is_apples = |part: &Part| {
            let version = self.text[part.product.name.start..].strip_prefix(b"applewebkit/");
            version.is_some_and(|version| version.starts_with(header::APPLES_WEBKIT))
        };
        self.signs.has(Signs::WEBVIEW)
            || (!self.has_product(b"safari")
                && ((self.has_product(b"mobile") && !self.has_product(b"iemobile"))
                    || self.parts.iter().any(is_apples)))
    }

    /// Whether an app sent this, from a browser of its own or natively.
    pub fn is_app(&self) -> bool {
        self.is_webview() || (self.signs.has(Signs::NATIVE) && !self.signs.has(Signs::BROWSER))
    }

    /// Whether a versioned product ends in this word.
    pub fn has_product(&self, word: &[u8]) -> bool {
        self.parts.iter().any(|part| part.is_versioned() && self.text_of(part).ends_with(word))
    }

    /// Marks the parts that may be a device's model. Browsers put it in the brackets that name the system, or in the
    /// next ones. Apps put it in any brackets.
    pub fn mark_devices(&mut self, is_app: bool) {
        if !self.signs.has(Signs::DEVICE) {
            return;
        }
        let (mut follows_system, mut follows_browser) = (false, false);
        for run in self.parts.chunk_by_mut(|a, b| a.product.comment == b.product.comment) {
            let Some(last) = run.last() else { continue };
            let in_brackets = last.product.comment != 0;
            let holds_model = in_brackets
                && !run.iter().any(|part| part.is_introduction)
                && (is_app || follows_system || run.iter().any(|part| part.signs.has(Signs::DEVICE)));
            follows_system = !in_brackets
                && last.signs.has(Signs::DEVICE)
                && (last.is_prominent || !last.signs.has(Signs::BROWSER));
            for part in run {
                // Outside brackets a model shows by its capitals, as in `CUBOT_X19/V1`. Bots append their products.
                let is_shouted = !self.introduces_itself
                    && part.signs.has(Signs::BOT)
                    && !(follows_browser && part.is_versioned())
                    && self.header[part.product.name.clone()].windows(3).any(|three| three == b"BOT");
                part.is_device = holds_model || is_shouted;
                follows_browser |= part.signs.has(Signs::BROWSER);
            }
        }
    }

    /// A bot that gives its own name first is not a search engine that it goes on to mention.
    /// `HeronBot/1.0 (Googlebot-compatible)` obeys its own group, and is no impostor.
    pub fn mark_likenesses(&mut self) {
        let is_own_name = |part: &Part| part.is_prominent && part.is_product() && part.signs.has(Signs::BOT);
        let Some(own) = self.parts.iter().position(is_own_name) else { return };
        for (index, mention) in &self.mentions {
            if *index > own && mention.entry.search_engine && self.mentions[0].0 > own {
                self.parts[*index].product.form = Form::Likeness;
            }
        }
    }

    pub fn text_of(&self, part: &Part) -> &'a [u8] {
        &self.text[part.product.name.clone()]
    }

    /// `Foo` of `Foo-1.2`, `Foo_v1.2` and `Foo:`.
    pub fn less_version(&self, at: Range<usize>) -> Range<usize> {
        let name = &self.text[at.clone()];
        // The limit keeps a long run of dashes from costing its square.
        let last_dot = name[..name.len().min(96)].iter().rposition(|&byte| byte == b'.').unwrap_or(0);
        let starts_version =
            |&cut: &usize| matches!(name[cut], b'-' | b'_' | b':') && header::is_version(&name[cut + 1..]);
        let name = &name[..(1..last_dot).find(starts_version).unwrap_or(name.len())];
        let last = name.iter().rposition(|byte| !matches!(byte, b'-' | b'_' | b':' | b'.' | b'='));
        at.start..at.start + last.map_or(0, |last| last + 1)
    }
}
