//! Carries messages from the nodes back to `run`, over TCP.
//!
//! A launcher may tag, merge or redirect the ranks' output, and the nodes need share no files.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};
use std::{env, thread};

use rankplan_launchers::registry::job_variables;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::packed;
use crate::system;

pub const VARIABLE: &str = "RANKPLAN_REPORTS";

/// How long a sender keeps trying. So a launch that ends sooner had no rank behind a firewall.
pub const PERSISTENCE: Duration = Duration::from_secs(3);
const ATTEMPT: Duration = Duration::from_secs(1);
const TRANSFER: Duration = Duration::from_secs(10);
const MAX_MESSAGE: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    /// Only this launch's processes know it.
    pub token: u64,
    host: String,
    port: u16,
    /// Tells apart the launches that report to one listener.
    pub launch: usize,
}

/// Calls `receive` with each message, for as long as this process lives. Other hosts can connect
/// only if the job `has_other_hosts`.
pub fn listen<Message: DeserializeOwned>(
    has_other_hosts: bool,
    receive: impl Fn(Message) + Clone + Send + 'static,
) -> io::Result<Address> {
    let interface = if has_other_hosts { Ipv4Addr::UNSPECIFIED } else { Ipv4Addr::LOCALHOST };
    let listener = TcpListener::bind((interface, 0))?;
    let token = RandomState::new().hash_one(());
    let port = listener.local_addr()?.port();
    let address = Address { token, host: system::host_name(), port, launch: 0 };
    thread::spawn(move || {
        // A sender whose connection is dropped for want of files or threads tries again.
        for stream in listener.incoming().flatten() {
            let receive = receive.clone();
            thread::Builder::new().spawn(move || serve(stream, token, receive)).ok();
        }
    });
    Ok(address)
}

fn serve<Message: DeserializeOwned>(
    mut stream: TcpStream,
    token: u64,
    receive: impl Fn(Message),
) -> io::Result<()> {
    stream.set_read_timeout(Some(TRANSFER))?;
    let mut shown = [0; 8];
    stream.read_exact(&mut shown)?;
    if shown != token.to_be_bytes() {
        return Ok(());
    }
    let text = io::read_to_string((&stream).take(MAX_MESSAGE))?;
    receive(packed::unpack(&text).ok_or(io::ErrorKind::InvalidData)?);
    // The sender waits for this, so its message is in before its launcher can end.
    stream.write_all(b"\n")
}

impl Address {
    pub fn of_launch(&self, launch: usize) -> Self {
        Self { launch, ..self.clone() }
    }

    pub fn variable(&self) -> (String, String) {
        (VARIABLE.to_owned(), packed::pack(self))
    }

    pub fn from_environment() -> Option<Self> {
        packed::unpack(&env::var(VARIABLE).ok()?)
    }

    /// Whether the message arrived.
    pub fn send(&self, message: &impl Serialize) -> bool {
        let bytes = [&self.token.to_be_bytes(), packed::pack(message).as_bytes()].concat();
        let start = Instant::now();
        while start.elapsed() < PERSISTENCE {
            if self.routes().any(|route| deliver(route, &bytes).is_ok()) {
                return true;
            }
            thread::sleep(ATTEMPT / 10);
        }
        false
    }

    /// A login node's own name may lead to a network that the compute nodes are not on.
    fn routes(&self) -> impl Iterator<Item = SocketAddr> {
        let names = if self.host == system::host_name() {
            vec![Ipv4Addr::LOCALHOST.to_string()]
        } else {
            let told = job_variables(|it| it.launcher_address).flat_map(env::var);
            told.chain([self.host.clone()]).collect()
        };
        names.into_iter().flat_map(|name| (name, self.port).to_socket_addrs()).flatten()
    }
}

fn deliver(route: SocketAddr, bytes: &[u8]) -> io::Result<()> {
    let mut stream = TcpStream::connect_timeout(&route, ATTEMPT)?;
    stream.set_read_timeout(Some(TRANSFER))?;
    stream.write_all(bytes)?;
    stream.shutdown(Shutdown::Write)?;
    stream.read_exact(&mut [0])
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn only_a_sender_that_knows_the_token_is_heard() {
        let (sender, received) = mpsc::channel();
        let address = listen(false, move |text: String| sender.send(text).unwrap()).unwrap();
        let stranger = [&[0; 8], packed::pack(&"forged").as_bytes()].concat();
        assert!(deliver(address.routes().next().unwrap(), &stranger).is_err());
        assert!(address.send(&"true"));
        assert_eq!(received.try_iter().collect::<Vec<_>>(), ["true"]);
    }
}
