//! The family, claim and other-user guards: decides from a key's name and type whether it may be
//! deleted.
//!
//! The scan calls `classify_key` for every key, so that function does no I/O. Protection matches
//! widely and permission strictly.

use anyhow::Result;

use super::Plan;
use super::claim::{Claim, is_pattern_complete};
use super::other_users::{Gap, OtherUser};
use super::report::Reason;
use crate::inventory::FamilyEntry;
use crate::live::pattern::{
    FamilyIndex, KeyName, Member, can_overlap, find_common_prefix, parse_glob,
};
use crate::live::server::KeyType;
use crate::template::{Part, Template};

pub struct Guards<'a> {
    index: FamilyIndex<'a>,
    /// In the order of the inventory's `keys`.
    families: Vec<FamilyStatus>,
    outside: OtherUser,
    kept: Vec<(&'a str, OtherUser)>,
    plan: &'a Plan<'a>,
    claim: &'a Claim,
}

struct FamilyStatus {
    is_written: bool,
    is_in_database: bool,
    is_complete: bool,
}

/// A key whose name allows its deletion.
pub struct Candidate<'a> {
    pub key: Vec<u8>,
    /// Empty for a key in no family.
    members: Vec<&'a Member<'a>>,
    /// For a companion key, the key that it belongs to. It is left while that key is in use.
    pub parent_key: Option<Vec<u8>>,
}

pub enum Verdict<'a> {
    /// The key is in no family and under no claimed prefix.
    Foreign,
    Left {
        key: Vec<u8>,
        family: Option<usize>,
        reason: Reason,
    },
    Candidate(Candidate<'a>),
}

impl Candidate<'_> {
    /// The first family that has `key_type`, or else the first that matches the name.
    pub fn get_family(&self, key_type: &KeyType) -> Option<usize> {
        let typed = self.members.iter().find(|member| key_type.matches_types(&member.layout.types));
        typed.or(self.members.first()).map(|member| member.family)
    }

    pub fn iter_families(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|member| member.family)
    }

    pub fn check_type(&self, key_type: &KeyType) -> Option<Reason> {
        if let KeyType::Refused(error) = key_type {
            return Some(Reason::from_error(error));
        }
        let has_type = |member: &&Member| key_type.matches_types(&member.layout.types);
        (!self.members.is_empty() && !self.members.iter().any(has_type))
            .then_some(Reason::OtherType)
    }
}

impl<'a> Guards<'a> {
    pub fn new(plan: &'a Plan<'a>, database: i64) -> Result<Self> {
        let inventory = &plan.retired.inventory;
        let compute_status = |family: &FamilyEntry| FamilyStatus {
            is_written: family.is_written(),
            is_in_database: family.databases.is_empty()
                || family.databases.iter().any(|&number| i64::from(number) == database),
            is_complete: is_pattern_complete(&family.layout.parts),
        };
        let kept = plan.kept.iter().map(|service| {
            Ok((service.name.as_str(), OtherUser::from_kept_service(service, inventory)?))
        });
        Ok(Self {
            index: FamilyIndex::new(inventory)?,
            families: inventory.keys.iter().map(compute_status).collect(),
            outside: OtherUser::from_outside_code(plan.retired)?,
            kept: kept.collect::<Result<_>>()?,
            plan,
            claim: plan.claim,
        })
    }

    /// A SCAN pattern that matches every key that the report counts, JDK-serialized or not.
    pub fn compute_scan_glob(&self) -> String {
        let families = self.index.members.iter().filter(|member| !member.is_companion);
        let prefixes = families
            .map(|member| member.layout.parts.get_prefix())
            .chain(self.claim.prefixes.iter().map(String::as_str));
        let common_prefix = prefixes.reduce(find_common_prefix).unwrap_or("");
        let text: String = common_prefix.chars().take_while(char::is_ascii_graphic).collect();
        let contains_text =
            |member: &Member| member.layout.parts.iter_literals().any(|part| part.contains(&text));
        if text.is_empty() || !self.index.members.iter().all(contains_text) {
            return "*".into();
        }
        format!("*{}*", Template::from(vec![Part::Text { text }]).to_glob())
    }

    pub fn matches_family(&self, text: &[u8]) -> bool {
        !self.index.find_narrowest(text).is_empty()
    }

