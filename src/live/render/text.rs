//! The terminal reports. Each table has a row limit, so that a report fits on a screen; its totals
//! include the omitted rows.

use std::cmp::Reverse;
use std::fmt::{Result, Write};

use super::table::{
    BOLD, format_bytes, format_count, format_duration, format_key_count, write_table,
};
use crate::libraries::redis::DataType;
use crate::live::server::{KeyType, OtherDatabase};
use crate::live::statistics::KeyStatistics;
use crate::live::{audit, purge, restore};
use crate::report::escape::escape_unprintable;

const MAX_AUDIT_ROWS: usize = 25;
const MAX_PURGE_ROWS: usize = 8;
const MAX_DETAIL_ROWS: usize = 5;
const SAMPLES_COLUMN_WIDTH: usize = 48;
const MAX_SAMPLE_CHARACTERS: usize = 100;

pub fn write_audit_report(output: &mut dyn Write, report: &audit::Report) -> Result {
    writeln!(output, "Audit of {}", escape_unprintable(&report.server))?;
    for service in &report.services {
        write_revision(output, &format!("`{}`", service.name), service.revision)?;
    }
    write_audit_families(output, report)?;
    if report.services.len() > 1 {
        let rows =
            report.services.iter().map(|audit::ServiceRow { name, exclusive, shared, .. }| {
                [
                    name.to_string(),
                    format_count(exclusive.key_count),
                    format_bytes(exclusive.get_bytes()),
                    format_count(shared.key_count),
                    format_bytes(shared.get_bytes()),
                ]
            });
        write_table(
            output,
            ["Service", ">Own keys", ">Memory", ">Shared keys", ">Memory"],
            usize::MAX,
            rows,
        )?;
    }
    let rows = report.collisions.iter().map(|collision| {
        let claimants = collision.families.iter().map(|family| {
            let verb = if family.is_written { "writes" } else { "reads" };
            format!("{} {verb} {}", family.service, family.pattern)
        });
        build_row(claimants.collect::<Vec<_>>().join(", "), &collision.statistics)
    });
    write_table(output, ["Collisions", ">Keys", ">Memory", "For example"], MAX_AUDIT_ROWS, rows)?;

    let mut groups: Vec<_> = report.unclaimed.iter().collect();
    groups.sort_by_key(|group| get_size_order(&group.statistics));
    let rows = groups.iter().map(|group| {
        let label = if group.prefix.is_empty() { "(other)" } else { &group.prefix };
        let mut row = build_row(label.into(), &group.statistics);
        row[2].insert_str(0, if group.is_estimated { "~" } else { "" });
        row
    });
    write_table(
        output,
        ["Unclaimed prefix", ">Keys", ">Memory", "For example"],
        MAX_AUDIT_ROWS,
        rows,
    )?;

    let mut unclaimed = KeyStatistics::default();
    groups.iter().for_each(|group| unclaimed.merge_statistics(&group.statistics));
    let estimate_mark = if groups.iter().any(|group| group.is_estimated) { "~" } else { "" };
    let (claimed, unclaimed) =
        (format_total(&report.claimed, ""), format_total(&unclaimed, estimate_mark));
    writeln!(output, "\n{BOLD}{claimed} in families; {unclaimed} unclaimed.{BOLD:#}")?;
    write_other_databases(output, &report.other_databases)?;
    write_notes(output, &report.notes)
}

