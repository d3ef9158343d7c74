//! Fits the new text of an edit to the indentation of the file, whose tabs or spaces it keeps.

use std::cmp::Ordering;
use std::ops::Range;

/// The numbers of spaces that models write for one level, in the order in which they are tried.
const LEVEL_WIDTHS: [usize; 3] = [4, 2, 3];

/// One line's indentation, as the model wrote it and as the file has it.
#[derive(Clone, Copy, Default)]
struct Depth {
    spaces: usize,
    tabs: usize,
}

/// Returns `replace` as it goes into `range` of `text`, where the text to find matched exactly.
pub fn fit_to_exact_match(text: &str, range: &Range<usize>, replace: &str) -> String {
    let line_start = text[..range.start].rfind('\n').map_or(0, |index| index + 1);
    let line_end = text[range.end..].find('\n').unwrap_or(0) + range.end;
    let matched = &text[line_start..line_end];
    if !uses_tabs(matched, text) {
        return replace.to_owned();
    }

    // What follows other code on its line is not indentation.
    let is_mid_line = !text[line_start..range.start].trim().is_empty();
    let first_line = replace.split_inclusive('\n').next().unwrap_or_default();
    let (kept, indented) = replace.split_at(if is_mid_line { first_line.len() } else { 0 });

    let second_line = replace.lines().nth(1).unwrap_or_default();
    let opens_block = first_line.trim_end().ends_with(['{', '(', '[']);
    let likely = Depth {
        spaces: leading(second_line, ' '),
        tabs: leading(matched, '\t') + usize::from(opens_block),
    };

    let width = level_width(indented, likely);
    kept.to_owned() + &with_tabs(indented, width, Depth::default())
}

/// Returns `replace` as it takes the place of the lines `matched` of `text`, which differ from
/// `find` in their indentation. It has no line end after its last line.
pub fn fit_to_lines(text: &str, matched: &str, find: &str, replace: &str) -> String {
    let replace = replace.strip_suffix('\n').unwrap_or(replace);
    let has_tabs = |text: &str| text.lines().any(|line| line.starts_with('\t'));

    if !uses_tabs(matched, text) {
        if !has_tabs(find) || has_tabs(matched) {
            return shift(replace, find, matched);
        }
        let level = " ".repeat(level_width(text, Depth::default()));
        let find = with_spaces(find, &level);
        return shift(&with_spaces(replace, &level), &find, matched);
    }

    if has_tabs(find) || has_tabs(replace) {
        let shifted = shift(replace, find, matched);
        let width = level_width(&shifted, Depth::default());
        return with_tabs(&shifted, width, Depth::default());
    }

    // Models often leave out the indentation of the first line alone, so the last one is the guide.
    let last_line = |text: &str| {
        text.trim_end()
            .lines()
            .last()
            .unwrap_or_default()
            .to_owned()
    };
    let anchor = Depth {
        spaces: leading(&last_line(find), ' '),
        tabs: leading(&last_line(matched), '\t'),
    };
    let width = level_width(&format!("{find}\n{replace}"), anchor);
    let converted = with_tabs(replace, width, anchor);

    let starts_bare = |text: &str| text.starts_with(|first: char| !first.is_whitespace());
    if starts_bare(find) && starts_bare(replace) {
        return indentation(matched).to_owned() + converted.trim_start();
    }
    converted
}

/// Returns whether the lines `matched` are indented with tabs or, if they do not tell, the file.
fn uses_tabs(matched: &str, text: &str) -> bool {
    let compare = |text: &str| {
        let count = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
        count("\t").cmp(&count("  "))
    };

    compare(matched).then_with(|| compare(text)) == Ordering::Greater
}

/// Returns how many spaces make one level in `text`. Where several widths fit, `likely` decides.
fn level_width(text: &str, likely: Depth) -> usize {
    // The stars of a block comment are aligned, and not indented.
    let is_indented_by = |width: &usize| {
        text.lines()
            .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('*'))
            .all(|line| leading(line, ' ').is_multiple_of(*width))
    };

    let fitting: Vec<_> = LEVEL_WIDTHS.into_iter().filter(is_indented_by).collect();
    let explains_likely = |width: &&usize| likely.spaces == likely.tabs * **width;
    *fitting
        .iter()
        .find(explains_likely)
        .or(fitting.first())
        .unwrap_or(&LEVEL_WIDTHS[0])
}

/// Turns each `width` spaces of indentation into a tab, so that a line at the depth of `anchor`
/// gets its tabs. The spaces that are left over stay.
fn with_tabs(text: &str, width: usize, anchor: Depth) -> String {
    let mut converted = String::new();

    for line in text.split_inclusive('\n') {
        if line.starts_with(['\t', '\n']) {
            converted.push_str(line);
            continue;
        }

        let spaces = leading(line, ' ');
        let columns = (spaces + anchor.tabs * width).saturating_sub(anchor.spaces);
        converted.push_str(&"\t".repeat(columns / width));
        converted.push_str(&" ".repeat(columns % width));
        converted.push_str(&line[spaces..]);
    }

    converted
}

/// Turns each tab of indentation into `level`.
fn with_spaces(text: &str, level: &str) -> String {
    text.split_inclusive('\n')
        .map(|line| level.repeat(leading(line, '\t')) + line.trim_start_matches('\t'))
        .collect()
}

/// Moves `replace` from the indentation of `find` to that of `matched`.
fn shift(replace: &str, find: &str, matched: &str) -> String {
    let first_line = find.lines().find(|line| !line.trim().is_empty());
    let written = indentation(first_line.unwrap_or_default());

    let mut shifted = String::new();
    for line in replace.split_inclusive('\n') {
        match line.strip_prefix(written) {
            Some(rest) if line != "\n" => shifted.extend([indentation(matched), rest]),
            _ => shifted.push_str(line),
        }
    }

    shifted
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Counts how often `character` stands at the start of `line`.
fn leading(line: &str, character: char) -> usize {
    line.len() - line.trim_start_matches(character).len()
}
