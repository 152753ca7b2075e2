//! The message of a `shape_assertion`.

use crate::CustomCall;

impl CustomCall {
    /// The message of a [`Target::Assertion`](crate::Target::Assertion), whose configuration is that message in quotes.
    ///
    /// Each `{0}`, `{1}`, ... in it is replaced by what `value` gives for that number, if anything. The numbers count
    /// the operands after the condition.
    pub fn assertion_message(&self, mut value: impl FnMut(usize) -> Option<String>) -> String {
        let quoted = self.config.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let Some(text) = quoted.filter(|text| !text.is_empty()).map(unescaped) else {
            return "an assertion does not hold".to_owned();
        };
        // The back ends mark the place of a value with `{}`.
        let text = text.replace("{}", "{ }");
        let mut pieces = text.split('{');
        let mut message = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(number, rest)| Some((value(number.parse().ok()?)?, rest)));
            message.extend(filled.as_ref().map_or(["{", piece], |(value, rest)| [value, rest]));
        }
        message
    }
}

/// Undoes the escapes of HLO text, which are those of C.
pub fn unescaped(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), rest)
            }
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}