fn write_audit_families(output: &mut dyn Write, report: &audit::Report) -> Result {
    let format_name = |family: &audit::FamilyRow| {
        let service =
            if report.services.len() > 1 { format!("{}: ", family.service) } else { String::new() };
        format!(
            "{service}{}{}",
            family.pattern,
            if family.is_written { "" } else { " (not written)" }
        )
    };
    let (mut populated, empty): (Vec<_>, Vec<_>) =
        report.families.iter().partition(|family| family.statistics.key_count > 0);
    populated.sort_by_key(|family| get_size_order(&family.statistics));
    let rows = populated.iter().map(|family| {
        [
            format_name(family),
            format_types(family.types),
            format_count(family.statistics.key_count),
            format_bytes(family.statistics.get_bytes()),
            format_count(family.no_ttl_count),
            family.longest_ttl_ms.map_or("-".into(), format_duration),
            family.big_key_count.map_or("?".into(), format_count),
        ]
    });
    let headings = ["Family", "Type", ">Keys", ">Memory", ">No TTL", ">Longest TTL", ">Big"];
    write_table(output, headings, usize::MAX, rows)?;
    let rows = (populated.iter().flat_map(|family| &family.biggest)).map(|big| {
        [big.key.clone(), format_bytes(big.bytes), big.length.map_or("?".into(), format_count)]
    });
    write_table(output, ["Biggest keys", ">Memory", ">Length"], MAX_AUDIT_ROWS, rows)?;
    write_table(
        output,
        ["Families with no keys"],
        MAX_AUDIT_ROWS,
        empty.iter().map(|family| [format_name(family)]),
    )?;
    let rows = (report.families.iter().filter(|family| family.mismatch_count > 0))
        .map(|family| [format_name(family), format_count(family.mismatch_count)]);
    write_table(
        output,
        ["Same name, but another type or serializer", ">Keys"],
        MAX_AUDIT_ROWS,
        rows,
    )
}

pub fn write_purge_report(output: &mut dyn Write, report: &purge::Report) -> Result {
    let (title, heading) =
        if report.is_applied { ("Purge of", "Deleted") } else { ("Dry run on", "Would delete") };
    writeln!(output, "{title} {}", escape_unprintable(&report.server))?;
    write_revision(output, "The inventory", report.revision)?;
    let mut rows: Vec<_> =
        report.families.iter().map(|family| (family.pattern, &family.statistics)).collect();
    rows.push(("(orphans)", &report.orphans));
    rows.retain(|(_, statistics)| statistics.key_count > 0);
    rows.sort_by_key(|(_, statistics)| get_size_order(statistics));
    let rows = rows.into_iter().map(|(pattern, statistics)| build_row(pattern.into(), statistics));
    write_table(output, [heading, ">Keys", ">Memory", "For example"], MAX_PURGE_ROWS, rows)?;
    write_left_keys(output, report)?;
    let rows = report.gaps.iter().map(|gap| [gap.location.clone(), gap.reason.clone()]);
    write_table(output, ["Coverage gaps", "Why"], MAX_PURGE_ROWS, rows)?;
    if !report.is_applied {
        let rows = report.settings.iter().map(|setting| {
            [
                setting.name.clone(),
                setting.value.clone().unwrap_or("(none in the repository)".into()),
            ]
        });
        write_table(output, ["Settings in the patterns", "Value"], MAX_DETAIL_ROWS, rows)?;
    }

    writeln!(output)?;
    write_other_databases(output, &report.other_databases)?;
    write_notes(output, &report.notes)?;
    let deleted = format_key_count(report.total.key_count);
    let left = format_key_count(report.left.iter().map(|row| row.key_count).sum());
    let verb = if report.is_applied { "freed" } else { "free" };
    let freed = (report.total.get_bytes())
        .map_or(String::new(), |bytes| format!(" and {verb} {}", format_bytes(Some(bytes))));
    if report.is_applied {
        writeln!(output, "{BOLD}Deleted {deleted}{freed}; left {left}.{BOLD:#}")?;
    } else {
        writeln!(
            output,
            "{BOLD}Would delete {deleted}{freed}; would leave {left}.{BOLD:#} The server was not changed."
        )?;
    }
    if let Some(command) = &report.command {
        let label = if report.is_applied { "To finish the purge" } else { "To apply it" };
        writeln!(output, "\n{label}:\n  {}", escape_unprintable(command))?;
    }
    Ok(())
}

