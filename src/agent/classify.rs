//! From a header to an identity. Where the signs conflict, the reading that spares a person wins.

use smallvec::SmallVec;

use super::{
    candidates,
    header::{self, Form},
    identity::Identity,
    kind::Kind,
    parsed::{ParsedHeader, Part},
    purpose::Purpose,
    vocabulary::{Mention, Signs, Vocabulary},
};

/// No honest client names itself later than in the first kilobyte.
pub fn part_read(header: &[u8]) -> &[u8] {
    &header[..header.len().min(1024)]
}

/// `header` is [`part_read`] of what was sent, after [`header::zero_versions`].
pub fn identify(vocabulary: &Vocabulary, header: &[u8]) -> Identity {
    let mut text = SmallVec::<[u8; 256]>::from_slice(header);
    text.make_ascii_lowercase();
    let mut parsed = ParsedHeader::new(vocabulary, header, &text);
    parsed.read_products();

    let shape = Shape::of(&parsed);
    let is_familiar = !parsed.signs.has(Signs::UNFAMILIAR) && parsed.mentions.is_empty();
    if shape.is_browser() && (is_familiar || parsed.has_product(b"electron")) {
        return Identity::PERSON;
    }
    parsed.mark_devices(shape.is_app());
    parsed.mark_likenesses();
    listed(&parsed, shape).unwrap_or_else(|| unlisted(&parsed, shape))
}

/// What sort of software writes a header like this one, whatever it is called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// It has a contact address or `compatible; Name`.
    Introduced,
    Browser,
    InAppBrowser,
    NativeApp,
    Plain,
}

impl Shape {
    fn of(parsed: &ParsedHeader<'_>) -> Self {
        match parsed.signs {
            _ if parsed.introduces_itself => Self::Introduced,
            signs if signs.has(Signs::BROWSER) && parsed.is_webview() => Self::InAppBrowser,
            signs if signs.has(Signs::BROWSER) => Self::Browser,
            // Anywhere else in a header this browser's name is an ordinary word.
            _ if parsed.text.starts_with(b"links (") => Self::Browser,
            signs if signs.has(Signs::NATIVE) => Self::NativeApp,
            _ => Self::Plain,
        }
    }

    fn is_browser(self) -> bool {
        matches!(self, Self::Browser | Self::InAppBrowser)
    }

    /// Apps are called anything, `Yeti` and `Spider Solitaire` included.
    fn is_app(self) -> bool {
        matches!(self, Self::InAppBrowser | Self::NativeApp)
    }

    /// Whether a part may name the sender. In a browser's header, words in place of a version are a build or a model.
    fn may_name(self, part: &Part) -> bool {
        part.is_product() || (part.product.form == Form::Detail && !part.is_device && !self.is_browser())
    }
}

/// The visitor of the longest listed name that counts. An API library outranks other names, and they a general one.
fn listed(parsed: &ParsedHeader<'_>, shape: Shape) -> Option<Identity> {
    let (index, mention) = (parsed.mentions.iter().rev())
        .filter(|(index, mention)| counts(parsed, shape, *index, mention))
        // Of equals this takes the last, which is the first in the header.
        .max_by_key(|(_, mention)| {
            (mention.entry.purpose == Purpose::Api, !mention.is_library(), mention.at.len())
        })?;
    let products = candidates::around(parsed, &parsed.parts[*index], mention);
    Some(Identity { kind: mention.entry.kind, products, entry: Some(mention.entry.clone()) })
}

/// Whether a listed name in the header is the sender's own, and not an app, a device or a library that shares it.
fn counts(parsed: &ParsedHeader<'_>, shape: Shape, index: usize, mention: &Mention<'_>) -> bool {
    let (part, entry) = (&parsed.parts[index], mention.entry);
    // No phone or app is called Storebot-Google.
    let is_unmistakable = part.signs.has(Signs::BOT) && !entry.leading_only;
    if !(shape.may_name(part) || (is_unmistakable && part.is_versioned())) {
        return false;
    }
    let may_be_the_app = match shape {
        Shape::InAppBrowser => entry.purpose != Purpose::Copier || entry.leading_only,
        Shape::NativeApp => {
            entry.kind == Kind::Crawler && (entry.purpose != Purpose::Copier || entry.leading_only)
        }
        _ => false,
    };
    // In `Mozilla/5.0 Heron/1.0 (+https://heron.example)` the only name is the sender's, although it does not lead.
    let is_only_name = || {
        shape == Shape::Introduced
            && part.is_versioned()
            && !parsed.is_app()
            && parsed.parts.iter().filter(|part| part.is_name()).count() == 1
    };
    let is_whole_product = || {
        (part.is_prominent || is_only_name()) && parsed.less_version(part.product.name.clone()) == mention.at
    };
    let has_user = || {
        (entry.purpose == Purpose::Library && shape.is_browser())
            || (parsed.parts.iter().enumerate())
                .any(|(other, part)| other != index && part.is_name() && part.is_prominent)
            || parsed.parts.iter().any(|part| part.signs.has(Signs::BOT) && part.is_product())
    };
    (is_unmistakable || !may_be_the_app)
        && (!entry.leading_only || is_whole_product())
        && !(mention.is_library() && has_user())
}

