//! Finds which template a prompt asks for, or rules out, by name.

/// Each template, with the phrases for it, separated by `|`. The more specific comes first, so that
/// "Next.js with React" means Next.js.
const ALIASES: [(&str, &str); 3] = [
    ("nextjs", "nextjs|next js|app router"),
    ("vite-react", "react|reactjs|vite"),
    (
        "vanilla",
        "vanilla|vanillajs|plain html|plain js|plain javascript|pure html|pure js|pure \
         javascript|static html|simple html|just html|only html|html only|html css|html and \
         css|single html file|one html file|no framework|no frameworks|without a \
         framework|without frameworks|without any framework",
    ),
];

/// Words that negate what follows. So does any word that ends in "n't".
const NEGATIONS: [&str; 13] = [
    "no", "not", "non", "without", "never", "avoid", "dont", "cannot", "instead", "than", "nor",
    "neither", "except",
];

/// Words that may stand between a negation and what it negates.
const FILLERS: [&str; 22] = [
    "a", "an", "any", "the", "of", "use", "using", "want", "need", "to", "it", "this", "with",
    "in", "build", "write", "or", "like", "next", "nextjs", "js", "react",
];

/// In a sentence with one of these, a framework may be what the app is about, and not what it is
/// built with.
const TOPIC_WORDS: [&str; 8] = [
    "about",
    "skills",
    "experience",
    "tutorial",
    "course",
    "learn",
    "compare",
    "comparing",
];

/// "React" and "vanilla" are everyday words too. After one of these, they mean the framework.
const CUES_BEFORE: [&str; 7] = ["use", "using", "in", "with", "prefer", "not", "without"];

/// They also mean the framework before one of these.
const CUES_AFTER: [&str; 14] = [
    "js",
    "javascript",
    "html",
    "app",
    "application",
    "project",
    "template",
    "spa",
    "site",
    "website",
    "component",
    "vite",
    "typescript",
    "19",
];

/// What a prompt says about templates.
#[derive(Debug, Default, PartialEq)]
pub struct TemplateHints {
    pub wanted: Option<&'static str>,
    pub unwanted: Vec<&'static str>,
}

/// A place in a clause where an alias stands. All of its words are in lower case.
struct Mention<'a> {
    before: &'a [&'a str],
    alias: &'a [&'a str],
    next_word: Option<&'a str>,
    is_capitalised: bool,
}

/// Returns what `prompt` says about templates.
pub fn find(prompt: &str) -> TemplateHints {
    let text = prompt.replace('’', "'");
    let mut wanted = Vec::new();
    let mut unwanted = Vec::new();

    for sentence in text
        .split(['!', '?', '\n'])
        .flat_map(|part| part.split(". "))
    {
        for clause in sentence.split([',', ';', '(', ')']) {
            read_clause(sentence, clause, &mut wanted, &mut unwanted);
        }
    }

    // Next.js is React too, so without React only one template is left.
    if unwanted.contains(&"vite-react") && !wanted.contains(&"nextjs") {
        wanted.push("vanilla");
    }
    wanted.retain(|template| !unwanted.contains(template));

    // A prompt that asks for both plain HTML and a framework is left to a model to make sense of.
    if wanted.contains(&"vanilla") && wanted.iter().any(|template| *template != "vanilla") {
        wanted.clear();
    }

    let wanted = ALIASES
        .into_iter()
        .map(|(template, _)| template)
        .find(|template| wanted.contains(template));
    TemplateHints { wanted, unwanted }
}

