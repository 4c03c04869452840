//! How a header is read. Every header here was written for these tests.

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use robotgate::agent::{Catalog, Kind};

const CHROME: &str =
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/151.0.7.1 Safari/537.36";
const PHONE: &str = "Mozilla/5.0 (Linux; Android 15; Vex 9) AppleWebKit/537.36 (KHTML, like Gecko) \
                     Chrome/151.0.7.1 Mobile Safari/537.36";

/// Each row is a header and `kind: candidate, candidate`. CHROME and PHONE stand for those browsers' headers.
#[track_caller]
fn check(rows: &[(&str, &str)]) {
    for (header, expected) in rows {
        let header = header.replace("CHROME", CHROME).replace("PHONE", PHONE);
        let identity = Catalog::builtin().identify(header.as_bytes());
        let candidates: Vec<_> = identity.candidates().collect();
        let found = format!("{}: {}", identity.kind().as_str(), candidates.join(", "));
        assert_eq!(found.trim_end(), *expected, "{header}");
    }
}

#[test]
fn a_listed_name_is_found_anywhere_as_whole_words() {
    check(&[
        ("WebZip/7.9", "crawler: WebZIP"),
        ("webzip9", "crawler: webzip9, WebZIP"),
        ("Mozilla/4.0 (compatible; MSIE 6.0; Windows NT 5.9; WebZIP)", "crawler: WebZIP"),
        ("Mozilla/4.5 (compatible; HTTrack 3.9x; Windows 98)", "crawler: HTTrack"),
        ("Teleport Pro/1.99", "crawler: Teleport Pro, TeleportPro, Teleport"),
        ("Mozilla/5.0+(compatible;+Googlebot/2.9;++http://g.example/bot)", "crawler: Googlebot"),
        ("PHONE (compatible;PetalBot;+https://petal.example)", "crawler: PetalBot, AspiegelBot"),
        ("PHONE; Bytespider", "crawler: Bytespider"),
        ("Mozilla/5.0 (Linux; Android 9; Vex; Storebot-Google/1.9) Chrome/151", "crawler: Storebot-Google"),
        ("Slackbot 1.9 (+https://slack.example/robots)", "tool: Slackbot"),
        ("SiteSucker/9 CFNetwork/9 Darwin/29", "crawler: SiteSucker"),
        ("Acme/Nutch-1.99", "crawler: Acme, Nutch"),
        ("Acme/1.0 Scrapy/2.99", "crawler: Acme, Scrapy"),
        ("Acme (+https://acme.example) Scrapy/2.99", "crawler: Acme, Scrapy"),
        ("Acme/1.0 (compatible; GPTBot/1.9)", "crawler: GPTBot"),
        ("WebZipper/1.0", "tool: WebZipper"),
    ]);
}

#[test]
fn the_whole_product_comes_first_and_fallbacks_last() {
    check(&[
        ("Mozilla/5.0 (compatible; SemrushBot-XY/9)", "crawler: SemrushBot-XY, SemrushBot"),
        ("Googlebot-Image/1.9", "crawler: Googlebot-Image, Googlebot"),
        ("Mozilla/5.0 (compatible; YandexImages/3.9)", "crawler: YandexImages, Yandex"),
        ("CHROME (Applebot/0.9)", "crawler: Applebot, Googlebot"),
        ("bingbot/2.9", "crawler: bingbot, msnbot"),
        ("Mozilla/5.0 (compatible; YandexImageResizer/9.9)", "crawler: YandexImageResizer, Yandex"),
        ("AdsBot-Google-Mobile-Apps/9", "crawler: AdsBot-Google-Mobile-Apps, AdsBot-Google"),
    ]);
}

#[test]
fn contacts_and_likenesses_supply_no_name() {
    check(&[
        ("Mozilla/5.0 (compatible; adidxbot/2.9; +http://bing.example/bingbot.htm)", "crawler: adidxbot"),
        ("Quill/1.0 (googlebot@quill.example)", "crawler: Quill"),
        ("Quill/1.0 (quill.com/webzip)", "tool: Quill"),
        ("FreshRSS/9.9 (Linux; https://rss.example) like Googlebot", "tool: FreshRSS"),
        ("Quill/1.0 (like Googlebot)", "tool: Quill"),
        ("Mozilla/5.0 (Windows NT 10.0; Trident/7.0) like Gecko HeronBot/1", "crawler: HeronBot"),
    ]);
}

#[test]
fn a_bot_that_names_itself_first_is_not_the_search_engine_that_it_mentions() {
    check(&[
        ("HeronBot/1.0 (compatible; Googlebot/2.9)", "crawler: HeronBot"),
        ("HeronBot/1.0 (bingbot-compatible)", "crawler: HeronBot"),
        ("Mozilla/5.0 (compatible; HeronBot/1.0; similar to Googlebot)", "crawler: HeronBot"),
        ("Googlebot/2.9 (compatible; HeronBot/1.0)", "crawler: Googlebot"),
        ("Vex/1.0 (compatible; Googlebot/2.9)", "crawler: Googlebot"),
    ]);
}

