//! Resolves the names of rules and groups, from a configuration or the command line, to rules.

use std::str::FromStr;

use serde::Deserialize;

use crate::rules::{RULES, Rule};

pub(super) const GROUPS: [&str; 2] = ["all", "strict"];

/// The name of a rule that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleName(pub &'static str);

/// A rule or a group.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RuleSet(Vec<RuleName>);

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Rule selection")]
pub struct Selection {
    /// Run these rules instead of the default set; `strict` and `all` name groups
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub select: Option<Vec<RuleSet>>,
    /// Run these rules as well
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub extend_select: Vec<RuleSet>,
    /// Do not run these rules
    #[arg(long, value_name = "RULES", value_delimiter = ',')]
    pub ignore: Vec<RuleSet>,
}

pub fn find_rule(name: &str) -> Result<&'static Rule, String> {
    let found = RULES.iter().copied().find(|rule| rule.name == name);
    found.ok_or_else(|| {
        super::describe_unknown_name("rule", name, RULES.iter().map(|rule| rule.name))
    })
}

/// Applies each layer in turn to the default set.
pub(super) fn resolve_selection(layers: &[Selection]) -> Vec<&'static Rule> {
    let is_selected = |rule: &&Rule| {
        let is_in_sets = |sets: &[RuleSet]| {
            sets.iter().any(|set| set.iter_names().any(|name| name == rule.name))
        };
        layers.iter().fold(!rule.is_strict, |selected, layer| {
            (layer.select.as_deref().map_or(selected, is_in_sets)
                || is_in_sets(&layer.extend_select))
                && !is_in_sets(&layer.ignore)
        })
    };
    RULES.iter().copied().filter(is_selected).collect()
}

impl RuleSet {
    pub fn iter_names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|name| name.0)
    }
}

impl FromStr for RuleSet {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = name.trim();
        let members = (RULES.iter()).filter(|rule| {
            rule.name == name || name == "all" || (name == "strict" && rule.is_strict)
        });
        let set = Self(members.map(|rule| RuleName(rule.name)).collect());
        if set.0.is_empty() {
            return Err(super::describe_unknown_name(
                "rule",
                name,
                RULES.iter().map(|rule| rule.name).chain(GROUPS),
            ));
        }
        Ok(set)
    }
}

impl TryFrom<String> for RuleSet {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl<'de> Deserialize<'de> for RuleName {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let rule = find_rule(&String::deserialize(input)?).map_err(serde::de::Error::custom)?;
        Ok(Self(rule.name))
    }
}
