//! The tables that `sinfo`, `kubectl get nodes` and `gcloud compute instances list` print.

use super::Inventory;
use super::table::{self, Header};
use crate::base::re;
use crate::base::sheets::Row;

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

/// Its number from 0, and its text. Titles are in capitals, or stand two spaces apart.
fn title_line(text: &str) -> Option<(usize, &str)> {
    text.lines().enumerate().take(30).find(|(_, line)| {
        let row = [Row { line: 0, cells: words(line) }];
        let is_laid_out = line.trim().contains("  ") || !line.contains(char::is_lowercase);
        is_laid_out
            && row[0].cells.len() > 1
            && !line.contains([',', ';', '\t', '|', '#', '='])
            && Header::find(&row).is_some()
    })
}

pub fn has_header(text: &str) -> bool {
    title_line(text).is_some()
}

/// Where cells are empty or hold spaces, they are cut where the titles begin.
fn cut_under_titles(titles: &str, line: &str) -> Option<Vec<String>> {
    let starts: Vec<_> = re!(r"\S+").find_iter(titles).map(|title| title.start()).collect();
    let letters: Vec<_> = line.chars().collect();
    let splits_a_word =
        |&at: &usize| at > 0 && letters.get(at - 1..=at).is_some_and(|pair| !pair.contains(&' '));
    if starts.iter().any(splits_a_word) {
        return None;
    }
    let ends = starts.iter().copied().skip(1).chain([usize::MAX]);
    let cell = |(&start, end): (&usize, usize)| {
        String::from_iter(letters.iter().take(end).skip(start)).trim().to_owned()
    };
    Some(starts.iter().zip(ends).map(cell).collect())
}

/// Slurm aligns some columns to the right, and only its `REASON` has spaces.
fn slurm_cells(titles: &[String], mut cells: Vec<String>) -> Vec<String> {
    let surplus = cells.len().saturating_sub(titles.len());
    if let Some(reason) = titles.iter().position(|title| title.eq_ignore_ascii_case("reason")) {
        cells.drain(reason.min(cells.len())..(reason + surplus).min(cells.len()));
    }
    cells
}

pub fn read(name: &str, text: &str) -> Result<Inventory, String> {
    let (start, title_line) = title_line(text).ok_or(table::no_header(name))?;
    let titles = words(title_line);
    let is_slurm = re!(r"(?i)\b(nodelist|hostnames)\b").is_match(title_line);
    let mut rows = Vec::new();
    for (index, line) in
        text.lines().enumerate().skip(start).filter(|(_, line)| !line.trim().is_empty())
    {
        let whole = Some(words(line)).filter(|cells| cells.len() == titles.len());
        let cells = match is_slurm {
            true => {
                Some(slurm_cells(&titles, words(line))).filter(|cells| cells.len() <= titles.len())
            }
            false => {
                cut_under_titles(title_line, line).filter(|cells| !cells[0].contains(' ')).or(whole)
            }
        };
        let cells = cells.ok_or(format!(
            "{name}:{}: this row does not fit the columns of line {}",
            index + 1,
            start + 1
        ))?;
        rows.push(Row { line: index + 1, cells });
    }
    let mut inventory = Inventory::default();
    // `USER` in Slurm's tables is who drained the node.
    for title in rows[0]
        .cells
        .iter_mut()
        .filter(|title| is_slurm && re!(r"(?i)^(user|port)$").is_match(title))
    {
        title.clear();
    }
    let header = Header::find(&rows[..1]).ok_or(table::no_header(name))?;
    table::read(&mut inventory, name, &rows, header)?;
    Ok(inventory)
}
