//! Replaces a file so that a reader, or an interrupted run, sees the old content or the new.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Creates or replaces the file at `location`. A replaced file keeps its permissions, and its owner
/// if this process may set that.
pub fn replace_file(location: &Path, content: &[u8]) -> io::Result<()> {
    // Unlike a plain temporary file, this gets the default permissions.
    let mut file = (tempfile::Builder::new().prefix(".redislint-"))
        .make_in(location.with_file_name(""), |path| File::create_new(path))?;
    if let Ok(metadata) = location.metadata() {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            for (user, group) in [(None, Some(metadata.gid())), (Some(metadata.uid()), None)] {
                if let Err(error) = fchown(file.as_file(), user, group) {
                    tracing::debug!(%error, ?user, ?group, "cannot keep the file's owner");
                }
            }
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(location)?;
    Ok(())
}
