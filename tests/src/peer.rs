//! Questions to another process, which may die of them.
//!
//! A message is a number of frames, and then each frame's length and bytes. Numbers take 8 bytes, little-endian.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

/// A process that answers each message on its input with one on its output. It is started again after a death.
pub struct Peer {
    command: Command,
    running: Option<(Child, BufReader<ChildStdout>)>,
}

impl Peer {
    pub fn new(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self { command, running: None }
    }

    /// The answer, or how the process ended instead.
    pub fn ask(&mut self, question: &[&[u8]]) -> Result<Vec<Vec<u8>>, ExitStatus> {
        let (child, output) = self.running.get_or_insert_with(|| {
            let mut child = self.command.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", self.command));
            let output = BufReader::new(child.stdout.take().expect("the output is piped"));
            (child, output)
        });
        let answer = send(child.stdin.as_mut().expect("the input is piped"), question).and_then(|()| receive(output));
        answer.map_err(|_| self.stop().expect("the process was running"))
    }

    /// Closes its input, and waits for it to end.
    fn stop(&mut self) -> Option<ExitStatus> {
        self.running.take().and_then(|(mut child, _)| child.wait().ok())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn send(output: &mut impl Write, frames: &[&[u8]]) -> io::Result<()> {
    let mut message = (frames.len() as u64).to_le_bytes().to_vec();
    for frame in frames {
        message.extend((frame.len() as u64).to_le_bytes());
        message.extend(*frame);
    }
    output.write_all(&message)?;
    output.flush()
}

pub fn receive(input: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    fn number(input: &mut impl Read) -> io::Result<usize> {
        let mut bytes = [0; 8];
        input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes) as usize)
    }
    let count = number(input)?;
    let frame = |_| {
        let mut frame = vec![0; number(input)?];
        input.read_exact(&mut frame).map(|()| frame)
    };
    (0..count).map(frame).collect()
}
