//! Where a command gets its rules.

mod read;
mod site;
mod stdio;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;

pub use self::{
    read::{is_url, load_robots, read},
    site::{DenyFlags, Site},
    stdio::{Output, answer_lines, print},
};
use crate::{
    agent::Catalog,
    config::{GateSettings, RouteSettings, Settings, SiteSettings},
    deny::Deny,
    message::Failure,
    policy::{Policy, When},
    proxy::Upstream,
    request::Scheme,
    robots::RobotsTxt,
    site::{fetch_robots_blocking, read_robots},
    state::State,
};

/// How many hosts' origins are asked for their rules. Under a wildcard, clients choose the hosts in a log.
const MAX_HOSTS: usize = 256;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rules").required(true))]
pub struct Source {
    /// The robots.txt: a file or a URL
    #[arg(long, value_name = "FILE", group = "rules")]
    robots: Option<String>,
    /// Take each site's rules and settings from this config file
    #[arg(long, value_name = "FILE", group = "rules")]
    config: Option<PathBuf>,
    /// The site of the config to judge for [default: that of each URL or log line]
    #[arg(long, conflicts_with = "robots")]
    host: Option<String>,
    /// Hold tools such as curl to the `*` group too
    #[arg(long)]
    judge_tools: bool,
    /// Show who would be asked to press the button [default: as in the config, or never]
    #[arg(long, value_name = "WHEN", value_enum, ignore_case = true)]
    challenge: Option<When>,
    #[command(flatten)]
    deny: DenyFlags,
}

/// The sites that a command can judge for.
pub struct Sites {
    pub catalog: Arc<Catalog>,
    rules: Rules,
}

enum Rules {
    Given(Arc<Site>),
    Configured(Box<Configured>),
}

struct Configured {
    settings: Settings,
    host: Option<String>,
    judge_tools: bool,
    challenge: Option<When>,
    deny: DenyFlags,
    catalog: Arc<Catalog>,
    /// By site name.
    denies: HashMap<String, Option<Arc<Deny>>>,
    /// By site, the main host's rules if they could be fetched.
    main_rules: Vec<OnceLock<Option<Arc<RobotsTxt>>>>,
    /// By site name, and by host too where the origin supplies the rules.
    loaded: HashMap<(String, Option<String>), Arc<Site>>,
}

impl Source {
    pub fn of_config(config: PathBuf, host: Option<String>, deny: DenyFlags) -> Self {
        Self { robots: None, config: Some(config), host, judge_tools: false, challenge: None, deny }
    }

    pub fn load(&self) -> Result<Sites, Failure> {
        let Some(config) = &self.config else {
            let origin = self.robots.clone().expect("clap requires --robots or --config");
            let policy = Policy {
                judge_tools: self.judge_tools,
                challenge: self.challenge.unwrap_or_default(),
                ..Policy::default()
            };
            let (robots, deny) =
                (load_robots(&origin)?, self.deny.load(None, &Catalog::builtin(), &State::default())?);
            let site = Site::new(origin, robots.into(), policy, deny);
            return Ok(Sites { catalog: Catalog::builtin(), rules: Rules::Given(Arc::new(site)) });
        };
        let settings = Settings::load(config)?;
        let catalog = settings.gate.catalog()?;
        let mut configured = Configured {
            main_rules: vec![OnceLock::new(); settings.gate.sites.len()],
            settings,
            host: self.host.clone(),
            judge_tools: self.judge_tools,
            challenge: self.challenge,
            deny: self.deny.clone(),
            catalog: Arc::clone(&catalog),
            denies: HashMap::default(),
            loaded: HashMap::default(),
        };
        if self.host.is_some() {
            configured.load(None)?;
        }
        Ok(Sites { catalog, rules: Rules::Configured(Box::new(configured)) })
    }
}

impl Sites {
    /// The site for a request to `host`, which `--host` overrides. The same rules are always the same `Arc`.
    pub fn for_host(&mut self, host: Option<&str>) -> Result<Arc<Site>, Failure> {
        match &mut self.rules {
            Rules::Given(site) => Ok(site.clone()),
            Rules::Configured(configured) => configured.load(host),
        }
    }