/// Adds each template that a clause of `sentence` names to `wanted` or to `unwanted`.
fn read_clause(
    sentence: &str,
    clause: &str,
    wanted: &mut Vec<&'static str>,
    unwanted: &mut Vec<&'static str>,
) {
    let is_about_topic = sentence
        .to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| TOPIC_WORDS.contains(&word));
    let written: Vec<_> = clause
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty())
        .collect();
    let lowercase: Vec<_> = written.iter().map(|word| word.to_lowercase()).collect();
    let words: Vec<_> = lowercase.iter().map(String::as_str).collect();

    for (template, aliases) in ALIASES {
        for alias in aliases.split('|') {
            let alias: Vec<_> = alias.split(' ').collect();

            for index in (0..words.len()).filter(|&index| words[index..].starts_with(&alias)) {
                let mention = Mention {
                    before: &words[..index],
                    alias: &alias,
                    next_word: words.get(index + alias.len()).copied(),
                    is_capitalised: written[index].starts_with(char::is_uppercase),
                };
                let starts_sentence = index == 0 && sentence.starts_with(clause);
                let is_topic = is_about_topic && !starts_sentence && !mention.is_instruction();
                if is_topic || !mention.means_framework() {
                    continue;
                }

                if mention.is_negated() {
                    unwanted.push(template);
                } else {
                    wanted.push(template);
                }
            }
        }
    }
}

impl Mention<'_> {
    fn is_negated(&self) -> bool {
        let lead = self
            .before
            .iter()
            .rev()
            .find(|word| !FILLERS.contains(word));
        lead.is_some_and(|word| NEGATIONS.contains(word) || word.ends_with("n't"))
    }

    /// Returns whether the words before it say to use it, or not to.
    fn is_instruction(&self) -> bool {
        self.is_negated()
            || self
                .before
                .last()
                .is_some_and(|word| CUES_BEFORE.contains(word))
    }

    /// Returns whether it means the framework, and not the everyday word.
    fn means_framework(&self) -> bool {
        let has_cue_after = self
            .next_word
            .is_some_and(|word| CUES_AFTER.contains(&word));
        let ends_clause = self.next_word.is_none();

        match self.alias {
            // Compare "buttons that react to hover" with "use React to build a list".
            ["react"] if self.next_word == Some("to") => {
                (self.is_capitalised && self.is_instruction()) || self.before.last() == Some(&"use")
            }
            ["react"] => {
                let is_whole_clause = self.before.is_empty() && ends_clause;
                has_cue_after || self.is_instruction() || self.is_capitalised || is_whole_clause
            }
            // "Without Vite" does not rule out React.
            ["vite"] => !self.is_negated(),
            // "With vanilla icing" is about a cake.
            ["vanilla"] => has_cue_after || (self.is_instruction() && ends_clause),
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_framework_is_found_under_its_aliases_and_negations() {
        for (template, prompts) in [
            (
                Some("nextjs"),
                &[
                    "A blog in Next.js",
                    "NextJS + React shop",
                    "A blog about cats in Next.js",
                    "Use Next.js, not Vite.",
                    "no login, build it with nextjs",
                ][..],
            ),
            (
                Some("vite-react"),
                &[
                    "a todo app in react",
                    "React dashboard",
                    "Use React to build a list",
                    "A dashboard in React, without Vite",
                    "Don't use Next.js, use React",
                    "HTML, CSS and React",
                    "Vite instead of Next.js",
                ],
            ),
            (
                Some("vanilla"),
                &[
                    "vanilla JS clock",
                    "plain HTML rather than React",
                    "A timer, no framework",
                    "don’t use React",
                    "no Next.js or React",
                    "HTML/CSS page",
                    "I can't use React, so plain HTML please",
                ],
            ),
            (
                None,
                &[
                    "a vanilla ice cream shop",
                    "cakes with vanilla icing",
                    "buttons that react to hover",
                    "a forecast for the next 14 days",
                    "It shouldn't use Next.js",
                    "Reports are exported as an HTML file",
                    "A portfolio. My skills: Python, Next.js, Go",
                    "Convert my Next.js idea into plain HTML",
                    "a quiz about React",
                    "a shop, but not in Next.js",
                ],
            ),
        ] {
            for prompt in prompts {
                assert_eq!(find(prompt).wanted, template, "{prompt}");
            }
        }
        assert_eq!(find("a shop, but not in Next.js").unwanted, ["nextjs"]);
    }
}
