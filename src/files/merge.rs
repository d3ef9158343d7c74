//! Three-way merges of a file, line by line.

use std::collections::HashMap;

use similar::{MergeRegion, MergeResolution, TextMerge};

/// A file with more lines is not merged by line. This bounds the time and the memory of a merge.
const MAX_LINES: usize = 100_000;

/// The result of merging two changed copies of a text file.
pub enum Merge {
    Clean(Vec<u8>),
    /// Both sides changed the same lines. The text holds both, between conflict markers.
    Conflict(Vec<u8>),
}

/// Merges the changes that `ours` and `theirs` each made to `base`.
/// Returns `None` if any of them is not text, or is too long to merge.
pub fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Merge> {
    let merge = LineMerge::new(base, ours, theirs)?;

    if merge.conflicts().next().is_none() {
        Some(Merge::Clean(merge.preferring_ours()))
    } else {
        Some(Merge::Conflict(merge.with_markers("ours", "theirs")))
    }
}

/// A merged file whose conflicts, if it has any, are still open.
///
/// As in git, changes conflict if no unchanged line stands between them. Unlike in git, line ends
/// are merged apart from the lines, so a side that converts the file to CRLF or adds the final
/// newline conflicts with nothing.
pub struct LineMerge {
    parts: Vec<Part>,
    line_end: &'static [u8],
    /// Whether the file ends with a newline if our side wins its conflicts, and if theirs does.
    our_final_newline: bool,
    their_final_newline: bool,
}

/// One place where the two sides disagree, with the lines that each has there.
pub struct LineConflict {
    /// Where it starts in `ours`, counted from 1.
    pub line: usize,
    pub ours: Vec<u8>,
    pub theirs: Vec<u8>,
}

enum Part {
    Agreed(Vec<u8>),
    Conflict(LineConflict),
}

impl LineMerge {
    /// Returns `None` if any of the three is not text, or is too long to merge.
    pub fn new(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Self> {
        let base = Text::new(base)?;
        let ours = Text::new(ours)?;
        let theirs = Text::new(theirs)?;

        let line_end = merge_value(base.line_end, ours.line_end, theirs.line_end);
        let final_newline = merge_value(
            base.has_final_newline,
            ours.has_final_newline,
            theirs.has_final_newline,
        );
        let mut merge = Self {
            parts: Vec::new(),
            line_end: line_end
                .or(ours.line_end)
                .or(theirs.line_end)
                .unwrap_or(b"\n"),
            our_final_newline: final_newline,
            their_final_newline: final_newline,
        };

        // The library takes only UTF-8 and compares line ends, so it is given a number in place of
        // each line.
        let mut numbers = HashMap::new();
        let numbered_base = base.numbered(&mut numbers);
        let numbered_ours = ours.numbered(&mut numbers);
        let numbered_theirs = theirs.numbered(&mut numbers);
        let outline = TextMerge::from_lines(
            numbered_base.as_str(),
            numbered_ours.as_str(),
            numbered_theirs.as_str(),
        );

        for region in outline.regions() {
            merge.add_region(region, &base, &ours, &theirs);
        }

        // The side that wins the last line also decides how that ends.
        if outline
            .regions()
            .last()
            .is_some_and(MergeRegion::is_conflict)
        {
            merge.our_final_newline = ours.has_final_newline;
            merge.their_final_newline = theirs.has_final_newline;
        }

        Some(merge)
    }

    /// Returns the conflicts in the order of their lines.
    pub fn conflicts(&self) -> impl Iterator<Item = &LineConflict> {
        self.parts.iter().filter_map(|part| match part {
            Part::Agreed(_) => None,
            Part::Conflict(conflict) => Some(conflict),
        })
    }

    /// Returns the file with our lines at each conflict, and both sides' changes everywhere else.
    pub fn preferring_ours(&self) -> Vec<u8> {
        self.render(self.our_final_newline, |conflict| conflict.ours.clone())
    }

    /// Returns the file with their lines at each conflict, and both sides' changes everywhere else.
    pub fn preferring_theirs(&self) -> Vec<u8> {
        self.render(self.their_final_newline, |conflict| conflict.theirs.clone())
    }

    /// Returns the file with both sides of each conflict between git's markers, which carry
    /// these labels.
    pub fn with_markers(&self, our_label: &str, their_label: &str) -> Vec<u8> {
        let marker = |text: &str| [text.as_bytes(), self.line_end].concat();
        let start = marker(&format!("<<<<<<< {our_label}"));
        let middle = marker("=======");
        let end = marker(&format!(">>>>>>> {their_label}"));

        let final_newline = self.our_final_newline || self.their_final_newline;
        self.render(final_newline, |conflict| {
            [&start[..], &conflict.ours, &middle, &conflict.theirs, &end].concat()
        })
    }

    /// Joins the parts, with whatever `resolve` returns in place of each conflict.
    fn render(&self, final_newline: bool, resolve: impl Fn(&LineConflict) -> Vec<u8>) -> Vec<u8> {
        let mut text = Vec::new();
        for part in &self.parts {
            match part {
                Part::Agreed(lines) => text.extend_from_slice(lines),
                Part::Conflict(conflict) => text.extend(resolve(conflict)),
            }
        }

        if !final_newline {
            text.truncate(without_line_end(&text).len());
        }

        text
    }

    /// Adds one region of the library's merge, with the real lines in place of their numbers.
    fn add_region(&mut self, region: &MergeRegion, base: &Text, ours: &Text, theirs: &Text) {
        let convert = ours.line_end != theirs.line_end;
        let our_lines = &ours.lines[region.ours_range()];
        let their_lines = &theirs.lines[region.theirs_range()];

        match region.resolution() {
            MergeResolution::Unchanged => {
                // Only their ends can differ.
                let all = base.lines[region.base_range()]
                    .iter()
                    .zip(our_lines)
                    .zip(their_lines);
                let lines: Vec<_> = all
                    .map(|((base, ours), theirs)| merge_value(*base, *ours, *theirs))
                    .collect();
                self.parts.push(Part::Agreed(self.join(&lines, convert)));
            }
            MergeResolution::Ours | MergeResolution::Both => {
                self.parts.push(Part::Agreed(self.join(our_lines, convert)));
            }
            MergeResolution::Theirs => self
                .parts
                .push(Part::Agreed(self.join(their_lines, convert))),
            _ => self.add_conflict(region.ours_range().start, our_lines, their_lines, convert),
        }
    }

    /// Adds a conflict, without the lines that both sides have at its start and at its end.
    fn add_conflict(&mut self, start: usize, ours: &[&[u8]], theirs: &[&[u8]], convert: bool) {
        let same =
            |(one, other): &(&&[u8], &&[u8])| without_line_end(one) == without_line_end(other);
        let leading = ours.iter().zip(theirs).take_while(same).count();
        let trailing = ours[leading..]
            .iter()
            .rev()
            .zip(theirs[leading..].iter().rev())
            .take_while(same)
            .count();

        let conflict = LineConflict {
            line: start + leading + 1,
            ours: self.join(&ours[leading..ours.len() - trailing], convert),
            theirs: self.join(&theirs[leading..theirs.len() - trailing], convert),
        };

        self.parts
            .push(Part::Agreed(self.join(&ours[..leading], convert)));
        self.parts.push(Part::Conflict(conflict));
        self.parts.push(Part::Agreed(
            self.join(&ours[ours.len() - trailing..], convert),
        ));
    }

    /// Joins lines so that each has a line end. They keep their own, unless `convert` is set.
    fn join(&self, lines: &[&[u8]], convert: bool) -> Vec<u8> {
        let mut text = Vec::new();
        for line in lines {
            if convert || !line.ends_with(b"\n") {
                text.extend_from_slice(without_line_end(line));
                text.extend_from_slice(self.line_end);
            } else {
                text.extend_from_slice(line);
            }
        }

        text
    }
}

/// One of a merge's three inputs.
struct Text<'a> {
    /// The lines, each with its line end.
    lines: Vec<&'a [u8]>,
    /// The line end that most lines have, if any has one.
    line_end: Option<&'static [u8]>,
    has_final_newline: bool,
}

