//! nginx and HAProxy in their best form for the job.
//!
//! They are asked for less than robotgate does: a few words tell a crawler, any Allow wins, paths are not normalised,
//! and nothing is tagged or counted.

use std::{fs, path::Path};

use crate::{
    contestant::{Features, Setup},
    traffic::Rules,
};

pub const BOT_WORDS: &str = "bot|crawl|spider|slurp|archiver|webzip|httrack|scrapy";

/// From 1.25.1 on, HTTP/2 has a directive of its own.
pub fn nginx(folder: &Path, setup: &Setup<'_>, has_http2_directive: bool) -> String {
    let Setup { listen, origin, rules, features: Features { tls, logging, .. } } = setup;
    let folder = folder.display();
    let map: String =
        expressions(rules).map(|(regex, refused)| format!("\"~{regex}\" {refused};\n")).collect();
    let named = names(rules).map(|names| format!("\"~*{names}\" 1;")).unwrap_or_default();
    let secure = match (tls, has_http2_directive) {
        (false, _) => "",
        (true, false) => " ssl http2",
        (true, true) => " ssl; http2 on",
    };
    let log = if *logging { format!("{folder}/access.log combined buffer=64k") } else { "off".into() };
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|name| format!("{name}_temp_path {folder}/{name};\n"))
        .concat();
    format!(
        r#"daemon off; user nobody nogroup; worker_processes 1; pcre_jit on; pid {folder}/pid; error_log stderr error;
events {{ worker_connections 16000; }}
http {{
    {temporary}
    access_log {log};
    keepalive_requests 1000000000;
    client_max_body_size 0;
    map $request_uri $closed {{ default 0; {map} }}
    map $http_user_agent $refused {{ default 0; {named} "~*{BOT_WORDS}" $closed; }}
    upstream origin {{ server {origin}; keepalive 256; keepalive_requests 1000000000; }}
    server {{
        listen {listen} backlog=4096 deferred{secure};
        ssl_certificate {folder}/both.pem; ssl_certificate_key {folder}/both.pem; ssl_protocols TLSv1.3;
        location / {{
            if ($refused) {{ return 403 "Refused\n"; }}
            proxy_pass http://origin;
            proxy_http_version 1.1;
            proxy_request_buffering off; proxy_max_temp_file_size 0;
            proxy_buffer_size 64k; proxy_buffers 8 64k; client_body_buffer_size 256k;
            proxy_set_header Connection "";
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
            proxy_set_header X-Forwarded-Proto $scheme;
            proxy_set_header X-Forwarded-Host $http_host;
        }}
    }}
}}
"#
    )
}

pub fn haproxy(folder: &Path, setup: &Setup<'_>) -> String {
    let Setup { listen, origin, rules, features: Features { tls, logging, .. } } = setup;
    // Prefixes go in a tree, which finds the longest; only wildcards need regular expressions.
    let has_wildcards = rules.allow.iter().chain(&rules.disallow).any(|pattern| pattern.contains(['*', '$']));
    let (lookup, map): (_, String) = match has_wildcards {
        true => {
            ("map_reg", expressions(rules).map(|(regex, refused)| format!("{regex} {refused}\n")).collect())
        }
        false => (
            "map_beg",
            verdicts(rules)
                .flat_map(|(list, refused)| list.iter().map(move |prefix| format!("{prefix} {refused}\n")))
                .collect(),
        ),
    };
    fs::write(folder.join("rules.map"), map).unwrap();
    let folder = folder.display();
    let (secure, scheme) = if *tls {
        (format!(" ssl crt {folder}/both.pem alpn h2,http/1.1"), "https")
    } else {
        (String::new(), "http")
    };
    let named = names(rules)
        .map(|names| {
            format!("http-request return status 403 if {{ req.fhdr(user-agent) -m reg -i '{names}' }}")
        })
        .unwrap_or_default();
    let log = if *logging { "log stdout format raw local0\n    option httplog clf" } else { "" };
    format!(
        r#"global
    nbthread 1
    maxconn 4000
    tune.pipesize 1048576
defaults
    mode http
    option splice-request
    option splice-response
    timeout connect 5s
    timeout client 75s
    timeout server 300s
frontend site
    bind {listen} defer-accept{secure}
    {log}
    {named}
    http-request return status 403 content-type text/plain string "Refused\n" if {{ req.fhdr(user-agent) -m reg -i {BOT_WORDS} }} {{ pathq,{lookup}({folder}/rules.map,0) -m str 1 }}
    http-request set-header X-Forwarded-For %[src]
    http-request set-header X-Forwarded-Proto {scheme}
    http-request set-header X-Forwarded-Host %[req.hdr(host)]
    default_backend origin
backend origin
    http-reuse always
    server origin {origin}
"#
    )
}

fn names(rules: &Rules) -> Option<String> {
    let escaped: Vec<_> = rules.names.iter().map(|name| regex::escape(name)).collect();
    (!escaped.is_empty()).then(|| format!(r"\b(?:{})", escaped.join("|")))
}

fn verdicts(rules: &Rules) -> impl Iterator<Item = (&Vec<String>, u8)> {
    [(&rules.allow, 0), (&rules.disallow, 1)].into_iter()
}

/// The patterns, joined into as few expressions as nginx's limit on a parameter's length permits.
fn expressions(rules: &Rules) -> impl Iterator<Item = (String, u8)> {
    verdicts(rules).flat_map(|(patterns, refused)| {
        let mut joined: Vec<String> = Vec::new();
        for pattern in patterns {
            let (body, end) = pattern.strip_suffix('$').map_or((pattern.as_str(), ""), |body| (body, "$"));
            let regex = body.split('*').map(regex::escape).collect::<Vec<_>>().join(".*") + end;
            match joined.last_mut().filter(|last| last.len() + regex.len() < 3900) {
                Some(last) => *last += &format!("|{regex}"),
                None => joined.push(regex),
            }
        }
        joined.into_iter().map(move |alternatives| (format!("^(?:{alternatives})"), refused))
    })
}
