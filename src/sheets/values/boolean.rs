//! Reads true and false as people and spreadsheets write them.

/// The words for true and for false.
const WORDS: [(&str, &str); 9] = [
    ("true", "false"),
    ("yes", "no"),
    ("wahr", "falsch"),
    ("ja", "nein"),
    ("vrai", "faux"),
    ("oui", "non"),
    ("verdadero", "falso"),
    ("sí", "no"),
    ("waar", "onwaar"),
];

/// The marks that mean true or false only in a column that is known to hold one of the two.
const MARKS: [(&str, &str); 6] = [
    ("1", "0"),
    ("y", "n"),
    ("t", "f"),
    ("on", "off"),
    ("x", "✗"),
    ("✓", "✗"),
];

pub fn parse_word(text: &str) -> Option<bool> {
    find(&WORDS, text)
}

pub fn parse(text: &str) -> Option<bool> {
    parse_word(text).or_else(|| find(&MARKS, text))
}

fn find(pairs: &[(&str, &str)], text: &str) -> Option<bool> {
    let text = text.to_lowercase();
    let pair = pairs.iter().find(|(yes, no)| text == *yes || text == *no);
    pair.map(|(yes, _)| text == *yes)
}
