use std::path::Path;

use super::*;

fn record() -> (tempfile::TempPath, Vec<String>) {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut writer = Writer::create(path.to_path_buf());
    writer.append(0, r#"{"type":"opened","format":1,"hosts":"a"}"#);
    (1..5).for_each(|at| writer.append(at, r#"{"type":"notice","text":"é"}"#));
    writer.close(9, 0, None).unwrap();
    let lines =
        std::fs::read_to_string(&path).unwrap().lines().map(|line| format!("{line}\n")).collect();
    (path, lines)
}

fn verdict(path: &Path, bytes: impl AsRef<[u8]>) -> Option<(Verdict, Option<u64>)> {
    std::fs::write(path, bytes).unwrap();
    verify(path, None).ok().map(|verification| (verification.verdict, verification.line))
}

#[test]
fn every_changed_byte_is_caught_and_blamed_on_its_line() {
    let (path, lines) = record();
    let whole = lines.concat().into_bytes();
    assert_eq!(verdict(&path, &whole), Some((Verdict::Intact, None)));
    for offset in (0..whole.len()).filter(|&offset| whole[offset] != b'\n') {
        let mut edited = whole.clone();
        let line = whole[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64 + 1;
        edited[offset] ^= 1;
        // The seal is vouched for by no later line, so a changed hash in it looks the same as a
        // changed line before it.
        let blamed = verdict(&path, &edited);
        assert!(
            blamed == Some((Verdict::Broken, Some(line)))
                || (line == 7 && blamed == Some((Verdict::Broken, Some(6)))),
            "byte {offset} of line {line}: {blamed:?}"
        );
    }
}

#[test]
fn removed_moved_and_added_lines_are_caught() {
    let (path, lines) = record();
    for line in 0..lines.len() - 1 {
        let edits: [fn(&mut Vec<String>, usize); 3] = [
            |all, line| drop(all.remove(line)),
            |all, line| all.swap(line, line + 1),
            |all, line| all.insert(line, "{}\n".into()),
        ];
        for edit in edits {
            let mut edited = lines.clone();
            edit(&mut edited, line);
            assert_eq!(
                verdict(&path, edited.concat()),
                Some((Verdict::Broken, Some(line as u64 + 1)))
            );
        }
    }
    assert_eq!(verdict(&path, lines.concat() + &lines[2]), Some((Verdict::Broken, Some(8))));
}

#[test]
fn a_torn_tail_loses_only_its_own_line() {
    let (path, lines) = record();
    let whole = lines.concat().into_bytes();
    for cut in lines[0].len()..whole.len() - 1 {
        assert_eq!(
            verdict(&path, &whole[..cut]),
            Some((Verdict::Unfinished, None)),
            "cut at {cut}"
        );
        let complete = whole[..=cut].iter().filter(|&&byte| byte == b'\n').count();
        assert_eq!(load(&path).unwrap().timeline.len(), complete.min(6), "cut at {cut}");
    }
}

#[test]
fn other_line_endings_are_intact_and_a_newer_format_is_refused_by_name() {
    let (path, lines) = record();
    assert_eq!(
        verdict(&path, format!("\u{feff}{}\r\n", lines.concat().replace('\n', "\r\n"))),
        Some((Verdict::Intact, None))
    );
    std::fs::write(&path, lines.concat().replace("\"format\":1", "\"format\":9")).unwrap();
    assert!(load(&path).unwrap_err().contains("record format 9"));
}
