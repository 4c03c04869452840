//! The waves, and what must go on working during one.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use crate::{
    Rows,
    client::{Client, FAILURE, Times, VISITORS, visits},
    origins::{KINDS, Kind, Origin},
    proxies::Proxy,
};

const WARM_UP: Duration = Duration::from_secs(10);
const MEASURED: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
struct Wave {
    name: &'static str,
    scrapers: u16,
    networks: u16,
    path: &'static str,
    presses_button: bool,
}

const DISALLOWED: Wave =
    Wave { name: "1000 disallowed", scrapers: 1000, networks: 1000, path: "/commit/", presses_button: false };
const WAVES: [Wave; 5] = [
    Wave { name: "100 disallowed", scrapers: 100, ..DISALLOWED },
    DISALLOWED,
    Wave { name: "5000 disallowed", scrapers: 5000, networks: 5000, ..DISALLOWED },
    Wave { name: "1000 open, few networks", networks: 4, path: "/page/", ..DISALLOWED },
    Wave { name: "1000 open, own networks", path: "/page/", ..DISALLOWED },
];

/// Scrapers that each ask again as soon as they are answered, until this is dropped.
struct Scraping {
    _scrapers: JoinSet<()>,
    pages: Arc<AtomicU32>,
}

impl Wave {
    fn start(self, client: impl Fn(u16) -> Client) -> Scraping {
        let (mut scrapers, pages) = (JoinSet::new(), Arc::<AtomicU32>::default());
        for number in 0..self.scrapers {
            let (mut client, pages) = (client(number % self.networks), Arc::clone(&pages));
            scrapers.spawn(async move {
                for page in 0..1000 {
                    if self.presses_button {
                        client.press_button().await;
                    }
                    match client.get(&format!("{}{number}-{page}", self.path)).await {
                        200 => drop(pages.fetch_add(1, Relaxed)),
                        _ => sleep(Duration::from_millis(100)).await,
                    }
                }
            });
        }
        Scraping { _scrapers: scrapers, pages }
    }

    async fn warm_up(self, proxy: SocketAddr) -> Scraping {
        let scraping = self.start(|network| Client::new(proxy, network));
        sleep(WARM_UP).await;
        scraping
    }
}

pub async fn report(rows: &Rows) {
    for kind in KINDS {
        for wave in WAVES {
            let row = format!("{} {}", kind.name(), wave.name);
            if rows.wants(&row) {
                beside_nginx(rows, &row, kind, wave).await;
            }
        }
    }
    for kind in [Kind::Apache, Kind::Node] {
        let row = format!("{} neighbours", kind.name());
        if rows.wants(&row) {
            neighbours(rows, &row, kind).await;
        }
    }
    if let Some(row) = Some("apache cold start").filter(|row| rows.wants(row)) {
        cold_start(rows, row).await;
    }
    if let Some(row) = Some("apache 1000 pressing the button").filter(|row| rows.wants(row)) {
        button(rows, row).await;
    }
}

async fn beside_nginx(rows: &Rows, row: &str, kind: Kind, wave: Wave) {
    let ours = async {
        let origin = Origin::start(kind);
        let proxy = Proxy::robotgate(&origin, "");
        assert_eq!(Client::crawler(proxy.address, VISITORS).get("/commit/").await, 403);
        let scraping = wave.warm_up(proxy.address).await;
        let (measured, rule) = tokio::join!(measure(&proxy, &scraping), new_rule(&origin, &proxy));
        (measured, rule, proxy.process.as_ref().unwrap().memory("VmHWM"))
    };
    let theirs = async {
        let origin = Origin::start(kind);
        let proxy = Proxy::nginx(&origin);
        measure(&proxy, &wave.warm_up(proxy.address).await).await
    };
    // Two PHP origins mostly sleep, and can run side by side.
    let (((ours, pages), rule, memory), (theirs, their_pages)) =
        if kind == Kind::Node { (ours.await, theirs.await) } else { tokio::join!(ours, theirs) };
    let is_quick = ours.failures() == 0 && ours.p95() < 1.0;
    let is_met = match (wave.path, wave.scrapers, wave.networks) {
        (_, 100, _) | (_, _, 4) => is_quick,
        ("/commit/", ..) => is_quick && ours.p95() <= theirs.p95() / 8.0,
        _ => ours.p95() <= theirs.p95() * 1.2,
    };
    let (work, their_work) = (pages / kind.capacity(), their_pages / kind.capacity());
    let figures = format!(
        "p95 {:5.2} s, {} failed, origin at {:3.0}%, new rule in {rule:.1} s, {memory:3.0} MiB | nginx {:5.2} s, {} failed, {:3.0}%",
        ours.p95(),
        ours.failures(),
        work * 100.0,
        theirs.p95(),
        theirs.failures(),
        their_work * 100.0,
    );
    rows.print(row, &figures, is_met && work >= 0.9 && rule < 10.0 && memory < 200.0);
}