#[test]
fn a_name_that_apps_share_counts_only_where_software_names_itself() {
    check(&[
        ("Pinterest/0.9 (+https://pin.example)", "tool: Pinterest"),
        ("Mozilla/5.0 (compatible; Cursor/9)", "tool: Cursor"),
        ("PHONE [Pinterest/Android]", "browser:"),
        ("CHROME Operator/2.0", "browser:"),
        ("CHROME Operator/2.0 (+https://acme.example)", "tool: Operator"),
        ("Mozilla/5.0 Moreover/9.9 (+https://acme.example)", "crawler: Moreover"),
        ("Spider Solitaire/3.2 CFNetwork/9 Darwin/29", "tool: Spider Solitaire, Solitaire"),
    ]);
}

#[test]
fn a_library_yields_to_its_user() {
    check(&[
        ("python-requests/2.99", "tool: python-requests"),
        ("HeronBot/1.0 python-requests/2.99", "crawler: HeronBot, python-requests"),
        ("python-requests/2.99 (HeronBot)", "crawler: HeronBot, python-requests"),
        (
            "HeadlessChrome/151.0 (compatible; Heron/1.0; +https://heron.example/bot)",
            "crawler: Heron, HeadlessChrome",
        ),
        ("Heron/1.0 okhttp/9", "tool: Heron, okhttp"),
        ("curl/8.99 libcurl/8.99 OpenSSL/3.9", "tool: curl, libcurl"),
        ("curl/8.99 Heron/1.0", "tool: Heron, curl, libcurl"),
        ("CHROME okhttp/9", "browser:"),
    ]);
}

#[test]
fn a_tool_word_outweighs_a_bot_word() {
    check(&[
        ("HeronFeedBot/1.0", "tool: HeronFeedBot"),
        ("Heron Uptime Robot/1.0 (+https://heron.example/bot)", "tool: Heron Uptime Robot"),
        ("Heron-User/1.0 (+https://heron.example/bot)", "tool: Heron-User"),
        ("Heron/1.0 (7 subscribers; +https://heron.example/bot)", "tool: Heron, subscribers"),
        ("HealthyHeronBot/1.0", "crawler: HealthyHeronBot"),
        ("HeronBot/1.0 (feedback@heron.example)", "crawler: HeronBot"),
        ("Heron/1.0 (+https://heron.example/crawler)", "crawler: Heron"),
        ("Heron crawler v2", "crawler: Heron crawler, Heron"),
        ("heron-spider-2.1.0", "crawler: heron-spider"),
        ("CHROME HeronBot/1.0", "crawler: HeronBot"),
        ("PHONE HERONBOT/1.0", "crawler: HERONBOT"),
    ]);
}

#[test]
fn words_of_the_trade_count_only_in_an_introduction() {
    check(&[
        ("HeronSearch/1.0 (+https://heron.example)", "crawler: HeronSearch"),
        ("search-service/1.0", "tool: search-service"),
        ("HeronPay/1.0 (dev@research.heron.example)", "tool: HeronPay"),
        ("HeronPay/1.0 (+https://bottega.example)", "tool: HeronPay"),
        ("HeronSearch/1.0 (iPhone; iOS 27.1; +https://heron.example)", "tool: HeronSearch"),
        ("elasticsearch-heron/9 (+https://heron.example)", "tool: elasticsearch-heron"),
    ]);
}

#[test]
fn a_servers_own_domain_is_no_bot_word() {
    check(&[
        ("Heron/1.0 (+https://robot.example/)", "tool: Heron"),
        ("Heron/1.0 (+https://crawler.heron.example:8443/index.html)", "tool: Heron"),
        ("Heron/1.0 (www.spider.example)", "tool: Heron"),
        ("Heron/1.0 (admin@robot.example)", "tool: Heron"),
        ("Heron/1.0 (research@heron.example)", "tool: Heron"),
        ("Heron/1.0; robot.example", "tool: Heron, robot.example"),
        ("Heron/1.0 (+https://robot.example/bot)", "crawler: Heron"),
        ("Heron/1.0 (+https://heron.example/web-archiving)", "crawler: Heron"),
        ("heronbot.example/1.0", "crawler: heronbot.example"),
    ]);
}

