//! Cuts a lower-cased header into products. It knows punctuation, and no names.

use std::ops::Range;

use memchr::{memchr_iter, memmem};
use smallvec::SmallVec;

/// A run of words up to a version or a delimiter: `Microsoft Office` in `Microsoft Office/16.0 (Windows)`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Product {
    pub name: Range<usize>,
    pub form: Form,
    /// The number of the outermost brackets around it, from 1; 0 outside any.
    pub comment: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `Foo`, or `Foo 1.0`.
    Bare,
    /// `Foo/1.0`.
    Versioned,
    /// Words where a version belongs: `Nutch` in `Foo/Nutch-1.4`.
    Detail,
    /// A URL or a mail address.
    Contact,
    /// `Googlebot` in `like Googlebot`.
    Likeness,
}

/// Calls `found` with each product, in order.
pub fn split(text: &[u8], found: impl FnMut(Product)) {
    let mut splitter = Splitter { text, found, open: None, is_likeness: false, comment: 0 };
    let (mut at, mut depth, mut comments) = (0, 0_u16, 0_u16);
    while let Some(&byte) = text.get(at) {
        match CLASSES[usize::from(byte)] {
            SPACE => {}
            DELIMITER => {
                splitter.close(Form::Bare);
                match byte {
                    b'(' | b'[' => {
                        comments += u16::from(depth == 0);
                        depth += 1;
                    }
                    b')' | b']' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                splitter.comment = if depth == 0 { 0 } else { comments };
            }
            _ => {
                at = splitter.token(at);
                continue;
            }
        }
        at += 1;
    }
    splitter.close(Form::Bare);
}

struct Splitter<'a, F> {
    text: &'a [u8],
    found: F,
    /// The words of the product that has begun.
    open: Option<Range<usize>>,
    is_likeness: bool,
    comment: u16,
}

impl<F: FnMut(Product)> Splitter<'_, F> {
    /// Takes the token that starts here, and returns its end.
    fn token(&mut self, start: usize) -> usize {
        let (slash, name_marks) = self.run(start, SLASH);
        let (end, marks) = self.run(slash, 0);
        let (name, version) = (&self.text[start..slash], &self.text[slash..end]);
        let is_number = is_version(name);
        if ((name_marks | marks) & AT != 0 && is_mail(&self.text[start..end]))
            || (name_marks & (DOT | COLON) != 0 && !is_number && is_url(name, version))
        {
            self.close(Form::Bare);
            self.emit(start..end, Form::Contact);
        } else if name == b"like" {
            self.close(Form::Bare);
            self.is_likeness = true;
        } else if is_number {
            self.close(Form::Bare);
        } else {
            self.open.get_or_insert(start..slash).end = slash;
            if !version.is_empty() {
                self.close(Form::Versioned);
            } else if self.is_likeness && name == b"gecko" {
                // Internet Explorer ends in a bare `like Gecko`, and what follows is a product of its own.
                self.close(Form::Bare);
            }
            if version.get(1..).is_some_and(|version| !is_version(version)) {
                self.emit(slash + 1..end, Form::Detail);
            }
        }
        end
    }

    /// Runs to a separator or a byte of class `stop`, and returns where, with the classes that it passed.
    fn run(&self, start: usize, stop: u8) -> (usize, u8) {
        let (mut at, mut passed) = (start, 0);
        while let Some(&byte) = self.text.get(at) {
            let class = CLASSES[usize::from(byte)];
            if class & (SPACE | DELIMITER | stop) != 0 {
                break;
            }
            passed |= class;
            at += 1;
        }
        (at, passed)
    }

    fn close(&mut self, form: Form) {
        if let Some(name) = self.open.take() {
            self.emit(name, if self.is_likeness { Form::Likeness } else { form });
        }
        self.is_likeness = false;
    }

    fn emit(&mut self, name: Range<usize>, form: Form) {
        (self.found)(Product { name, form, comment: self.comment });
    }
}

/// `5.0`, `v2`, `3.0x` and a lone dash, but not `360Spider`.
pub fn is_version(token: &[u8]) -> bool {
    let number = token.strip_prefix(b"v").unwrap_or(token);
    match number.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => !token.iter().any(u8::is_ascii_alphanumeric),
        digits => number[digits..].iter().take_while(|byte| byte.is_ascii_alphabetic()).take(3).count() < 3,
    }
}

