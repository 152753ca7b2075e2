//! A file that is cut short or has a wrong byte is read or refused, and an error's place is in the file.

use hlolift_grammar::mlir::read;
use hlolift_ir::ErrorKind;

use crate::file;

/// Whether the bytes are refused.
fn is_refused(bytes: &[u8]) -> bool {
    let Err(error) = read(bytes) else { return false };
    assert_ne!(error.kind, ErrorKind::Internal, "{error}");
    assert!(error.span.is_none_or(|span| span.start <= span.end && span.end as usize <= bytes.len()), "{error:?}");
    true
}

/// Changes every `step`th byte, each time in the next of some ways, and counts the refusals.
fn mutate(name: &str, step: usize, changes: &[fn(u8) -> u8]) -> usize {
    let mut bytes = file(name);
    let positions = (0..bytes.len()).step_by(step).zip(changes.iter().cycle());
    let refused = positions.filter(|&(position, change)| {
        let original = bytes[position];
        bytes[position] = change(original);
        let is_refused = is_refused(&bytes);
        bytes[position] = original;
        is_refused
    });
    refused.count()
}

#[test]
fn bytecode_that_is_cut_short_is_refused() {
    for name in ["saved/oldest-0.9.0.mlirbc", "saved/newest-1.27.4.mlirbc"] {
        let bytes = file(name);
        assert!((0..bytes.len()).all(|length| is_refused(&bytes[..length])), "{name}");
    }
}

#[test]
fn text_and_exports_that_are_cut_short_never_panic() {
    for (name, step) in [("programs/newest.mlir", 7), ("saved/fixed-0.12.2.jaxexport", 1)] {
        let bytes = file(name);
        let refused = (0..bytes.len()).step_by(step).filter(|&length| is_refused(&bytes[..length])).count();
        assert!(refused > bytes.len() / step * 9 / 10, "{name}");
    }
}

#[test]
fn wrong_bytes_never_panic() {
    let changes: [fn(u8) -> u8; 5] = [|byte| byte.wrapping_add(2), |byte| byte ^ 1, |_| 0, |_| 0xff, |_| 0x80];
    for (name, step) in
        [("saved/oldest-0.12.0.mlirbc", 11), ("saved/newest-1.27.4.mlirbc", 1), ("saved/fixed-0.12.2.jaxexport", 1)]
    {
        assert!(mutate(name, step, &changes) > 100, "{name}");
    }
}

#[test]
fn wrong_characters_never_panic() {
    let changes: [fn(u8) -> u8; 9] =
        [|_| b' ', |_| b'"', |_| b'<', |_| b'}', |_| b'%', |_| b'9', |_| b'#', |_| b',', |_| b'\\'];
    assert!(mutate("programs/newest.mlir", 7, &changes) > 100);
}