/// The visitors' times, and the pages a second that anybody got meanwhile.
async fn measure(proxy: &Proxy, scraping: &Scraping) -> (Times, f64) {
    let before = scraping.pages.load(Relaxed);
    let visiting = visits(40, MEASURED, |number| {
        let (client, pages) = (Client::new(proxy.address, VISITORS + number), Arc::clone(&scraping.pages));
        async move {
            let time = client.time(["/", "/login"][usize::from(number % 2)]).await;
            pages.fetch_add((time < FAILURE).into(), Relaxed);
            time
        }
    });
    let counting = async {
        sleep(MEASURED).await;
        f64::from(scraping.pages.load(Relaxed) - before) / MEASURED.as_secs_f64()
    };
    tokio::join!(visiting, counting)
}

/// Seconds from an edit of the origin's robots.txt to the first refusal under it.
async fn new_rule(origin: &Origin, proxy: &Proxy) -> f64 {
    origin.write_robots("Disallow: /new\n");
    let (start, crawler) = (Instant::now(), Client::crawler(proxy.address, VISITORS - 1));
    // A refusal comes at once, so there is no need to wait for a page.
    while start.elapsed().as_secs_f64() < FAILURE {
        let pause = Duration::from_millis(500);
        if tokio::join!(tokio::time::timeout(pause, crawler.get("/new?wait=0")), sleep(pause)).0 == Ok(403) {
            break;
        }
    }
    start.elapsed().as_secs_f64()
}

/// A second site, long polls and a page that calls its own site. Each poll takes one of Apache's workers.
async fn neighbours(rows: &Rows, row: &str, kind: Kind) {
    let origin = Origin::start(kind);
    let proxy = Proxy::robotgate(&origin, "");
    let _scraping = DISALLOWED.warm_up(proxy.address).await;
    let visit = |count, host, target: String| {
        visits(count, MEASURED, move |number| {
            let (client, target) =
                (Client { host, ..Client::new(proxy.address, VISITORS + number) }, target.clone());
            async move { client.time(&target).await }
        })
    };
    let (second, polls, calls) = tokio::join!(
        visit(20, "second.example", "/".into()),
        visit(if kind == Kind::Node { 200 } else { 4 }, "localhost", "/poll?wait=5000".into()),
        visit(10, "localhost", format!("/?call={}", proxy.address.port())),
    );
    let (second, polls, calls) = (second.p95(), polls.longest(), calls.longest());
    let figures = format!(
        "second site p95 {second:.2} s, 5 s polls {polls:.2} s, a page that calls its site {calls:.2} s"
    );
    rows.print(row, &figures, second.max(polls).max(calls) < FAILURE);
}

async fn cold_start(rows: &Rows, row: &str) {
    let origin = Origin::start(Kind::Apache);
    let mut proxy = Proxy::robotgate(&origin, "");
    assert_eq!(Client::crawler(proxy.address, VISITORS).get("/commit/").await, 403);
    // The origin is full before robotgate starts, so the first fetch of the rules is slow.
    let _direct = Wave { scrapers: 300, ..DISALLOWED }.start(|network| Client::new(origin.address, network));
    sleep(Duration::from_secs(1)).await;
    proxy.restart();
    let crawling =
        Wave { scrapers: 100, ..DISALLOWED }.start(|network| Client::crawler(proxy.address, network));
    sleep(MEASURED).await;
    let served = crawling.pages.load(Relaxed);
    rows.print(row, &format!("{served} disallowed pages served to 100 crawlers"), served == 0);
}

async fn button(rows: &Rows, row: &str) {
    let origin = Origin::start(Kind::Apache);
    let proxy = Proxy::robotgate(&origin, "challenge = { when = 'always' }");
    assert_eq!(Client::crawler(proxy.address, VISITORS).get("/commit/").await, 403);
    let mut person = Client::new(proxy.address, VISITORS);
    assert_eq!(person.get("/commit/").await, 403);
    person.press_button().await;
    let scraping = Wave { presses_button: true, ..DISALLOWED }.warm_up(proxy.address).await;
    let times = visits(20, MEASURED, |_| {
        let person = person.clone();
        async move { person.time("/commit/mine").await }
    });
    let (p95, pages) = (times.await.p95(), scraping.pages.load(Relaxed));
    rows.print(
        row,
        &format!("a returning person's p95 {p95:.2} s; the scrapers got {pages} pages"),
        p95 < 1.0 && pages > 0,
    );
}
