//! Reading a job's output into an [`NcclLog`], a block at a time so that its size does not matter.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::job_digest::MARKS;
use super::nccl::{NcclLog, Rank, SOCKETS};
use super::sightings::MOST_NAMES;
use super::timeouts::rank_by;
use crate::base::{re, text};
use crate::facts::capture;

/// A collective that went through SHARP, or through NVLS. From 2.20 to 2.23 the algorithm is a
/// number.
const COLLNET: [&str; 3] = ["o COLLNET", "o 2 proto", "o 3 proto"];
const NVLS: [&str; 2] = ["o NVLS ", "o 4 proto"];
const KINDS: &[&str] = &["nccl", "crash"];
/// How much of a line is read on either side of its mark.
const REACH: usize = 2048;

static FINDER: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    let marks = MARKS.iter().chain(&COLLNET).chain(&NVLS);
    let pattern = marks.map(|mark| regex::escape(mark)).collect::<Vec<_>>().join("|");
    regex::bytes::Regex::new(&pattern).expect("escaped literals are valid")
});

/// The host and the process that printed a line of NCCL's.
type Source<'a> = (&'a str, u32);

fn line_around(block: &[u8], at: usize, from: usize) -> (&[u8], usize) {
    let earliest = at.saturating_sub(REACH).max(from);
    let start = memchr::memrchr2(b'\n', b'\r', &block[earliest..at]);
    let start = start.map_or(earliest, |before| earliest + before + 1);
    let latest = block.len().min(at + REACH);
    let end =
        memchr::memchr2(b'\n', b'\r', &block[at..latest]).map_or(latest, |length| at + length);
    (&block[start..end], end)
}

fn source_of<'a>(header: &regex::Captures<'a>) -> Option<Source<'a>> {
    Some((header.get(1)?.as_str(), header[2].parse().ok()?))
}

fn header() -> &'static regex::Regex {
    re!(r"([A-Za-z0-9][A-Za-z0-9._-]*)?:([0-9]+):[0-9]+ \[-?[0-9]+\] ")
}

impl NcclLog {
    pub fn read(text: &str) -> Self {
        let mut log = Self::default();
        log.feed(text.as_bytes(), &mut |_| ());
        log.unsplice();
        log
    }

