//! The one way in: gather the facts, conclude, record.

use std::sync::{Arc, LazyLock, Once};

use jiff::Timestamp;

use super::{
    challenge::{self, Examined},
    pacing,
    pass::Pass,
    priority::Priority,
    response::{self, LocalResponse},
    review::Review,
    setup::Gate,
    visit::Visit,
};
use crate::{
    agent::{Identity, Kind},
    challenge::form,
    message::Escaped,
    policy::{self, Facts, Outcome, Policy, When},
    robots::{RobotsTxt, Rule},
    site::Snapshot,
    stats::SuspectEvent,
    verify::Verified,
};

/// What becomes of a request. Each front end translates every variant, so none can mistake one for approval.
pub enum Admission {
    /// The request goes on to the origin.
    Pass(Pass),
    /// A 403, or a 429 for a crawler that is too fast.
    Refuse(LocalResponse),
    /// The page with the button, as a 403.
    Challenge(LocalResponse),
    /// The redirect that answers a press of the button.
    Press(LocalResponse),
    /// The request is for robots.txt, which the gate serves itself.
    RobotsTxt(LocalResponse),
}

impl Gate {
    /// Decides, counts and logs. A plain browser waits only for a fleet's store, on a guarded path. Others may also
    /// wait for a first copy of the origin's rules, or for verification that the outcome depends on.
    pub async fn admit(self: &Arc<Self>, visit: &Visit<'_>) -> Admission {
        let (site, policy, client) = (visit.site, &visit.site.settings.policy, visit.client.address);
        if let Some(setting) = site.denies(client)
            && let Some(admission) = self.deny_address(visit, setting)
        {
            return admission;
        }
        let may_ask = policy.challenge != When::Never;
        if may_ask && visit.path() == form::PATH {
            return Admission::Press(visit.answer(Box::pin(self.press(visit)).await));
        }
        let claimed = self.identify(visit);
        let signer = if visit.is_signed() {
            Box::pin(self.identify_by_signature(visit, &claimed)).await
        } else {
            None
        };
        let (has_valid_signature, identity) = (signer.is_some(), signer.unwrap_or(claimed));
        let wants_file = policy::is_robots_txt(visit.path());
        let is_plain_browser =
            identity.kind() == Kind::Browser && identity.candidates().next().is_none() && !wants_file;
        let rules = match is_plain_browser {
            true => site.rules_at_hand(visit.host, visit.client.scheme),
            false => site.rules(visit.host, visit.client.scheme, wants_file).await,
        };
        let rules = rules.as_ref();
        let browsers_rule =
            is_plain_browser.then(|| policy::star_rule(robots_of(rules), policy, visit.target, Some(client)));
        if let Some(star_rule) = browsers_rule.filter(|rule| !may_ask || rule.is_none()) {
            match star_rule {
                Some(_) => visit.count_suspect(star_rule, SuspectEvent::Request),
                None => site.stats.count_person(),
            }
            let priority = Priority::new(rules, star_rule, self.weight_by_cookie(visit));
            return Admission::Pass(Pass::new(visit, None, priority, None));
        }
        // The facts are large, and hyper copies each request's future whole.
        Box::pin(self.judge(visit, rules, (&identity, has_valid_signature), browsers_rule)).await
    }