/// A visitor that answers to the header's own products.
fn unlisted(parsed: &ParsedHeader<'_>, shape: Shape) -> Identity {
    let in_name = |sign| parsed.parts.iter().any(|part| part.signs.has(sign) && shape.may_name(part));
    let kind = match shape {
        Shape::InAppBrowser => Kind::Browser,
        Shape::NativeApp => Kind::Tool,
        Shape::Browser if !in_name(Signs::UNFAMILIAR) => return Identity::PERSON,
        _ if in_name(Signs::TOOL) => Kind::Tool,
        _ if in_name(Signs::BOT) || str::from_utf8(parsed.header).is_ok_and(woothee::is_crawler) => {
            Kind::Crawler
        }
        Shape::Browser if in_name(Signs::AUTOMATION | Signs::CRAWL) || names_a_site(parsed) => Kind::Tool,
        Shape::Browser => Kind::Browser,
        Shape::Introduced if introduces_a_crawler(parsed, in_name) => Kind::Crawler,
        Shape::Plain if in_name(Signs::CRAWL) || says_search_engine(parsed) => Kind::Crawler,
        Shape::Introduced | Shape::Plain => Kind::Tool,
    };
    let products =
        candidates::products(parsed, |part| kind != Kind::Browser || may_be_a_crawler(parsed, shape, part));
    Identity { kind, products, entry: None }
}

/// Weighs the lesser signs of a header that has a contact address or `compatible; Name`, and no bot word in its name.
fn introduces_a_crawler(parsed: &ParsedHeader<'_>, in_name: impl Fn(Signs) -> bool) -> bool {
    let in_contact =
        |sign| parsed.parts.iter().any(|part| part.signs.has(sign) && part.product.form == Form::Contact);
    let anywhere = |sign| in_name(sign) || in_contact(sign);
    // Some crawlers add nothing to a browser's header but a link to their own site.
    let links_to_a_crawler = || {
        parsed.signs.has(Signs::BROWSER)
            && parsed.mentions.iter().any(|(index, Mention { entry, .. })| {
                parsed.parts[*index].product.form == Form::Contact
                    && entry.kind == Kind::Crawler
                    && !entry.leading_only
            })
    };
    let has_weak_signs = || {
        !anywhere(Signs::TOOL | Signs::AUTOMATION | Signs::SERVICE)
            && (in_contact(Signs::CRAWLER) || parsed.has_crawler_form() || links_to_a_crawler())
    };
    (in_contact(Signs::BOT) && !in_contact(Signs::TOOL))
        || (!parsed.is_app() && (in_name(Signs::CRAWLER) || has_weak_signs()))
}

fn says_search_engine(parsed: &ParsedHeader<'_>) -> bool {
    memchr::memmem::find(parsed.text, b"search engine").is_some()
}

/// Whether a desktop browser's header holds a bare domain. Only Internet Explorer's add-ons put one there for a person.
fn names_a_site(parsed: &ParsedHeader<'_>) -> bool {
    let is_site = |part: &Part| {
        part.signs.has(Signs::UNFAMILIAR)
            && parsed.is_bare_domain(&part.product)
            && header::has_common_tld(parsed.text_of(part))
    };
    !parsed.signs.has(Signs::DEVICE)
        && !parsed.has_product(b"trident")
        && !parsed.parts.iter().any(|part| parsed.text_of(part) == b"msie")
        && parsed.parts.iter().any(is_site)
}

/// Whether a product in a browser's header makes it a crawler, should robots.txt name that product.
fn may_be_a_crawler(parsed: &ParsedHeader<'_>, shape: Shape, part: &Part) -> bool {
    // A listed name that did not count is one that people's apps send too.
    let is_listed = || parsed.mentions.iter().any(|(_, mention)| mention.at == part.product.name);
    let is_foreign = match shape {
        Shape::InAppBrowser => part.signs.has(Signs::BOT),
        _ => part.signs.has(Signs::UNFAMILIAR) && !part.signs.has(Signs::BROWSER),
    };
    part.is_versioned() && is_foreign && !is_listed()
}
