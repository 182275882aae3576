//! A running program, whose serial port is written and read in turn.

use crate::TIME_LIMIT;
use std::io::{BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use wait_timeout::ChildExt;

pub struct Dialogue {
    child: Child,
    output: Receiver<u8>,
}

impl Dialogue {
    pub(crate) fn start(command: &mut Command) -> Dialogue {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("`tine` can be started");
        let bytes = BufReader::new(child.stdout.take().expect("it is piped")).bytes();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || bytes.map_while(Result::ok).try_for_each(|it| sender.send(it)));
        Dialogue { child, output }
    }

    pub fn send(&mut self, text: &str) {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(text.as_bytes()).expect("the program is still running");
    }

    /// Waits for exactly this to be printed.
    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        let mut heard = vec![];
        while heard.len() < text.len()
            && text.as_bytes().starts_with(&heard)
            && let Ok(byte) = self.output.recv_timeout(TIME_LIMIT)
        {
            heard.push(byte);
        }
        assert_eq!(String::from_utf8_lossy(&heard), text);
    }

    /// `None` if the program doesn't end.
    pub fn status(&mut self) -> Option<i32> {
        self.child.wait_timeout(TIME_LIMIT).expect("the child can be waited for")?.code()
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let _ended = self.child.kill().and_then(|()| self.child.wait());
    }
}
