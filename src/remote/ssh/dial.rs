//! A socket to a host's sshd: over TCP, or through a `ProxyCommand`.

use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::process::ChildStderr;

use super::link::Link;
use super::openssh::{classify, of_proxy};
use super::target::Target;
use crate::base::text;
use crate::remote::{Cause, Failure, pipe};

pub struct Dialled {
    pub link: Link,
    pub address: String,
    /// Where a proxy says why it gave up.
    pub complaints: Option<ChildStderr>,
}

fn local(error: std::io::Error) -> Failure {
    Failure::new(Cause::Config, format!("on this machine: {}", text::io_reason(&error)))
}

impl Dialled {
    pub fn new(
        target: &Target,
        socket: OwnedFd,
        keep: Box<dyn std::any::Any>,
    ) -> Result<Self, Failure> {
        let link = Link::new(socket, keep, target.patience).map_err(local)?;
        Ok(Self { link, address: format!("{}:{}", target.hostname, target.port), complaints: None })
    }

    /// What the proxy said, once the connection has failed.
    pub async fn proxy_failure(&mut self) -> Option<Failure> {
        let mut said = String::new();
        let mut complaints = self.complaints.take()?.take(1 << 16);
        let _ = tokio::time::timeout(Duration::from_secs(1), complaints.read_to_string(&mut said))
            .await;
        of_proxy(&said)
    }
}

pub fn through_proxy(target: &Target, command: &str) -> Result<Dialled, Failure> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().map_err(local)?;
    let mut proxy = tokio::process::Command::new("sh");
    proxy
        .args(["-c", &format!("exec {}", target.expand(command))])
        .stderr(std::process::Stdio::piped());
    proxy.stdin(OwnedFd::from(theirs.try_clone().map_err(local)?)).stdout(OwnedFd::from(theirs));
    let mut child = pipe::detach(&mut proxy).spawn().map_err(local)?;
    let complaints = child.stderr.take();
    Ok(Dialled { complaints, ..Dialled::new(target, ours.into(), Box::new(child))? })
}

/// Each address gets the whole time, so that a dead one hides no other.
pub async fn directly(target: &Target) -> Result<Dialled, Failure> {
    let late = || {
        Failure::new(
            Cause::Timeout,
            format!("{}:{} did not accept a connection", target.hostname, target.port),
        )
    };
    let lookup = tokio::time::timeout(
        target.patience,
        tokio::net::lookup_host((target.hostname.as_str(), target.port)),
    );
    let found = lookup
        .await
        .map_err(|_| late())?
        .map_err(|error| Failure::new(Cause::Name, error.to_string()))?;
    let is_wanted = |address: &std::net::SocketAddr| match target.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    };
    let mut failure = Failure::new(Cause::Name, "it has no address of the AddressFamily");
    for address in found.filter(is_wanted) {
        match tokio::time::timeout(target.patience, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => {
                stream.set_nodelay(true).map_err(local)?;
                let dialled =
                    Dialled::new(target, stream.into_std().map_err(local)?.into(), Box::new(()))?;
                return Ok(Dialled { address: address.to_string(), ..dialled });
            }
            Ok(Err(error)) => failure = classify(&text::io_reason(&error)),
            Err(_) => failure = late(),
        }
    }
    Err(failure)
}
