//! The little of Protocol Buffers that PJRT's options, assignments and shardings need.

use crate::error::{Error, Result};

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// The fields of a message, each with its number.
pub struct Message<'a>(Vec<(u64, Field<'a>)>);

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl<'a> Message<'a> {
    pub fn read(mut bytes: &'a [u8]) -> Result<Self> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let key = varint(&mut bytes)?;
            let length = match key & 7 {
                VARINT => {
                    fields.push((key >> 3, Field::Number(varint(&mut bytes)?)));
                    continue;
                }
                DELIMITED => varint(&mut bytes)? as usize,
                FIXED_64 => 8,
                FIXED_32 => 4,
                _ => return Err(malformed()),
            };
            fields.push((key >> 3, Field::Bytes(bytes.split_off(..length).ok_or_else(malformed)?)));
        }
        Ok(Self(fields))
    }

    pub fn number(&self, field: u64) -> Option<u64> {
        self.all(field).filter_map(|it| if let Field::Number(number) = it { Some(*number) } else { None }).last()
    }

    /// A repeated number, packed or not.
    pub fn numbers(&self, field: u64) -> Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for field in self.all(field) {
            match *field {
                Field::Number(number) => numbers.push(number),
                Field::Bytes(mut packed) => {
                    while !packed.is_empty() {
                        numbers.push(varint(&mut packed)?);
                    }
                }
            }
        }
        Ok(numbers)
    }

    /// Each value of a repeated string or message.
    pub fn strings(&self, field: u64) -> impl Iterator<Item = &'a [u8]> {
        self.all(field).filter_map(|it| if let Field::Bytes(bytes) = it { Some(*bytes) } else { None })
    }

    /// An absent string is empty.
    pub fn string(&self, field: u64) -> &'a [u8] {
        self.strings(field).last().unwrap_or_default()
    }

    pub fn message(&self, field: u64) -> Result<Self> {
        Self::read(self.string(field))
    }

    fn all(&self, field: u64) -> impl Iterator<Item = &Field<'a>> {
        self.0.iter().filter(move |(number, _)| *number == field).map(|(_, value)| value)
    }
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0).ok_or_else(malformed)?;
    let digits = bytes.split_off(..=last).ok_or_else(malformed)?;
    Ok(digits.iter().rfold(0, |number, digit| number << 7 | u64::from(digit & 0x7f)))
}

fn malformed() -> Error {
    Error::invalid("a protocol buffer is malformed")
}

/// A message that is being written.
#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(self, field: u64, number: usize) -> Self {
        self.varint(field << 3 | VARINT).varint(number as u64)
    }

    pub fn numbers(self, field: u64, numbers: impl IntoIterator<Item = usize>) -> Self {
        numbers.into_iter().fold(self, |writer, number| writer.number(field, number))
    }

    pub fn string(self, field: u64, bytes: &[u8]) -> Self {
        let mut writer = self.varint(field << 3 | DELIMITED).varint(bytes.len() as u64);
        writer.0.extend_from_slice(bytes);
        writer
    }

    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_the_specification_shows() {
        assert_eq!(Writer::default().number(1, 150).string(2, b"hi").0, [0x08, 0x96, 0x01, 0x12, 2, b'h', b'i']);
    }

    #[test]
    fn a_list_may_be_packed_or_not() {
        let message = Message::read(&[0x0a, 3, 0x96, 0x01, 7, 0x15, 0, 0, 0, 0, 0x08, 9]).unwrap();
        assert_eq!(message.numbers(1).unwrap(), [150, 7, 9]);
    }

    #[test]
    fn a_message_that_is_cut_short_is_refused() {
        let whole = Writer::default().string(493, &[0; 200]).0;
        assert!((1..whole.len()).all(|length| Message::read(&whole[..length]).is_err()));
    }
}