impl<'a> Text<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        let lines: Vec<_> = bytes
            .split_inclusive(|byte| *byte == b'\n')
            .take(MAX_LINES + 1)
            .collect();
        if lines.len() > MAX_LINES || bytes.contains(&0) {
            return None;
        }

        let ended = lines.iter().filter(|line| line.ends_with(b"\n")).count();
        let with_return = lines.iter().filter(|line| line.ends_with(b"\r\n")).count();
        let line_end: &[u8] = if 2 * with_return > ended {
            b"\r\n"
        } else {
            b"\n"
        };

        Some(Self {
            has_final_newline: ended == lines.len(),
            line_end: (ended > 0).then_some(line_end),
            lines,
        })
    }

    /// Returns the text with each line replaced by its number in `numbers`, which gains new lines.
    fn numbered(&self, numbers: &mut HashMap<&'a [u8], usize>) -> String {
        let mut text = String::new();
        for line in &self.lines {
            let next = numbers.len();
            let number = numbers.entry(without_line_end(line)).or_insert(next);
            text.push_str(&format!("{number}\n"));
        }

        text
    }
}

/// Merges one value: returns ours if we changed it, and theirs otherwise.
fn merge_value<T: PartialEq>(base: T, ours: T, theirs: T) -> T {
    if ours == base { theirs } else { ours }
}

fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n")
        .or(line.strip_suffix(b"\n"))
        .unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz;

    fn clean(base: &[u8], ours: &[u8], theirs: &[u8]) -> Vec<u8> {
        let merged = [
            merge_lines(base, ours, theirs),
            merge_lines(base, theirs, ours),
        ];
        let [Some(Merge::Clean(one_way)), Some(Merge::Clean(other_way))] = merged else {
            panic!("it conflicts")
        };
        assert_eq!(one_way, other_way);

        one_way
    }

    #[test]
    fn a_side_that_converts_line_ends_conflicts_with_nothing() {
        assert_eq!(
            clean(b"a\nb\nc\n", b"A\r\nb\r\nc\r\n", b"a\nb\nC\nd\n"),
            b"A\r\nb\r\nC\r\nd\r\n"
        );
        assert_eq!(
            clean(b"a\r\nb\r\nc\r\n", b"a\nb\nc\n", b"a\r\nB\r\nc\r\n"),
            b"a\nB\nc\n"
        );
    }

    #[test]
    fn mixed_line_ends_and_other_encodings_keep_their_bytes() {
        assert_eq!(
            clean(
                b"a\n\xe9\r\nc\r\n",
                b"A\n\xe9\r\nc\r\n",
                b"a\n\xe9\r\nC\r\n"
            ),
            b"A\n\xe9\r\nC\r\n"
        );
    }

    #[test]
    fn the_final_newline_is_merged_apart_from_the_last_line() {
        assert_eq!(clean(b"a\nb\nc", b"A\nb\nc", b"a\nb\nc\nd"), b"A\nb\nc\nd");
        assert_eq!(clean(b"a\nb\nc", b"a\nb\nc\n", b"a\nb\nC"), b"a\nb\nC\n");

        let merge = LineMerge::new(b"a", b"mine", b"yours\n").unwrap();
        assert_eq!(
            [merge.preferring_ours(), merge.preferring_theirs()],
            [&b"mine"[..], b"yours\n"]
        );
    }

    #[test]
    fn markers_stand_on_lines_of_their_own_around_only_what_differs() {
        let Some(Merge::Conflict(marked)) = merge_lines(b"", b"same\nmine", b"same\nyours") else {
            panic!()
        };
        assert_eq!(
            marked,
            b"same\n<<<<<<< ours\nmine\n=======\nyours\n>>>>>>> theirs"
        );
    }

    #[test]
    fn binary_and_endless_files_are_not_merged() {
        assert!(merge_lines(b"a\n", b"a\n\0", b"b\n").is_none());
        assert!(merge_lines(b"a\n", b"b\n", "c\n".repeat(MAX_LINES + 1).as_bytes()).is_none());
    }

    #[test]
    fn the_longest_file_is_merged_even_if_both_sides_reorder_all_of_it() {
        let ordered = |step: usize| {
            (0..MAX_LINES)
                .map(|n| format!("{}\n", n * step % 9973))
                .collect::<String>()
        };

        let merge = LineMerge::new(
            ordered(1).as_bytes(),
            ordered(7).as_bytes(),
            ordered(11).as_bytes(),
        )
        .unwrap();
        assert!(merge.conflicts().next().is_some());
    }

    /// Returns what `git merge-file` prints with this flag, and whether it found no conflict.
    fn merged_by_git(base: &str, ours: &str, theirs: &str, flag: &str) -> (String, bool) {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("base", base), ("ours", ours), ("theirs", theirs)] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }

        let mut git = std::process::Command::new("git");
        let output = git
            .args(["merge-file", "-p", flag, "ours", "base", "theirs"])
            .current_dir(&folder)
            .output()
            .unwrap();
        (
            String::from_utf8(output.stdout).unwrap(),
            output.status.success(),
        )
    }

    /// Real code that never changes, since a released migration is never edited.
    const SOURCE: &str = include_str!("../../migrations/0001_runs.sql");

    /// Replaces, adds or deletes lines. An edit is a line's number and the counts of lines to
    /// remove and to add there. Only lines that stand once in the file are edited, since any other
    /// edit can be described in several ways.
    fn edited(side: &str, edits: &[(usize, usize, usize)]) -> String {
        let mut text = String::new();
        let lines: Vec<_> = SOURCE.lines().collect();
        for (number, line) in lines.iter().enumerate() {
            let is_unique = lines.iter().filter(|other| *other == line).count() == 1;
            let edit = edits
                .iter()
                .find(|edit| is_unique && edit.0 % lines.len() == number);
            let (_, removed, added) = edit.copied().unwrap_or_default();

            text.extend((0..added).map(|n| format!("  const {side}{number} = {n}\n")));
            if removed == 0 {
                text.push_str(&format!("{line}\n"));
            }
        }

        text
    }

    proptest! {
        #![proptest_config(fuzz::config(100))]

        #[test]
        fn edits_of_real_code_merge_as_git_merges_them(
            ours in prop::collection::vec((0..1000usize, 0..2usize, 0..3usize), 1..12),
            theirs in prop::collection::vec((0..1000usize, 0..2usize, 0..3usize), 1..12),
        ) {
            let ours = edited("ours", &ours);
            let theirs = edited("theirs", &theirs);
            let merge = LineMerge::new(SOURCE.as_bytes(), ours.as_bytes(), theirs.as_bytes());
            let merge = merge.unwrap();
            let text = |bytes| String::from_utf8(bytes).unwrap();
            let git = |flag| merged_by_git(SOURCE, &ours, &theirs, flag);

            prop_assert_eq!(merge.conflicts().next().is_none(), git("--quiet").1);
            prop_assert_eq!(text(merge.preferring_ours()), git("--ours").0);
            prop_assert_eq!(text(merge.preferring_theirs()), git("--theirs").0);
        }
    }
}
