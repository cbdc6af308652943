//! Attributes each measured key to its families and services, in memory that does not grow with the
//! number of keys.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::unclaimed::Unclaimed;
use super::{BigKey, Claimant, Collision, FamilyRow, Report, ScannedKey, ServiceRow, SizeClass};
use crate::live::pattern::{KeyName, Member};
use crate::live::server::{KeyMetadata, KeyType, Topology};
use crate::live::service::Service;
use crate::live::statistics::{KeyStatistics, escape_key};

const MAX_BIGGEST_KEYS: usize = 5;

pub(super) struct Totals<'a> {
    report: Report<'a>,
    /// For each service, the index of its first row in `report.families`.
    first_rows: Vec<usize>,
    /// Keyed by the rows of the families that share the keys.
    collisions: BTreeMap<Vec<usize>, KeyStatistics>,
    pub unclaimed: Unclaimed,
    pub has_refusals: bool,
}

impl<'a> Totals<'a> {
    pub fn new(topology: &Topology, services: &'a [Service]) -> Self {
        let mut report =
            Report { schema: 1, server: topology.description.clone(), ..Report::default() };
        let mut first_rows = Vec::new();
        for service in services {
            first_rows.push(report.families.len());
            report.services.push(ServiceRow {
                name: &service.name,
                revision: service.inventory.revision.as_deref(),
                exclusive: KeyStatistics::default(),
                shared: KeyStatistics::default(),
            });
            report.families.extend(service.inventory.keys.iter().map(|family| FamilyRow {
                service: &service.name,
                pattern: &family.layout.pattern,
                glob: &family.layout.glob,
                prefix: family.layout.parts.get_prefix(),
                types: &family.layout.types,
                ttl: family.ttl,
                is_written: family.is_written(),
                statistics: KeyStatistics::default(),
                shared_bytes: 0,
                no_ttl_count: 0,
                longest_ttl_ms: None,
                big_key_count: Some(0),
                biggest: Vec::new(),
                mismatch_count: 0,
                settings: &family.settings,
                uses: &family.uses,
            }));
        }
        let (collisions, unclaimed) = Default::default();
        Self { report, first_rows, collisions, unclaimed, has_refusals: false }
    }

    pub fn add_key(&mut self, scanned: &ScannedKey, metadata: &KeyMetadata, size_class: SizeClass) {
        let (key, &KeyMetadata { ref key_type, bytes, ttl_ms, .. }) = (&scanned.key, metadata);
        if *key_type == KeyType::Missing {
            return;
        }
        let is_refused = matches!(key_type, KeyType::Refused(_));
        self.has_refusals |= is_refused;
        let encoding = KeyName::from_key(key).encoding;
        let matches_layout = |member: &&&Member| {
            member.layout.encodings.contains(&encoding)
                && (is_refused || key_type.matches_types(&member.layout.types))
        };
        let mut owners = Vec::new();
        for (service, members) in &scanned.matches {
            let get_row = |member: &Member| self.first_rows[*service] + member.family;
            match members.iter().find(matches_layout) {
                Some(member) => owners.push((*service, get_row(member))),
                None => self.report.families[get_row(members[0])].mismatch_count += 1,
            }
        }
        if owners.is_empty() {
            self.unclaimed.count_key(key);
            return self.unclaimed.add_size(key, bytes);
        }

        self.report.claimed.add_key(key, bytes);
        let is_shared = owners.len() > 1;
        if is_shared {
            let rows = owners.iter().map(|&(_, row)| row).collect();
            self.collisions.entry(rows).or_default().add_key(key, bytes);
        }
        for (service, row) in owners {
            let (service, family) =
                (&mut self.report.services[service], &mut self.report.families[row]);
            if is_shared {
                service.shared.add_key(key, bytes);
                family.shared_bytes += bytes.unwrap_or(0);
            } else {
                service.exclusive.add_key(key, bytes);
            }
            family.statistics.add_key(key, bytes);
            family.no_ttl_count += u64::from(ttl_ms.is_none() && !is_refused);
            family.longest_ttl_ms = family.longest_ttl_ms.max(ttl_ms);
            if let SizeClass::Big { length } = size_class {
                *family.big_key_count.get_or_insert(0) += 1;
                family.biggest.push(BigKey { key: escape_key(key), bytes, length });
                family
                    .biggest
                    .sort_by_cached_key(|big| (Reverse((big.bytes, big.length)), big.key.clone()));
                family.biggest.truncate(MAX_BIGGEST_KEYS);
            }
        }
    }

    pub fn into_report(self) -> Report<'a> {
        let build_claimant = |row: usize| {
            let &FamilyRow { service, pattern, prefix, is_written, .. } =
                &self.report.families[row];
            Claimant { service, pattern, prefix, is_written }
        };
        let collisions = (self.collisions.into_iter())
            .map(|(rows, statistics)| Collision {
                families: rows.into_iter().map(build_claimant).collect(),
                statistics,
            })
            .collect();
        Report { collisions, unclaimed: self.unclaimed.into_groups(), ..self.report }
    }
}
