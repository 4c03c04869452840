//! The crawler list, compiled for look-up.

use std::{
    fmt,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, Ordering},
    },
};

use foldhash::HashMap;

use super::{
    cache, classify, data, entry::Entry, header::zero_versions, identity::Identity, vocabulary::Vocabulary,
};
use crate::{message::Failure, toml_file::TomlFile};

pub struct Catalog {
    /// Tells this catalog's cached identities from those of the one that it replaced.
    serial: u64,
    entries: Vec<Arc<Entry>>,
    by_name: HashMap<String, Arc<Entry>>,
    by_signer: HashMap<String, Arc<Entry>>,
    vocabulary: Vocabulary,
}

impl Catalog {
    pub fn builtin() -> Arc<Self> {
        static BUILTIN: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
            Arc::new(Catalog::with_overrides("", b"").expect("tests load the built-in list"))
        });
        BUILTIN.clone()
    }

    /// The built-in list with an owner's file laid over it. `name` is what errors call that file.
    pub fn with_overrides(name: impl ToString, content: &[u8]) -> Result<Self, Failure> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let entries = data::entries(&TomlFile::decode(name, content)?)?;
        let by_name: HashMap<_, _> = entries
            .iter()
            .flat_map(|entry| entry.names().map(|name| (name.to_ascii_lowercase(), entry.clone())))
            .collect();
        let by_signer =
            entries.iter().filter_map(|entry| Some((entry.signer.clone()?, entry.clone()))).collect();
        let vocabulary = Vocabulary::new(by_name.iter().filter(|(_, entry)| entry.in_headers));
        Ok(Self { serial: SERIAL.fetch_add(1, Ordering::Relaxed), entries, by_name, by_signer, vocabulary })
    }

    /// Reads a header, of which only the first kilobyte counts. An absent header is `b""`.
    pub fn identify(&self, header: &[u8]) -> Identity {
        classify::identify(&self.vocabulary, &zero_versions(classify::part_read(header)))
    }

    /// As [`Self::identify`], through a bounded cache of this thread's own.
    pub fn identify_cached(&self, header: &[u8]) -> Arc<Identity> {
        cache::get(self.serial, classify::part_read(header), |zeroed| {
            classify::identify(&self.vocabulary, zeroed)
        })
    }

    pub fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    /// Finds an entry by its name or an alias, in any letter case.
    pub fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.by_name.get(&name.to_ascii_lowercase())
    }

    /// Finds the entry that signs as `origin`, such as `https://chatgpt.com`.
    pub fn signer(&self, origin: &str) -> Option<&Arc<Entry>> {
        self.by_signer.get(&origin.strip_suffix('/').unwrap_or(origin).to_ascii_lowercase())
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog").field("entries", &self.entries.len()).finish_non_exhaustive()
    }
}
