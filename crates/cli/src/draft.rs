//! A file that gets its name only once it is whole.

use std::fs::File;
use std::io;
use std::path::Path;

/// Has `fill` write a new file, and puts that in the place of `path`, which is absolute.
pub fn replace(path: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(".hlolift");
    #[cfg(target_os = "linux")]
    if let Some(file) = nameless::create(folder) {
        fill(&file)?;
        return match nameless::link(&file, path) {
            // Only a rename replaces a file in one step.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(drafts.make_in(folder, |draft| nameless::link(&file, draft))?.persist(path)?)
            }
            outcome => outcome,
        };
    }
    // `File::create_new` gives the permissions of any new file, where a temporary one would be private.
    let draft = drafts.make_in(folder, |draft| File::create_new(draft))?;
    fill(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}

/// A file with no name goes with its process, whatever signal ends that.
#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    use super::*;

    /// There is none if the file system has no such files, or if nothing could name it later.
    pub fn create(folder: &Path) -> Option<File> {
        let file = open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(0o666)).ok()?.into();
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, handle(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}
