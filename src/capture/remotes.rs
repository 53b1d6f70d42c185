//! The two ends of a capture behind the `remote` interface: taking down what hosts answer, and
//! answering as they did.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::content::{Capture, Host, question};
use crate::events::Output;
use crate::remote::{Cause, Effect, Failure, Outcome, Peer, Remote, Reply, Request, Watch};

pub struct Taking {
    remote: Rc<dyn Remote>,
    hosts: RefCell<BTreeMap<String, Host>>,
}

pub struct Replaying(pub Capture);

impl Taking {
    pub fn new(remote: Rc<dyn Remote>) -> Self {
        Self { remote, hosts: RefCell::default() }
    }

    /// Not yet masked, and with no site.
    pub fn finish(&self) -> Capture {
        Capture { hosts: self.hosts.take(), ..Capture::default() }
    }

    /// Keys are of no use without a connection, and would tell the site.
    fn note_link(&self, name: &str, link: Result<Peer, Failure>) {
        let link = link
            .map(|peer| Peer { host_key: None, login: None, reason: None, ..peer })
            .map_err(|failure| Failure { key: None, ..failure });
        let mut hosts = self.hosts.borrow_mut();
        let new = || Host { link: link.clone(), answers: BTreeMap::new() };
        hosts.entry(name.into()).or_insert_with(new).link = link.clone();
    }

    fn note_reply(&self, name: &str, request: &Request, reply: &Reply) {
        if let Outcome::Unreachable(failure) = &reply.outcome {
            return self.note_link(name, Err(failure.clone()));
        }
        let (stdout, stderr) = (reply.stdout.clone(), reply.stderr.clone());
        let output = Output {
            stdout,
            stderr,
            truncated: reply.truncated,
            variant: None,
            ..Output::new(reply)
        };
        if let Some(host) = self.hosts.borrow_mut().get_mut(name) {
            host.answers.insert(question(request), output);
        }
    }
}

impl Remote for Taking {
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        Box::pin(async move {
            let link = self.remote.connect(host).await;
            self.note_link(host, link.clone());
            link
        })
    }

    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        watch: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        Box::pin(async move {
            let replies = self.remote.run(host, batch, watch).await;
            let answered = batch.iter().zip(&replies);
            let reads = answered.filter(|(request, reply)| {
                request.effect == Effect::Read && !reply.is_uncaptured()
            });
            reads.for_each(|(request, reply)| self.note_reply(host, request, reply));
            replies
        })
    }
}

impl Replaying {
    fn answer(&self, host: &str, request: &Request) -> Option<Reply> {
        let answers = &self.0.hosts.get(host)?.answers;
        let to_any = || answers.get(&(request.operation.into(), String::new()));
        answers.get(&question(request)).or_else(to_any).map(Output::reply)
    }
}

impl Remote for Replaying {
    fn connect<'a>(&'a self, host: &'a str) -> LocalBoxFuture<'a, Result<Peer, Failure>> {
        let absent = || Err(Failure::new(Cause::Config, "it is not in the capture"));
        let link = self.0.hosts.get(host).map_or_else(absent, |host| host.link.clone());
        Box::pin(std::future::ready(link))
    }

    fn run<'a>(
        &'a self,
        host: &'a str,
        batch: &'a [Request],
        _: Watch<'a>,
    ) -> LocalBoxFuture<'a, Vec<Reply>> {
        let replies = batch
            .iter()
            .map(|request| self.answer(host, request).unwrap_or_else(Reply::uncaptured));
        Box::pin(std::future::ready(replies.collect()))
    }
}