/// The header with each version that is only a number replaced by `0`. It splits into the same products.
#[inline]
pub fn zero_versions(header: &[u8]) -> SmallVec<[u8; 256]> {
    let is_of = |byte: u8, classes: u8| CLASSES[usize::from(byte)] & classes != 0;
    let (mut zeroed, mut copied) = (SmallVec::new(), 0);
    for slash in memchr_iter(b'/', header) {
        let (before, after) = (&header[..slash], &header[slash + 1..]);
        let length = after.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
        if after.first().is_some_and(u8::is_ascii_digit)
            && after.get(length).is_none_or(|&next| is_of(next, SPACE | DELIMITER))
            && !after.starts_with(APPLES_WEBKIT)
            // After a second slash a number is a word, and may be a name.
            && before.iter().rfind(|&&byte| is_of(byte, SPACE | DELIMITER | SLASH)) != Some(&b'/')
        {
            zeroed.extend_from_slice(&header[copied..=slash]);
            zeroed.push(b'0');
            copied = slash + 1 + length;
        }
    }
    zeroed.extend_from_slice(&header[copied..]);
    zeroed
}

/// The one version that means something: Apple has frozen WebKit's at this.
pub const APPLES_WEBKIT: &[u8] = b"605.1.15";

/// Phones send `@` too, as in `en_US@rg=gbzzzz` and `375x812@3.0x`.
fn is_mail(token: &[u8]) -> bool {
    let host = token.rsplit(|&byte| byte == b'@').next().unwrap_or_default();
    let ending = host.rsplit(|&byte| byte == b'.').find(|label| !label.is_empty());
    ending.is_some_and(|ending| ending.len() < host.len() && ending.iter().all(u8::is_ascii_alphabetic))
}

/// A bare domain is a name, as in `archive.org/1.0`, until it has a path.
fn is_url(name: &[u8], path: &[u8]) -> bool {
    name.ends_with(b"http:")
        || name.ends_with(b"https:")
        || name.starts_with(b"www.")
        || (path.get(1..).is_some_and(|path| !is_version(path)) && has_common_tld(name))
}

pub fn has_common_tld(name: &[u8]) -> bool {
    const TLDS: [&[u8]; 9] = [b".com", b".net", b".org", b".info", b".io", b".ai", b".de", b".fr", b".ru"];
    TLDS.iter().any(|tld| name.ends_with(tld))
}

/// Whether a name is shaped like a host name: one token, with only letters after its last dot.
pub fn is_domain(name: &[u8]) -> bool {
    let tld = name.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    tld >= 2 && name[..name.len() - tld].ends_with(b".") && !name.contains(&b' ')
}

/// A URL or a mail address, cut in two.
pub struct Contact {
    pub host: Range<usize>,
    /// A URL's path, or the name of a mailbox. Unlike the host, its sender chose it to describe this software.
    pub local: Range<usize>,
    pub is_url: bool,
}

impl Contact {
    /// `at` is the place of a [`Form::Contact`] in `text`.
    pub fn new(text: &[u8], at: Range<usize>) -> Self {
        let find =
            |from: usize, needle: &[u8]| memmem::find(&text[from..at.end], needle).map(|place| from + place);
        if let (None, Some(sign)) = (find(at.start, b"/"), find(at.start, b"@")) {
            return Self { host: sign + 1..at.end, local: at.start..sign, is_url: false };
        }
        let start = find(at.start, b"//").map_or(at.start, |slashes| slashes + 2);
        let end = find(start, b"/").unwrap_or(at.end);
        let path = at.end.min(end + 1);
        // `index.html` is the folder's own page, and says nothing about indexing.
        Self { host: start..end, local: path..find(path, b"index.").unwrap_or(at.end), is_url: true }
    }
}

const SPACE: u8 = 1;
const DELIMITER: u8 = 2;
const SLASH: u8 = 4;
const DOT: u8 = 8;
const COLON: u8 = 16;
const AT: u8 = 32;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            // A plus stands before contact URLs, and some clients send it for every space.
            b' ' | b'+' => SPACE,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b';' | b',' | b'|' => DELIMITER,
            b'"' | b'\'' | b'\\' | ..b' ' | 0x7f => DELIMITER,
            b'/' => SLASH,
            b'.' => DOT,
            b':' => COLON,
            b'@' => AT,
            _ => 0,
        };
        byte += 1;
    }
    classes
};