#[test]
fn a_header_in_googlebots_form_is_a_crawlers_unless_it_sounds_like_a_service() {
    check(&[
        ("Mozilla/5.0 (compatible; Heron/1.0; +https://heron.example)", "crawler: Heron"),
        ("CHROME (compatible; Heron/1.0; +https://acme.example/about)", "crawler: Heron"),
        ("Mozilla/5.0 (compatible; +https://acme.example/why)", "crawler:"),
        ("CHROME (+https://sitebulb.example)", "crawler:"),
        ("Heron/1.0 (+https://sitebulb.example)", "tool: Heron"),
        ("Mozilla/5.0 (compatible; Heron/1.0; +https://social.example/)", "tool: Heron"),
        ("Mozilla/5.0 (compatible; Heron/1.0; +https://github.com/acme/heron)", "tool: Heron"),
        ("Mozilla/5.0 (compatible; Heron/1.0; +https://heron.example/uptime)", "tool: Heron"),
        ("Mozilla/5.0 (compatible; HeronAlert/1.0; +https://heronalert.example)", "tool: HeronAlert"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; http://toolbar.example/about)", "tool:"),
    ]);
}

#[test]
fn software_that_drives_a_browser_is_a_tool() {
    check(&[
        ("CHROME HeronScanner/2.0", "tool: HeronScanner"),
        ("CHROME heron.io", "tool: heron.io"),
        ("Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko; Heron) Chrome/151.0", "tool: Heron"),
        ("Vex/1.0 (V9; like Gecko; Wireless) NetFront/3.9", "browser: Vex"),
        ("CHROME HeronBacklinks", "tool: HeronBacklinks"),
        ("HeronBacklinks/1.0", "crawler: HeronBacklinks"),
        ("Heron Search Engine", "crawler: Heron Search Engine"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 5.1; heron.com)", "browser:"),
    ]);
}

#[test]
fn spaces_hyphens_and_underscores_spell_one_name() {
    check(&[
        ("Offline-Explorer/9", "crawler: Offline-Explorer, Offline Explorer"),
        ("ia archiver", "crawler: ia archiver, ia_archiver"),
    ]);
}

#[test]
fn woothee_adds_the_crawlers_that_it_knows() {
    check(&[("gooblogsearch/9.9", "crawler: gooblogsearch")]);
}

#[test]
fn a_browsers_only_candidates_are_unfamiliar_versioned_products() {
    check(&[
        ("CHROME", "browser:"),
        ("CHROME Quillscope/2.1", "browser: Quillscope"),
        ("CHROME Quillscope", "browser:"),
        ("CHROME Maxthon/9.9 DuckDuckGo/9 Flipboard/9 AOL/9 GSA/9", "browser:"),
    ]);
}

#[test]
fn anything_else_is_a_tool_named_by_its_products() {
    check(&[
        ("", "tool:"),
        ("Mozilla/5.0 ()", "tool:"),
        ("HeronPay/1.0 (+https://heron.example/docs)", "tool: HeronPay"),
        ("Mozilla/5.0 (compatible; Heron/1.0)", "tool: Heron"),
        ("Microsoft Heron Suite/16.0 (Windows NT 10.0)", "tool: Microsoft Heron Suite"),
        ("Heron/3 CFNetwork/9 Darwin/29 libwww/5", "tool: Heron"),
    ]);
}

#[test]
fn only_the_first_kilobyte_counts() {
    let kind =
        |padding| Catalog::builtin().identify(format!("{}GPTBot", " ".repeat(padding)).as_bytes()).kind();
    assert_eq!((kind(1000), kind(64 << 10)), (Kind::Crawler, Kind::Tool));
}

fn fragment() -> impl Strategy<Value = Vec<u8>> {
    let known = "Mozilla/5.0|(|)|[|;| |/|.|-|_|@|+|compatible|like|Gecko|Android|wv|Mobile/1|Safari|http://|1.0|v|\
                 Googlebot|Yahoo! Slurp|curl|Spider|BOT|bot|feed|Heron|a.com|CFNetwork|Teleport Pro";
    let known: Vec<_> = known.split('|').map(|text| text.as_bytes().to_vec()).collect();
    prop_oneof![8 => select(known), 1 => vec(any::<u8>(), 0..4), 1 => vec(b'a'..=b'z', 0..80)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_header_gives_plain_names_and_the_same_answer_from_the_cache(fragments in vec(fragment(), 0..30)) {
        let (catalog, header) = (Catalog::builtin(), fragments.concat());
        let identity = catalog.identify(&header);
        for name in identity.candidates().chain(identity.name()) {
            prop_assert!((1..=64).contains(&name.len()) && name.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            prop_assert!(!name.eq_ignore_ascii_case("mozilla") && name != "*");
        }
        for _ in 0..3 {
            prop_assert_eq!(&*catalog.identify_cached(&header), &identity);
        }
    }
}

#[test]
fn a_name_ends_where_a_robots_txt_would_begin_a_comment() {
    check(&[("WrenBot#2/1.0", "crawler: WrenBot"), ("kolt#oe.Net", "tool: kolt")]);
}
