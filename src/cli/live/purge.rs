//! `redislint purge`: its options, and the command that a dry run suggests.
//!
//! The suggested command adds a claim and a backup to the options that were given. It never adds an
//! option that overrides a guard.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::{Format, ServerArgs};
use crate::inventory::format_glob_line;
use crate::live::purge::claim::{Claim, suggest_prefixes};
use crate::live::purge::{self, FamilyRow, IdlePolicy, Mode, Plan, Report, Status};
use crate::live::render::text;
use crate::live::service::Service;
use crate::report::escape::escape_unprintable;

/// A longer suggested claim is written to a file.
const MAX_SUGGESTED_PREFIXES: usize = 5;

#[derive(Args)]
pub struct PurgeArgs {
    /// The retired service's `redislint inventory --format json`
    inventory: PathBuf,
    /// Delete the keys. Without this, only show what would be deleted
    #[arg(long)]
    apply: bool,
    /// Claim the keys that start with this prefix; may be repeated
    #[arg(long, value_name = "PREFIX", value_parser = NonEmptyStringValueParser::new())]
    owns: Vec<String>,
    /// Claim only the families in a reviewed copy of `redislint inventory --format globs`
    #[arg(long, value_name = "FILE")]
    owns_file: Option<PathBuf>,
    /// Leave every key that this other service uses; may be repeated
    #[arg(long, value_name = "INVENTORY")]
    keep: Vec<PathBuf>,
    /// Leave keys that were read or written within this time; 0 disables the check
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = humantime::parse_duration)]
    min_idle: Duration,
    /// Save each key to this new file before deleting it
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Also delete the keys under an --owns prefix that match no family, or match one only loosely
    #[arg(long, requires = "owns", help_heading = "Overrides")]
    orphans: bool,
    /// Proceed although other code has coverage gaps that could match a claimed key
    #[arg(long, help_heading = "Overrides")]
    accept_incomplete: bool,
    /// Also delete keys whose idle time proves nothing; keys known to be in use are still left
    #[arg(long, help_heading = "Overrides")]
    accept_idle_unknown: bool,
    /// Delete irreversibly
    #[arg(long, conflicts_with = "backup", help_heading = "Overrides")]
    no_backup: bool,
    #[command(flatten)]
    server: ServerArgs,
}

pub fn run_purge(args: &PurgeArgs) -> Result<ExitCode> {
    args.validate_options()?;
    let retired = Service::load_file(&args.inventory)?;
    let prefixes =
        if args.has_claim() { args.owns.clone() } else { suggest_prefixes(&retired.inventory) };
    let plan = Plan {
        retired: &retired,
        claim: &Claim::new(prefixes, args.owns_file.as_deref(), &retired.inventory)?,
        kept: &Service::load_files(&args.keep)?,
        includes_orphans: args.orphans,
        accepts_gaps: args.accept_incomplete,
        idle_policy: IdlePolicy {
            min_idle_seconds: args
                .min_idle
                .as_secs()
                .saturating_add((args.min_idle.subsec_nanos() > 0).into()),
            accepts_unknown: args.accept_idle_unknown,
        },
        mode: if args.apply {
            Mode::Apply { backup: args.backup.as_deref() }
        } else {
            Mode::DryRun
        },
    };
    let topology = args.server.discover_topology()?;
    let (mut report, status) = purge::run_purge(&topology, &plan, &args.server.create_job()?)?;
    let result = match status {
        Status::Finished if args.apply => Ok(()),
        Status::Finished => args.suggest_command(&mut report),
        Status::Refused(error) => Err(error.context("the purge is refused")),
        Status::Unfinished(error) => {
            if args.apply {
                args.suggest_command(&mut report)?;
            }
            Err(error.context("the purge is unfinished"))
        }
    };
    result.and(args.format.print_report(&report, text::write_purge_report))
}

impl PurgeArgs {
    fn has_claim(&self) -> bool {
        !self.owns.is_empty() || self.owns_file.is_some()
    }

    fn validate_options(&self) -> Result<()> {
        ensure!(
            self.has_claim() || !self.apply,
            "`--apply` needs a claim, `--owns PREFIX` or `--owns-file FILE`; a dry run suggests one"
        );
        ensure!(
            self.backup.is_some() || self.no_backup || !self.apply,
            "`--apply` needs `--backup FILE`, or `--no-backup`"
        );
        for prefix in &self.owns {
            ensure!(
                !prefix.ends_with('*'),
                "`--owns` takes a prefix, not a pattern: remove the `*` from {prefix:?}"
            );
            ensure!(
                !self.orphans || !prefix.ends_with(char::is_alphanumeric),
                "with `--orphans`, {prefix:?} would also claim keys such as \"{prefix}2:x\": end it with its separator"
            );
        }
        Ok(())
    }