    /// Decides for whoever is not simply let through. `star_rule` is given if it has been looked for already.
    async fn judge(
        self: &Arc<Self>,
        visit: &Visit<'_>,
        rules: Option<&Arc<Snapshot>>,
        (identity, has_valid_signature): (&Arc<Identity>, bool),
        star_rule: Option<Option<&Rule>>,
    ) -> Admission {
        let (robots, policy) = (robots_of(rules), &visit.site.settings.policy);
        let mut facts = Facts::new(robots, policy, identity, visit.target, Some(visit.client.address));
        let star_rule = star_rule.unwrap_or_else(|| facts.star_rule(robots));
        let may_ask = policy.challenge != When::Never && star_rule.is_some();
        if let Some(rules) = rules {
            facts.add_history(&rules.history, Timestamp::now);
        }
        facts.guarded = star_rule.and_then(|rule| challenge::guarded(visit, rule, facts.matches.kind));
        facts.verified =
            if has_valid_signature { Some(Verified::Yes) } else { self.verify(visit, &facts).await };
        facts.too_early_by = self.pace(visit, &facts).await;
        let Examined { weight, forecast } =
            if may_ask { Box::pin(self.examine(visit, &mut facts)).await } else { Examined::NOTHING };

        let conclusion = policy::conclude(&facts);

        let is_spared_tool =
            conclusion.kind == Kind::Tool && facts.matches.genuine.group.is_none() && facts.guarded.is_none();
        if let Some(rule) = star_rule.filter(|_| is_spared_tool) {
            explain_spared_tool(robots, &facts, rule);
        }
        if let Some(own) = self.substitute(visit, &conclusion) {
            self.record(visit, identity, conclusion, star_rule);
            return if conclusion.outcome == Outcome::Challenged {
                Admission::Challenge(own)
            } else {
                Admission::Refuse(own)
            };
        }
        let needs_review = forecast.is_some() || pacing::is_paced_late(visit, &facts);
        let review = rules
            .filter(|_| needs_review)
            .map(|rules| Review::new(self, visit, (rules, identity), &facts, forecast));
        if review.is_none() {
            self.record(visit, identity, conclusion, star_rule);
        }
        match rules {
            Some(rules) if policy::is_robots_txt(visit.path()) => {
                Admission::RobotsTxt(visit.answer(response::robots_txt(rules, visit.method, visit.headers)))
            }
            _ => Admission::Pass(Pass::new(
                visit,
                Some(&conclusion),
                Priority::new(rules, star_rule, weight),
                review,
            )),
        }
    }

    /// Decides for an address that `setting` denies, which no rule, check or button can change. None if the request
    /// is exempt.
    fn deny_address(&self, visit: &Visit<'_>, setting: &'static str) -> Option<Admission> {
        let (policy, client, identity) =
            (&visit.site.settings.policy, Some(visit.client.address), self.identify(visit));
        let facts = Facts::new(&NO_RULES, policy, &identity, visit.target, client).denied_by(Some(setting));
        let conclusion =
            Some(policy::conclude(&facts)).filter(|conclusion| conclusion.denied_by.is_some())?;
        self.record(visit, &identity, conclusion, None);
        Some(match self.substitute(visit, &conclusion) {
            Some(refusal) => Admission::Refuse(refusal),
            None => {
                let rules = visit.site.rules_at_hand(visit.host, visit.client.scheme);
                let rule = rules
                    .as_ref()
                    .and_then(|rules| policy::star_rule(&rules.robots, policy, visit.target, client));
                Admission::Pass(Pass::new(
                    visit,
                    Some(&conclusion),
                    Priority::new(rules.as_ref(), rule, 1),
                    None,
                ))
            }
        })
    }
}

/// A newcomer who tries a disallowed path with plain curl must not think that nothing works.
fn explain_spared_tool(robots: &RobotsTxt, facts: &Facts<'_>, rule: &Rule) {
    let Facts { policy, identity, target, client, .. } = *facts;
    static SAID: Once = Once::new();
    if SAID.is_completed() || policy.judge_tools {
        return;
    }
    let strict = Policy { judge_tools: true, ..policy.clone() };
    if !policy::judge(robots, &strict, identity, target, client).genuine.allowed {
        SAID.call_once(|| {
            tracing::info!(
                "note: {} passed \"{rule}\" because it is a tool, and `User-agent: *` binds only crawlers. Try a crawler's \
                 name (curl -A WebZIP), name the tool in robots.txt, or use --judge-tools (judge_tools = true)",
                Escaped(identity.name().unwrap_or("a client without a name").as_bytes())
            );
        });
    }
}

fn robots_of(rules: Option<&Arc<Snapshot>>) -> &RobotsTxt {
    rules.map_or_else(|| &*NO_RULES, |rules| &*rules.robots)
}

static NO_RULES: LazyLock<RobotsTxt> = LazyLock::new(RobotsTxt::default);
