//! Reading the program, and writing outputs whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hlolift::Program;
use hlolift::ir::limits::FILE_BYTES;
use same_file::Handle;

use crate::draft;

/// The bytes of the program, and what to call it in messages.
#[derive(Default)]
pub struct Source {
    pub name: String,
    /// UTF-8, unless the form is a binary one.
    pub bytes: Vec<u8>,
}

impl Source {
    /// Text is UTF-8, or UTF-16 with a byte-order mark, as PowerShell's `>` writes it. `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if is_standard(path) { "<stdin>".into() } else { path.display().to_string() };
        let bytes = read_limited(path).with_context(|| format!("cannot read {name}"))?;
        let decoded = (!Program::is_binary(&bytes)).then(|| encoding_rs::UTF_8.decode(&bytes).0);
        let changed = decoded.filter(|text| !std::ptr::eq(text.as_bytes(), &bytes[..]));
        Ok(Self { name, bytes: changed.map(|text| text.into_owned().into_bytes()).unwrap_or(bytes) })
    }

    pub fn parse(&self) -> hlolift::Result<Program> {
        Program::from_bytes_named(&self.name, &self.bytes)
    }
}

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

fn read_limited(path: &Path) -> Result<Vec<u8>> {
    let limit = FILE_BYTES as u64;
    let (input, known_length): (Box<dyn Read>, _) = match is_standard(path) {
        true => (Box::new(io::stdin()), 0),
        false => (Box::new(File::open(path)?), fs::metadata(path)?.len()),
    };
    ensure!(known_length <= limit, "it is over the limit of {limit} bytes");
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(known_length as usize)?;
    // One byte too many is enough for the parser to refuse the text.
    input.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses an output that would take the place of an input, under whatever name.
pub fn keep_inputs<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    // To open a pipe is to wait for its other end, or to take what it holds.
    let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(target) = Some(output).filter(|path| !is_standard(path)).and_then(file) else { return Ok(()) };
    for path in inputs {
        let input = if is_standard(path) { Handle::stdin().ok() } else { file(path) };
        let name = if is_standard(path) { "<stdin>".as_ref() } else { path }.display();
        ensure!(input.as_ref() != Some(&target), "the output {} would overwrite the input {name}", output.display());
    }
    Ok(())
}

/// Writes to standard output.
pub fn print(contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    buffered(io::stdout().lock(), contents).context("cannot write to standard output")
}

/// Writes a file. If anything fails, the path keeps what it had. `-` is standard output.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match is_standard(path) {
        true => print(contents),
        false => replace(path, contents).with_context(|| format!("cannot write {}", path.display())),
    }
}

fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A pipe or a device must stay what it is.
        return buffered(File::options().write(true).open(path)?, contents);
    }
    // So must a link: it is the file behind it that is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    draft::replace(&path, |file| {
        existing.into_iter().try_for_each(|existing| file.set_permissions(existing.permissions()))?;
        buffered(file, contents)
    })
}

fn buffered(output: impl Write, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    contents(&mut output)?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_leaves_the_earlier_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(&path, |file| file.write_all(b"earlier")).unwrap();
        let outcome = write(&path, |file| file.write_all(&[0; 1 << 16]).and(Err(io::ErrorKind::StorageFull.into())));
        assert!(format!("{:#}", outcome.unwrap_err()).ends_with("out: no storage space"));
        assert_eq!(fs::read(&path).unwrap(), b"earlier");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
