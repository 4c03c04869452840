//! Each thread's memory of the headers that it has read.
//!
//! It is a set-associative cache that admits a header on its second visit. So a scraper that never repeats a header
//! evicts nothing, memory is fixed, and nothing pauses to sweep it.
//!
//! A header is also remembered with its versions zeroed, since those are what such a scraper varies.
//!
//! A header is known by its hash alone, so a look-up reads one cache line. The hash is SipHash under a secret key:
//! nobody can aim for a collision, and by chance about one new header in 10^15 meets another's.

use std::{
    cell::RefCell,
    hash::{BuildHasher, Hasher, RandomState},
    sync::Arc,
};

use super::{header::zero_versions, identity::Identity};

const SETS: usize = 4096;
const WAYS: usize = 4;
const FILTER_WORDS: usize = 4096;

/// `identify` is given the header with its versions zeroed.
pub fn get(catalog: u64, header: &[u8], identify: impl FnOnce(&[u8]) -> Identity) -> Arc<Identity> {
    thread_local!(static CACHE: RefCell<IdentityCache> = RefCell::new(IdentityCache::new()));
    CACHE.with_borrow_mut(|cache| cache.get(catalog, header, identify))
}

struct IdentityCache {
    key: RandomState,
    sets: Box<[CacheSet]>,
    seen: BloomFilter,
    /// Shared by every plain browser on this thread: no allocation, and no count that other cores write.
    person: Arc<Identity>,
}

/// The newest entry comes first.
#[derive(Clone, Default)]
#[repr(align(64))]
struct CacheSet([Option<(u64, Arc<Identity>)>; WAYS]);

impl IdentityCache {
    fn new() -> Self {
        let sets = vec![CacheSet::default(); SETS].into();
        let seen = BloomFilter { words: vec![0; FILTER_WORDS].into(), count: 0 };
        Self { key: RandomState::new(), sets, seen, person: Arc::new(Identity::PERSON) }
    }

    fn get(
        &mut self,
        catalog: u64,
        header: &[u8],
        identify: impl FnOnce(&[u8]) -> Identity,
    ) -> Arc<Identity> {
        let hash = self.hash(catalog, header);
        if let Some(identity) = self.find(hash) {
            return identity;
        }
        let zeroed = zero_versions(header);
        let zeroed_hash = self.hash(catalog, &zeroed);
        let identity = self.find(zeroed_hash).unwrap_or_else(|| {
            let identity = identify(&zeroed);
            let identity =
                if identity == Identity::PERSON { self.person.clone() } else { Arc::new(identity) };
            self.offer(zeroed_hash, &identity);
            identity
        });
        if hash != zeroed_hash {
            self.offer(hash, &identity);
        }
        identity
    }

    fn hash(&self, catalog: u64, header: &[u8]) -> u64 {
        let mut hasher = self.key.build_hasher();
        hasher.write_u64(catalog);
        hasher.write(header);
        hasher.finish()
    }

    fn find(&self, hash: u64) -> Option<Arc<Identity>> {
        let CacheSet(set) = &self.sets[hash as usize % SETS];
        set.iter().flatten().find(|(other, _)| *other == hash).map(|(_, identity)| Arc::clone(identity))
    }

    /// Keeps an identity if it has been offered before.
    fn offer(&mut self, hash: u64, identity: &Arc<Identity>) {
        if self.seen.check_and_insert((hash >> 32) as u32) {
            let CacheSet(set) = &mut self.sets[hash as usize % SETS];
            set.rotate_right(1);
            set[0] = Some((hash, Arc::clone(identity)));
        }
    }
}

/// Remembers which headers have come recently, in a few bits each.
struct BloomFilter {
    words: Box<[u64]>,
    count: usize,
}

impl BloomFilter {
    /// Notes a hash, and says whether it was probably there.
    fn check_and_insert(&mut self, hash: u32) -> bool {
        // At four headers a word, about one newcomer in fifty passes for a returning one.
        if self.count == 4 * FILTER_WORDS {
            self.words.fill(0);
            self.count = 0;
        }
        let bits = 1 << (hash >> 26) | 1 << (hash >> 20 & 63);
        let word = &mut self.words[hash as usize % FILTER_WORDS];
        let was_seen = *word & bits == bits;
        *word |= bits;
        self.count += usize::from(!was_seen);
        was_seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn visit(cache: &mut IdentityCache, header: &str, times: usize) {
        (0..times).for_each(|_| drop(cache.get(0, header.as_bytes(), |_| Identity::PERSON)));
    }

    #[test]
    fn a_flood_of_fresh_headers_leaves_the_regulars_in_place() {
        let mut cache = IdentityCache::new();
        visit(&mut cache, "regular", 2);
        (0..2 * SETS * WAYS).for_each(|n| visit(&mut cache, &format!("fresh-{n}"), 1));
        cache.get(0, b"regular", |_| panic!("it was forgotten"));
    }

    #[test]
    fn a_known_header_is_not_read_again_for_new_version_numbers() {
        let mut cache = IdentityCache::new();
        visit(&mut cache, "Mozilla/5.0 (X11) Firefox/140.0", 1);
        visit(&mut cache, "Mozilla/5.0 (X11) Firefox/141.0.2", 1);
        cache.get(0, b"Mozilla/4 (X11) Firefox/9.9", |_| panic!("it was read again"));
        for other in ["Mozilla/5.0 (X11) Firefox/140.0bot", "Mozilla/5.0 (X11) Firefox/1/008"] {
            let identity = cache.get(0, other.as_bytes(), |_| Identity::NAMELESS_CRAWLER);
            assert_eq!(*identity, Identity::NAMELESS_CRAWLER);
        }
    }

    #[test]
    fn each_header_and_each_catalog_keeps_its_own_identity() {
        let mut cache = IdentityCache::new();
        let named = |name: &str| Identity { products: [name.into()].into(), ..Identity::NAMELESS_CRAWLER };
        for (number, catalog) in
            (0..3 * SETS * WAYS).flat_map(|number| [0, 1, 0, 1, 0].map(|it| (number, it)))
        {
            let (header, name) = (format!("regular-{number}"), format!("{number} in {catalog}"));
            assert_eq!(cache.get(catalog, header.as_bytes(), |_| named(&name)).name(), Some(&*name));
        }
    }
}
