//! Addresses and ranges as owners write them.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::LazyLock,
};

use ipnet::IpNet;

/// One address, or a range in CIDR form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = || text.parse::<IpAddr>().map(|address| address.to_canonical().into());
        text.parse().or_else(|_| address()).map(Self).map_err(|_| {
            format!(
                "{text:?} is not an address or a range; write one such as \"192.0.2.7\" or \"10.0.0.0/8\""
            )
        })
    }
}

/// One item of `trusted_proxies`: a network, or the name of a set of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TrustedProxy(Vec<IpNet>);

impl FromStr for TrustedProxy {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let networks = match text.to_ascii_lowercase().as_str() {
            "private" => PRIVATE,
            "cloudflare" => CLOUDFLARE,
            "google" => return Ok(Self(GOOGLE_BALANCERS.into())),
            _ => &[text],
        };
        let networks: Result<_, String> =
            networks.iter().map(|text| Ok(text.parse::<Network>()?.0)).collect();
        networks.map(Self).map_err(|error| format!("{error}, or \"private\", \"cloudflare\" or \"google\""))
    }
}

/// The peers whose forwarding headers are believed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TrustedProxies(Vec<IpNet>);

impl TrustedProxies {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address)) && address != CLOUDFLARE_WORKERS
    }
}

impl FromIterator<TrustedProxy> for TrustedProxies {
    fn from_iter<I: IntoIterator<Item = TrustedProxy>>(items: I) -> Self {
        Self(items.into_iter().flat_map(|item| item.0).collect())
    }
}

/// Cloudflare gives this as the client of a request from any customer's Worker, which writes what headers it likes.
const CLOUDFLARE_WORKERS: Ipv6Addr = Ipv6Addr::new(0x2a06, 0x98c0, 0x3600, 0, 0, 0, 0, 0x103);

/// Whether a proxy that `trusted_proxies` knows by name connects from within `network`.
pub fn holds_known_proxy(network: IpNet) -> bool {
    static KNOWN: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
        PRIVATE
            .iter()
            .chain(CLOUDFLARE)
            .filter_map(|text| text.parse().ok())
            .chain(GOOGLE_BALANCERS)
            .collect()
    });
    KNOWN.iter().any(|proxies| proxies.contains(&network) || network.contains(proxies))
}

pub fn is_google_balancer(address: IpAddr) -> bool {
    GOOGLE_BALANCERS.iter().any(|network| network.contains(&address))
}

/// Where Google Cloud's global load balancers connect from.
const GOOGLE_BALANCERS: [IpNet; 3] = [
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(35, 191, 0, 0)), 16),
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(130, 211, 0, 0)), 22),
    IpNet::new_assert(IpAddr::V6(Ipv6Addr::new(0x2600, 0x2d00, 1, 1, 0, 0, 0, 0)), 64),
];

const PRIVATE: &[&str] =
    &["127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7"];

/// As published at cloudflare.com/ips.
const CLOUDFLARE: &[&str] = &[
    "103.21.244.0/22",
    "103.22.200.0/22",
    "103.31.4.0/22",
    "104.16.0.0/13",
    "104.24.0.0/14",
    "108.162.192.0/18",
    "131.0.72.0/22",
    "141.101.64.0/18",
    "162.158.0.0/15",
    "172.64.0.0/13",
    "173.245.48.0/20",
    "188.114.96.0/20",
    "190.93.240.0/20",
    "197.234.240.0/22",
    "198.41.128.0/17",
    "2400:cb00::/32",
    "2405:8100::/32",
    "2405:b500::/32",
    "2606:4700::/32",
    "2803:f800::/32",
    "2a06:98c0::/29",
    "2c0f:f248::/32",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_sets_and_single_addresses_mix() {
        let trusted: TrustedProxies =
            ["Private", "cloudflare", "192.0.2.7"].iter().map(|item| item.parse().unwrap()).collect();
        for (address, expected) in
            [("10.1.2.3", true), ("104.16.0.1", true), ("192.0.2.7", true), ("192.0.2.8", false)]
        {
            assert_eq!(trusted.contains(address.parse().unwrap()), expected, "{address}");
        }
    }
}
