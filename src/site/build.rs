//! Makes the sites of one version of the config. Sites share what they can, with each other and with the last version.

use std::{path::Path, sync::Arc};

use foldhash::HashMap;

use super::{
    current::Site,
    file::FileRules,
    origin::{HostCopies, OriginLog, OriginRules, Refresher},
    reload_log::ReloadLog,
    served::ServedRules,
    services::Services,
    stored::StoredRules,
};
use crate::{
    agent::{Catalog, Purpose},
    config::GateSettings,
    deny::{Deny, DenySettings},
    fetch::Origin,
    message::Failure,
    stats::Stats,
    watch::{IfUnusable, Watched},
};

/// `origins` are in the order of the sites.
pub fn build(
    settings: &GateSettings,
    origins: &[Option<Arc<dyn Origin>>],
    previous: &[Site],
    services: &Services,
    stats: &Stats,
    catalog: &Arc<Watched<Catalog>>,
    if_unusable: IfUnusable,
) -> Result<Vec<Site>, Failure> {
    let mut builder = Builder::new(settings, previous, services, catalog, if_unusable);
    let by_name: HashMap<_, _> = previous.iter().map(|site| (&site.settings.name, site)).collect();
    let site = |index: usize| {
        let site = &settings.sites[index];
        let before = by_name.get(&site.name).copied();
        let deny = site.deny.as_ref().map(|settings| builder.deny(settings)).transpose()?;
        let file = site.robots.as_ref().map(|path| builder.file(path, deny.as_ref())).transpose()?;
        let origin = origins.get(index).and_then(Option::as_ref);
        let origin = origin.map(|origin| builder.origin(index, origin, deny.as_ref(), before));
        let logs = [
            file.as_ref().map(|(file, _)| file.log()),
            origin.as_ref().map(|rules| &*rules.refresher.log.site),
        ];
        logs.iter().flatten().for_each(|log| log.catalog.store(Arc::clone(catalog)));
        let reloads = logs.into_iter().flatten().map(|log| Arc::clone(&log.reloads));
        Ok(Site {
            index,
            settings: Arc::clone(site),
            stats: Arc::new(stats.site(&site.name, reloads)),
            queue: before.map_or_else(Arc::default, |before| Arc::clone(&before.queue)),
            file,
            origin,
            deny,
        })
    };
    (0..settings.sites.len()).map(site).collect()
}

struct Builder<'a> {
    settings: &'a GateSettings,
    services: &'a Services,
    catalog: &'a Arc<Watched<Catalog>>,
    if_unusable: IfUnusable,
    is_start: bool,
    denies: HashMap<&'a DenySettings, Arc<Deny>>,
    files: HashMap<&'a Path, Arc<FileRules>>,
    served: HashMap<(&'a Path, Option<*const Deny>), ServedRules>,
}

impl<'a> Builder<'a> {
    fn new(
        settings: &'a GateSettings,
        previous: &'a [Site],
        services: &'a Services,
        catalog: &'a Arc<Watched<Catalog>>,
        if_unusable: IfUnusable,
    ) -> Self {
        let (denies, files, served) = Default::default();
        let is_start = previous.is_empty();
        let mut builder = Self { settings, services, catalog, if_unusable, is_start, denies, files, served };
        for site in previous {
            if let Some(kept) = site.deny.as_ref().filter(|kept| kept.uses(catalog)) {
                builder.denies.insert(kept.settings(), kept.clone());
            }
            if let Some((path, (file, served))) = site.settings.robots.as_deref().zip(site.file.as_ref()) {
                builder.files.insert(path, Arc::clone(file));
                builder.served.insert((path, site.deny.as_ref().map(Arc::as_ptr)), served.clone());
            }
        }
        builder
    }

    fn deny(&mut self, settings: &'a DenySettings) -> Result<Arc<Deny>, Failure> {
        if let Some(known) = self.denies.get(settings) {
            return Ok(known.clone());
        }
        if settings.purposes.contains(&Purpose::Search) {
            tracing::warn!(
                "SEARCH ENGINES ARE SHUT OUT: `deny.purposes` holds \"search\", so they will drop the site from their results"
            );
        }
        let Services { lists, watcher, .. } = self.services;
        let deny = Arc::new(Deny::follow(settings, self.catalog, lists, watcher, self.if_unusable)?);
        self.denies.insert(settings, Arc::clone(&deny));
        Ok(deny)
    }

    fn file(
        &mut self,
        path: &'a Path,
        deny: Option<&Arc<Deny>>,
    ) -> Result<(Arc<FileRules>, ServedRules), Failure> {
        if !self.files.contains_key(path) {
            let file = FileRules::follow(path, self.services, self.catalog, self.if_unusable, self.is_start)?;
            self.files.insert(path, Arc::new(file));
        }
        let file = &self.files[path];
        let served = self.served.entry((path, deny.map(Arc::as_ptr)));
        Ok((Arc::clone(file), served.or_insert_with(|| ServedRules::new(file.rules(), deny)).clone()))
    }

    fn origin(
        &self,
        index: usize,
        origin: &Arc<dyn Origin>,
        deny: Option<&Arc<Deny>>,
        before: Option<&Site>,
    ) -> OriginRules {
        let site = &self.settings.sites[index];
        // Copies from a time with another `robots` are not what crawlers last read.
        let previous =
            before.filter(|old| old.settings.robots == site.robots).and_then(|old| old.origin.as_ref());
        let deny = deny.filter(|deny| deny.adds_lines());
        let kept = previous.map(|old| &old.refresher.copies).filter(|copies| copies.are_served_with(deny));
        let new_copies = || {
            Arc::new(HostCopies::new(
                StoredRules::new(&self.services.state, format!("site {}", site.name)),
                deny,
            ))
        };
        let refresher = Refresher {
            origin: Arc::clone(origin),
            copies: kept.map_or_else(new_copies, Arc::clone),
            hosts: Arc::clone(&self.settings.hosts),
            site: index,
            log: OriginLog::new(previous.map_or_else(
                || Arc::new(ReloadLog::new(self.catalog)),
                |old| Arc::clone(&old.refresher.log.site),
            )),
            budget: Arc::clone(&self.services.origin_budget),
            background: self.services.background.clone(),
        };
        let rules = OriginRules::new(refresher, &site.name);
        if kept.is_none() && (previous.is_some() || before.is_none()) {
            rules.restore(previous);
        }
        rules
    }
}