    /// False if no site serves `host`, if `--host` chose another site, or if too many origins have been asked.
    pub fn covers(&self, host: &str) -> bool {
        let Rules::Configured(configured) = &self.rules else { return true };
        match (configured.settings.gate.site_for(Some(host)), configured.choose(Some(host))) {
            (Ok(serving), Ok((chosen, host))) => {
                serving == chosen && configured.has_room_for(&key(configured.site(chosen), host))
            }
            _ => false,
        }
    }
}

impl Configured {
    fn choose<'a>(&'a self, host: Option<&'a str>) -> Result<(usize, Option<&'a str>), Failure> {
        let host = self.host.as_deref().or(host);
        Ok((self.settings.gate.site_for(host)?, host))
    }

    fn site(&self, index: usize) -> &SiteSettings {
        &self.settings.gate.sites[index]
    }

    fn has_room_for(&self, key: &(String, Option<String>)) -> bool {
        key.1.is_none() || self.loaded.len() < MAX_HOSTS || self.loaded.contains_key(key)
    }

    /// As in the proxy, a host that the config does not name has the main host's rules if its own cannot be had.
    fn fetch(&self, index: usize, host: Option<&str>) -> Result<Arc<RobotsTxt>, Failure> {
        let Settings { gate, proxy, .. } = &self.settings;
        let fetch = |host| fetch_robots(gate, index, &proxy.routes[index], host);
        fetch(host).or_else(|failure| {
            match host.is_some_and(|host| !gate.hosts.names(&host.to_ascii_lowercase())) {
                true => self.main_rules[index].get_or_init(|| fetch(None).ok()).clone().ok_or(failure),
                false => Err(failure),
            }
        })
    }

    fn load(&mut self, host: Option<&str>) -> Result<Arc<Site>, Failure> {
        let (index, host) = self.choose(host)?;
        let settings = self.site(index);
        let key = key(settings, host);
        if let Some(site) = self.loaded.get(&key) {
            return Ok(site.clone());
        }
        if !self.has_room_for(&key) {
            return Err(Failure::new(format!("the input names more than {MAX_HOSTS} hosts"))
                .help("choose one with --host"));
        }
        let (origin, robots) = match &settings.robots {
            Some(path) => (path.display().to_string(), read_robots(path)?),
            None => (
                format!("the origin's robots.txt for {}", host.unwrap_or(&settings.name)),
                self.fetch(index, host)?,
            ),
        };
        let policy = Policy {
            judge_tools: self.judge_tools || settings.policy.judge_tools,
            challenge: self.challenge.unwrap_or(settings.policy.challenge),
            ..settings.policy.clone()
        };
        let deny = match self.denies.get(&key.0) {
            Some(deny) => deny.clone(),
            None => {
                let state = State::read_only(self.settings.process.state_dir.as_deref());
                self.deny.load(settings.deny.as_ref(), &self.catalog, &state)?
            }
        };
        self.denies.insert(key.0.clone(), deny.clone());
        let new = Site::new(origin, robots, policy, deny);
        // Such as example.com and www.example.com.
        let twin = self
            .loaded
            .iter()
            .find(|((name, _), site)| *name == key.0 && site.robots.text() == new.robots.text());
        let site = twin.map_or_else(|| Arc::new(new), |(_, site)| site.clone());
        self.loaded.insert(key, site.clone());
        Ok(site)
    }
}

/// Asks the site's origin for its own rules.
pub fn fetch_robots(
    gate: &GateSettings,
    site: usize,
    route: &RouteSettings,
    host: Option<&str>,
) -> Result<Arc<RobotsTxt>, Failure> {
    let name = gate.sites[site].name.as_str();
    let upstream =
        route.upstream.clone().ok_or_else(|| Failure::new(format!("the site {name} has no upstream")))?;
    let own_name = Some(name).filter(|name| *name != "default" && !name.starts_with('*'));
    let scheme = if route.tls.is_some() { Scheme::Https } else { Scheme::Http };
    let is_own = |host: &str| gate.hosts.is_exact_host_of(site, host);
    fetch_robots_blocking(&Upstream::new(upstream)?, scheme, host.or(own_name), is_own)
}

fn key(site: &SiteSettings, host: Option<&str>) -> (String, Option<String>) {
    (site.name.clone(), host.filter(|_| site.robots.is_none()).map(str::to_ascii_lowercase))
}