    /// Sets `report.command`, unless there is nothing to claim.
    fn suggest_command(&self, report: &mut Report) -> Result<()> {
        let (mut prefixes, mut owns_file) =
            (report.claimed_prefixes.clone(), self.owns_file.clone());
        if !self.has_claim() {
            let families: Vec<_> =
                report.families.iter().filter(|family| family.statistics.key_count > 0).collect();
            if prefixes.len() > MAX_SUGGESTED_PREFIXES {
                prefixes.retain(|prefix| {
                    families.iter().any(|family| family.pattern.starts_with(prefix))
                });
            }
            if prefixes.is_empty() {
                return Ok(());
            }
            let mut claim = "the --owns below".to_owned();
            if prefixes.len() > MAX_SUGGESTED_PREFIXES {
                prefixes.clear();
                let path = write_claim_file(&self.inventory.with_extension("owns"), &families)?;
                claim = format!("the {} families in `{}`", families.len(), path.display());
                owns_file = Some(path);
            }
            report.notes.push(format!("A pattern does not prove ownership: review {claim}, and name other services with --keep."));
        }
        if self.server.has_password_in_option() {
            report
                .notes
                .push("The command omits the URL's password: put it in REDIS_PASSWORD.".into());
        }
        report.command = Some(self.format_apply_command(prefixes, owns_file.as_deref())?);
        Ok(())
    }

    /// These options with `--apply`, a claim, an unused backup path, and no password.
    fn format_apply_command(
        &self,
        prefixes: Vec<String>,
        owns_file: Option<&Path>,
    ) -> Result<String> {
        let format_path = |path: &Path| path.display().to_string();
        let mut options = self.server.list_options();
        options.extend(prefixes.into_iter().map(|prefix| ("--owns", prefix)));
        options.extend(owns_file.map(|path| ("--owns-file", format_path(path))));
        options.extend(self.keep.iter().map(|path| ("--keep", format_path(path))));
        options.push(("--min-idle", humantime::format_duration(self.min_idle).to_string()));
        if !self.no_backup {
            let backup =
                self.backup.clone().unwrap_or_else(|| self.inventory.with_extension("backup"));
            options.push(("--backup", format_path(&find_numbered_path(&backup, is_unused))));
        }
        let mut arguments = vec!["redislint".into(), "purge".into(), format_path(&self.inventory)];
        for (name, value) in options {
            if value.starts_with('-') {
                arguments.push(format!("{name}={value}"));
            } else {
                arguments.extend([name.into(), value]);
            }
        }
        let flags = [
            ("--orphans", self.orphans),
            ("--accept-incomplete", self.accept_incomplete),
            ("--accept-idle-unknown", self.accept_idle_unknown),
            ("--no-backup", self.no_backup),
            ("--apply", true),
        ];
        arguments
            .extend(flags.into_iter().filter(|&(_, is_set)| is_set).map(|(name, _)| name.into()));
        Ok(shlex::try_join(arguments.iter().map(String::as_str))?)
    }
}

/// Writes an `--owns-file`. An existing file, which may have been reviewed, is never overwritten.
fn write_claim_file(base_path: &Path, families: &[&FamilyRow]) -> Result<PathBuf> {
    let mut text =
        "# Remove the line of each family that is not this service's alone.\n".to_owned();
    for family in families {
        let (pattern, samples) =
            (escape_unprintable(family.pattern), family.statistics.list_samples());
        text +=
            &format!("\n# {pattern}, such as {}\n{}\n", samples[0], format_glob_line(family.glob));
    }
    let has_same_text =
        |path: &Path| std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes());
    let path = find_numbered_path(base_path, |path| is_unused(path) || has_same_text(path));
    if is_unused(&path) {
        std::fs::File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write the suggested claim to `{}`", path.display()))?;
    }
    Ok(path)
}

fn is_unused(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

/// The first of `shop.backup`, `shop.backup.2` and so on that passes `predicate`.
fn find_numbered_path(path: &Path, predicate: impl Fn(&Path) -> bool) -> PathBuf {
    let numbered = (2..).map(|number: u64| path.with_added_extension(number.to_string()));
    std::iter::once(path.to_owned())
        .chain(numbered)
        .find(|path| predicate(path))
        .expect("the range is unbounded")
}