    pub fn classify_key(&self, key: Vec<u8>) -> Verdict<'_> {
        let name = KeyName::from_key(&key);
        let mut members = self.index.find_narrowest(&name.text);
        let family = members.first().map(|member| member.family);
        if family.is_none() && !self.claim.has_prefix_of(&name.text) {
            return Verdict::Foreign;
        }
        match self.check_name(&name, &mut members) {
            Ok(parent_key) => Verdict::Candidate(Candidate { key, members, parent_key }),
            Err(reason) => Verdict::Left { key, family, reason },
        }
    }

    /// Narrows `members` to those that allow the deletion. Returns a companion's parent key.
    fn check_name(
        &self,
        name: &KeyName,
        members: &mut Vec<&Member>,
    ) -> Result<Option<Vec<u8>>, Reason> {
        if members.iter().any(|member| !self.families[member.family].is_written) {
            return Err(Reason::NotWritten);
        }
        let has_family = !members.is_empty();
        members.retain(|member| member.layout.encodings.contains(&name.encoding));
        let parent = members.iter().find_map(|member| self.find_parent(member, &name.text));
        // A companion is claimed and protected with its parent.
        let text = parent.map_or(&*name.text, |(_, parent_key)| parent_key);
        let uses_key = |other_user: &OtherUser| {
            other_user.used_keys.contains_key(&name.text)
                || parent.is_some() && other_user.used_keys.contains_key(text)
        };
        if uses_key(&self.outside) {
            return Err(Reason::UsedOutside);
        }
        if let Some((service, _)) = self.kept.iter().find(|(_, other_user)| uses_key(other_user)) {
            return Err(Reason::Kept(service.to_string()));
        }

        let file = self.claim.file.as_ref();
        let is_orphan = self.plan.includes_orphans && self.claim.has_prefix_of(text);
        let is_claimed = if members.is_empty() {
            if !is_orphan {
                return Err(if has_family { Reason::OtherSerializer } else { Reason::NoFamily });
            }
            file.is_none_or(|file| {
                !file.unlisted_keys.contains_key(text) || file.edited_keys.contains_key(text)
            })
        } else {
            let get_status = |member: &Member| &self.families[member.family];
            narrow_members(members, Reason::OtherDatabase, |member| {
                get_status(member).is_in_database
            })?;
            if !is_orphan && !file.is_some_and(|file| file.explicit_keys.contains_key(text)) {
                narrow_members(members, Reason::IncompletePattern, |member| {
                    get_status(member).is_complete
                })?;
                narrow_members(members, Reason::ExtraSegments, |member| match parent {
                    Some((parent, _)) if member.is_companion => parent.matches_strictly(text),
                    _ => member.matches_strictly(&name.text),
                })?;
            }
            match file {
                None => self.claim.has_prefix_of(text),
                Some(file) => {
                    members.iter().all(|member| file.is_listed[member.family])
                        || file.edited_keys.contains_key(text)
                }
            }
        };
        if !is_claimed {
            return Err(Reason::NotClaimed);
        }
        Ok(parent.map(|(_, parent_key)| parent_key.to_vec()))
    }

    /// Redisson names a companion `marker:{name}` or `{name}:suffix`, and omits the braces if the
    /// name has its own.
    fn find_parent<'t>(&self, member: &Member, text: &'t [u8]) -> Option<(&Member<'a>, &'t [u8])> {
        if !member.is_companion {
            return None;
        }
        let find_braced =
            || text.get(memchr::memchr(b'{', text)? + 1..memchr::memrchr(b'}', text)?);
        let parent_keys = [
            find_braced(),
            memchr::memchr(b':', text).map(|index| &text[index + 1..]),
            memchr::memrchr(b':', text).map(|index| &text[..index]),
        ];
        parent_keys.into_iter().flatten().find_map(|parent_key| {
            let mut matches = self.index.find_narrowest(parent_key).into_iter();
            let parent =
                matches.find(|other| other.family == member.family && !other.is_companion)?;
            Some((parent, parent_key))
        })
    }

    /// The other users' coverage gaps that could match a key that this run may delete.
    pub fn list_blocking_gaps(&self) -> Result<Vec<Gap>> {
        let claimed_regions = self.list_claimed_regions()?;
        let overlaps_claim = |gap: &&Gap| {
            claimed_regions.iter().any(|region| {
                let overlaps_region =
                    |template: &Template| region.iter().all(|bound| can_overlap(template, bound));
                gap.templates.is_empty() || gap.templates.iter().any(overlaps_region)
            })
        };
        let other_users = self.kept.iter().map(|(_, other_user)| other_user).chain([&self.outside]);
        let gaps = other_users.flat_map(|other_user| &other_user.gaps);
        let mut gaps: Vec<_> = gaps.filter(overlaps_claim).cloned().collect();
        gaps.sort();
        gaps.dedup();
        Ok(gaps)
    }

    /// Every key that may be deleted matches all the templates of one of these lists.
    fn list_claimed_regions(&self) -> Result<Vec<Vec<Template>>> {
        let prefix_templates = self.claim.prefixes.iter().map(|prefix| {
            parse_glob(&(Template::from(vec![Part::Text { text: prefix.clone() }]).to_glob() + "*"))
        });
        let prefix_templates: Vec<_> = prefix_templates.collect::<Result<_>>()?;
        let file = self.claim.file.as_ref();
        let mut regions = Vec::new();
        if self.plan.includes_orphans {
            regions.extend(prefix_templates.iter().map(|prefix| vec![prefix.clone()]));
        }
        for (index, family) in self.plan.retired.inventory.keys.iter().enumerate() {
            let (status, template) = (&self.families[index], &family.layout.parts);
            if !status.is_written || !status.is_in_database {
                continue;
            }
            let mut claims = Vec::new();
            if status.is_complete || self.plan.includes_orphans {
                match file {
                    Some(file) => claims.extend(file.is_listed[index].then_some(template)),
                    None => claims.extend(&prefix_templates),
                }
            }
            claims.extend(file.iter().flat_map(|file| &file.edited_lines));
            claims.retain(|claim| can_overlap(claim, template));
            if !claims.is_empty() {
                regions.extend(
                    family.companions.iter().map(|companion| vec![companion.parts.clone()]),
                );
            }
            regions.extend(claims.into_iter().map(|claim| vec![template.clone(), claim.clone()]));
        }
        Ok(regions)
    }
}

/// Fails with `reason` if no member passes `predicate`.
fn narrow_members(
    members: &mut Vec<&Member>,
    reason: Reason,
    predicate: impl Fn(&Member) -> bool,
) -> Result<(), Reason> {
    members.retain(|member| predicate(member));
    if members.is_empty() { Err(reason) } else { Ok(()) }
}