    /// Takes whole lines. `other` is given the marked ones that are not NCCL's own.
    pub fn feed(&mut self, block: &[u8], other: &mut dyn FnMut(&str)) {
        self.chose_any = self.chose_any || memchr::memmem::find(block, b"-> Algo ").is_some();
        let mut from = 0;
        while from < block.len() {
            let at = if self.is_after_last_error {
                from + block[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count().min(2)
            } else {
                let Some(mark) = FINDER.find_at(block, from) else { break };
                if self.note_algorithm(mark.as_bytes(), &block[..mark.start()]) {
                    from = mark.end();
                    continue;
                }
                mark.start()
            };
            if at == block.len() {
                break;
            }
            let (line, end) = line_around(block, at, from);
            self.line(&text::strip_escapes(&String::from_utf8_lossy(line)), other);
            from = end.max(at + 1);
        }
        if !self.names_its_network {
            self.note_channels(block);
        }
    }

    /// Returns whether the mark is an algorithm's.
    fn note_algorithm(&mut self, mark: &[u8], before: &[u8]) -> bool {
        let is_among = |marks: &[&str]| marks.iter().any(|each| each.as_bytes() == mark);
        let (is_collnet, is_nvls) = (is_among(&COLLNET), is_among(&NVLS));
        if before.ends_with(b"-> Alg") {
            self.chose_collnet |= is_collnet;
            self.chose_nvls |= is_nvls;
        }
        is_collnet || is_nvls
    }

    /// An excerpt may lack the line that names the network, but each channel has it too.
    fn note_channels(&mut self, block: &[u8]) {
        const LOOKED_AT: usize = 2000;
        for at in memchr::memmem::find_iter(block, b" via NET/").take(LOOKED_AT) {
            let line = String::from_utf8_lossy(line_around(block, at, 0).0);
            let source = header().captures(&line).as_ref().and_then(source_of);
            let network = capture(re!(r" via NET/([^/]+)/\d"), &line);
            if let Some((rank, network)) = source.and_then(|source| self.rank(source)).zip(network)
            {
                rank.network.get_or_insert_with(|| network.into());
            }
        }
    }

    fn rank(&mut self, (host, pid): Source) -> Option<&mut Rank> {
        let key = (host.to_owned(), pid);
        let has_room = self.ranks.len() < MOST_NAMES || self.ranks.contains_key(&key);
        has_room.then(|| self.ranks.entry(key).or_default())
    }

    /// Ranks share one stream, so a line may break off where another begins. Launchers put prefixes
    /// of their own in front.
    fn line(&mut self, line: &str, other: &mut dyn FnMut(&str)) {
        let is_last_error = line.trim_end().ends_with("Last error:");
        if std::mem::replace(&mut self.is_after_last_error, is_last_error)
            && !line.contains("NCCL ")
        {
            let message = re!(r"^\s*(\d+: ?|\[[^\]]*\]: ?)*").replace(line, "");
            if !message.trim().is_empty()
                && !re!(r"^(Traceback|Exception|File )").is_match(&message)
            {
                return self.warning(&format!("Last error: {message}"), None);
            }
        }
        let headers: Vec<_> = header().captures_iter(line).collect();
        let start_of =
            |index: usize| headers.get(index).map_or(line.len(), |each| each.get_match().start());
        self.piece(&line[..start_of(0)], None, !headers.is_empty(), other);
        for (index, header) in headers.iter().enumerate() {
            let piece = &line[start_of(index)..start_of(index + 1)];
            self.piece(piece, source_of(header), index + 1 < headers.len(), other);
        }
    }

    fn piece(
        &mut self,
        piece: &str,
        source: Option<Source>,
        is_cut: bool,
        other: &mut dyn FnMut(&str),
    ) {
        let host = source.map(|(host, _)| host);
        source.and_then(|source| self.rank(source)).into_iter().for_each(|rank| rank.lines += 1);
        if piece.contains("NCCL WARN") {
            return self.warning(piece, host);
        }
        let Some(at) = piece.find("NCCL INFO") else {
            other(piece);
            return self.foreign(piece);
        };
        let intruder =
            re!(r"\[rank\d+\]:|\[[EF]\d* |Traceback \(|[A-Z]\w+Error: |terminate called");
        let end = intruder.find_at(piece, at).map_or(piece.len(), |found| found.start());
        self.info(&piece[..end], source, is_cut || end < piece.len());
        self.foreign(&piece[end..]);
    }

    fn warning(&mut self, line: &str, host: Option<&str>) {
        if self.problems.add(KINDS, line, host).is_none() {
            self.strange.add(line, host);
        }
    }

    /// A line of PyTorch, libsharp, the launcher or the program.
    fn foreign(&mut self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        self.libsharp.add_if_its_own(line);
        self.timeouts.add(line);
        // PyTorch's errors have the version too, and old ones print it wrongly.
        if !line.contains("rror") {
            self.note_versions(line, None);
        }
        let host = capture(
            re!(r"([A-Za-z0-9][\w.-]*)(?: pid \d+)?: Test (?:NCCL |CUDA )?(?:failure|timeout)"),
            line,
        );
        self.problems.add(KINDS, line, host);
    }

    fn note_versions(&mut self, line: &str, host: Option<&str>) {
        for (versions, pattern) in [
            (&mut self.nccl_versions, re!(r"NCCL version (\d+\.\d+\.\d+)")),
            (&mut self.gib_versions, re!(r"Initializing gIB v(\d[\d.]*)")),
        ] {
            if let Some(version) = capture(pattern, line).filter(|_| versions.len() < 100) {
                versions.entry(version.into()).or_default().extend(host.map(str::to_owned));
            }
        }
    }

    fn note_membership(&mut self, line: &str, host: Option<&str>) -> Option<()> {
        let size = rank_by(re!(r"rank \d+ n[rR]anks (\d+)"), line)?;
        if size > self.declared_ranks {
            self.declared_ranks = size;
            self.rank_hosts.clear();
            self.is_on_one_node = false;
        }
        if size == self.declared_ranks {
            self.is_on_one_node |= line.contains(" nNodes 1 ");
            self.rank_hosts.insert(rank_by(re!(r"rank (\d+) n[rR]anks"), line)?, host?.into());
        }
        Some(())
    }

    fn note_interfaces(&mut self, line: &str) {
        let chosen = re!(r"(?:Bootstrap ?: Using (?:\[0\])?|NET : Using interface )lo:");
        self.chose_loopback |= chosen.is_match(line);
        let named =
            capture(re!(r"NCCL_SOCKET_IFNAME set (?:by environment )?to (\S*[^\s.])"), line);
        self.named_interface = named.map(str::to_owned).or(self.named_interface.take());
        self.lists_both_layers |= re!(r"/IB\b.*:\d/RoCE|/RoCE.*:\d/IB\b").is_match(line);
    }

    fn info(&mut self, line: &str, source: Option<Source>, is_cut: bool) {
        let host = source.map(|(host, _)| host);
        if !is_cut {
            self.note_versions(line, host);
            self.note_membership(line, host);
            self.note_interfaces(line);
        }
        // An error on its way up to the caller leaves a line in each function.
        if re!(r"Disabled for HCA|\.c[cu]:\d+ -> \d").is_match(line) {
            self.problems.add(KINDS, line, host);
        }
        let network = capture(re!(r"Using network (.*\S)"), line).filter(|_| !is_cut);
        self.names_its_network |= network.is_some();
        let Some(rank) = source.and_then(|source| self.rank(source)) else { return };
        if network.is_some() && rank.network.as_deref() != Some(SOCKETS) {
            rank.network = network.map(str::to_owned);
        }
        rank.has_sharp_job |= line.contains(" initialized on ");
        rank.has_begun |= line.contains("- Init START");
        rank.is_ready |= line.contains("- Init COMPLETE");
    }

    /// The names that are really the broken end of one line, and then a host's name.
    fn spliced_names(&self) -> BTreeMap<String, String> {
        const RARE: usize = 2;
        let mut lines = BTreeMap::<&str, usize>::new();
        self.ranks
            .iter()
            .for_each(|((host, _), rank)| *lines.entry(host).or_default() += rank.lines);
        let begins_a_name = |start: &str| {
            lines.range(start..).next().is_some_and(|(name, _)| name.starts_with(start))
                && start.contains(char::is_alphabetic)
        };
        let true_name = |(name, pid): &(String, u32)| {
            let mut cuts = (1..name.len()).map(|at| name.split_at(at));
            let (_, end) = cuts.find(|(start, end)| {
                let has_the_process = self.ranks.contains_key(&((*end).to_owned(), *pid));
                has_the_process
                    || (lines.contains_key(end) && begins_a_name(start) && start.len() > 2)
            })?;
            Some((name.clone(), end.to_owned()))
        };
        self.ranks
            .keys()
            .filter(|(name, _)| lines[name.as_str()] <= RARE)
            .filter_map(true_name)
            .collect()
    }

    /// Call it after the last block.
    pub fn unsplice(&mut self) {
        let names = self.spliced_names();
        let mended = |name: String| names.get(&name).cloned().unwrap_or(name);
        let spliced: Vec<_> =
            self.ranks.extract_if(.., |(host, _), _| names.contains_key(host)).collect();
        for ((host, pid), rank) in spliced {
            self.ranks.entry((mended(host), pid)).or_default().absorb(rank);
        }
        let versions = self.nccl_versions.values_mut().chain(self.gib_versions.values_mut());
        let sightings = self.problems.each_mut().chain([&mut self.strange]);
        for hosts in versions.chain(sightings.map(|sighting| &mut sighting.hosts)) {
            *hosts = std::mem::take(hosts).into_iter().map(mended).collect::<BTreeSet<_>>();
        }
        self.rank_hosts.values_mut().for_each(|host| *host = mended(std::mem::take(host)));
    }
}