/// The largest row of each reason is shown first, and each reason is explained once.
fn write_left_keys(output: &mut dyn Write, report: &purge::Report) -> Result {
    let groups = report.left.chunk_by(|left, right| left.message == right.message);
    let mut ranked_rows = Vec::new();
    for (group_index, group) in groups.clone().enumerate() {
        let mut rows: Vec<_> = group.iter().collect();
        rows.sort_by_key(|row| Reverse(row.key_count));
        ranked_rows
            .extend(rows.into_iter().enumerate().map(|(rank, row)| (rank, group_index, row)));
    }
    ranked_rows.sort_by_key(|&(rank, group_index, _)| (rank, group_index));
    let shown_count = ranked_rows.len().min(MAX_PURGE_ROWS);
    ranked_rows[..shown_count].sort_by_key(|&(rank, group_index, _)| (group_index, rank));
    let rows = ranked_rows.iter().map(|(_, _, row)| {
        let label = row.shape.as_deref().or(row.pattern).unwrap_or_default();
        [label.into(), format_count(row.key_count), row.reason.into(), format_samples(&row.samples)]
    });
    let heading = if report.is_applied { "Left" } else { "Would leave" };
    write_table(output, [heading, ">Keys", "Reason", "For example"], MAX_PURGE_ROWS, rows)?;
    groups.into_iter().try_for_each(|group| {
        writeln!(output, "  {}: {}", group[0].reason, escape_unprintable(&group[0].message))
    })
}

pub fn write_restore_report(output: &mut dyn Write, report: &restore::Report) -> Result {
    write_notes(output, &report.notes)?;
    let (restored, server) =
        (format_key_count(report.restored_count), escape_unprintable(&report.server));
    writeln!(output, "{BOLD}Restored {restored} to {server}.{BOLD:#}")?;
    for (statistics, label) in [
        (&report.existing, "Not overwritten, because they exist"),
        (&report.failed, "Could not be restored"),
    ] {
        if statistics.key_count > 0 {
            let samples = format_samples(&statistics.list_samples());
            writeln!(
                output,
                "{label}: {}, such as {samples}",
                format_key_count(statistics.key_count)
            )?;
        }
    }
    if report.expired_count > 0 {
        let expired = format_key_count(report.expired_count);
        writeln!(output, "Not restored, because their expiry time has passed: {expired}")?;
    }
    Ok(())
}

/// Sorts by descending size.
fn get_size_order(statistics: &KeyStatistics) -> impl Ord + use<> {
    Reverse((statistics.get_bytes(), statistics.key_count))
}

fn build_row(label: String, statistics: &KeyStatistics) -> [String; 4] {
    let samples = format_samples(&statistics.list_samples());
    [label, format_count(statistics.key_count), format_bytes(statistics.get_bytes()), samples]
}

/// As many names as fit in the column, and at least the start of one.
fn format_samples(samples: &[String]) -> String {
    let joined = samples.iter().cloned().reduce(|joined, next| {
        if joined.len() + next.len() < SAMPLES_COLUMN_WIDTH {
            format!("{joined}, {next}")
        } else {
            joined
        }
    });
    let joined = joined.unwrap_or_default();
    match joined.char_indices().nth(MAX_SAMPLE_CHARACTERS) {
        Some((end, _)) => format!("{}…", &joined[..end]),
        None => joined,
    }
}

fn format_total(statistics: &KeyStatistics, estimate_mark: &str) -> String {
    let key_count = format_key_count(statistics.key_count);
    match statistics.get_bytes() {
        None => key_count,
        bytes => format!("{key_count} ({estimate_mark}{})", format_bytes(bytes)),
    }
}

fn format_types(types: &[DataType]) -> String {
    let names: Vec<_> =
        types.iter().map(|&data_type| KeyType::Core(data_type).get_name().to_owned()).collect();
    if names.is_empty() { "any".into() } else { names.join(", ") }
}

fn write_revision(output: &mut dyn Write, subject: &str, revision: Option<&str>) -> Result {
    let Some(revision) = revision else { return Ok(()) };
    writeln!(output, "{}", escape_unprintable(&format!("{subject} is from revision {revision}")))
}

fn write_other_databases(output: &mut dyn Write, databases: &[OtherDatabase]) -> Result {
    databases.iter().try_for_each(|OtherDatabase { database, sample }| {
        let sample = format_samples(std::slice::from_ref(sample));
        writeln!(output, "note: Matching keys are also in database {database}, such as {sample}; a run covers only the URL's database.")
    })
}

fn write_notes(output: &mut dyn Write, notes: &[String]) -> Result {
    notes.iter().try_for_each(|note| writeln!(output, "note: {}", escape_unprintable(note)))
}
