//! Reads which template a prompt asks for, or rules out, in so many words.

/// The more particular comes first: "Next.js with React" is Next.js.
const ALIASES: [(&str, &str); 3] = [
    ("nextjs", "nextjs|next js|app router"),
    ("vite-react", "react|reactjs|vite"),
    (
        "vanilla",
        "vanilla|vanillajs|plain html|plain js|plain javascript|pure html|pure js|pure javascript|static html|simple html|just html|only html|\
         html only|html css|html and css|single html file|one html file|no framework|no frameworks|without a framework|without frameworks|without any framework",
    ),
];
/// Beside these, any word that ends in "n't".
const NEGATIONS: [&str; 13] = [
    "no", "not", "non", "without", "never", "avoid", "dont", "cannot", "instead", "than", "nor",
    "neither", "except",
];
/// What may stand between a negation and what it negates.
const FILLERS: [&str; 22] = [
    "a", "an", "any", "the", "of", "use", "using", "want", "need", "to", "it", "this", "with",
    "in", "build", "write", "or", "like", "next", "nextjs", "js", "react",
];
/// After one of these in its sentence, a framework may be the app's subject and not its make.
const TOPICS: [&str; 8] = [
    "about",
    "skills",
    "experience",
    "tutorial",
    "course",
    "learn",
    "compare",
    "comparing",
];
/// "React" and "vanilla" are everyday words too. One of these beside them shows that they mean the framework.
const BEFORE: [&str; 7] = ["use", "using", "in", "with", "prefer", "not", "without"];
const AFTER: [&str; 14] = [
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

#[derive(Debug, Default, PartialEq)]
pub struct Wishes {
    pub wanted: Option<&'static str>,
    pub unwanted: Vec<&'static str>,
}

pub fn wishes(prompt: &str) -> Wishes {
    let text = prompt.replace('’', "'");
    let mut wanted = Vec::new();
    let mut unwanted = Vec::new();
    let sentences = text
        .split(['!', '?', '\n'])
        .flat_map(|part| part.split(". "));

    for (sentence, clause) in sentences.flat_map(|sentence| {
        sentence
            .split([',', ';', '(', ')'])
            .map(move |clause| (sentence, clause))
    }) {
        let topical = sentence
            .to_lowercase()
            .split(|c: char| !c.is_alphabetic())
            .any(|word| TOPICS.contains(&word));
        let written: Vec<_> = clause
            .split(|c: char| !c.is_alphanumeric() && c != '\'')
            .filter(|word| !word.is_empty())
            .collect();
        let lower: Vec<_> = written.iter().map(|word| word.to_lowercase()).collect();
        let words: Vec<_> = lower.iter().map(String::as_str).collect();

        for (template, alias) in ALIASES
            .iter()
            .flat_map(|(template, aliases)| aliases.split('|').map(move |alias| (*template, alias)))
        {
            let alias: Vec<_> = alias.split(' ').collect();
            for at in (0..words.len()).filter(|&at| words[at..].starts_with(&alias)) {
                let before = &words[..at];
                let after = words.get(at + alias.len()).copied();
                let lead = before.iter().rev().find(|word| !FILLERS.contains(word));
                let negated =
                    lead.is_some_and(|word| NEGATIONS.contains(word) || word.ends_with("n't"));
                let ordered = negated || before.last().is_some_and(|word| BEFORE.contains(word));
                let cued = after.is_some_and(|word| AFTER.contains(&word))
                    || ordered && (after.is_none() || alias != ["vanilla"]);
                let meant = match alias[..] {
                    ["react"] => match (after, written[at].starts_with('R')) {
                        (Some("to"), capital) => {
                            capital && ordered || before.last() == Some(&"use")
                        }
                        (_, capital) => cued || capital || words.len() == 1,
                    },
                    ["vite"] => !negated,
                    ["vanilla"] => cued,
                    _ => true,
                };

                if meant && (ordered || !topical || at == 0 && sentence.starts_with(clause)) {
                    if negated {
                        unwanted.push(template)
                    } else {
                        wanted.push(template)
                    }
                }
            }
        }
    }

    // Next.js is React, so without React one template is left.
    if unwanted.contains(&"vite-react") && !wanted.contains(&"nextjs") {
        wanted.push("vanilla");
    }

    wanted.retain(|template| !unwanted.contains(template));
    // Plain HTML beside a framework is for a model to make sense of.
    let torn = wanted.contains(&"vanilla") && wanted.iter().any(|template| *template != "vanilla");
    let wanted = ALIASES
        .iter()
        .map(|(template, _)| *template)
        .find(|template| wanted.contains(template) && !torn);

    Wishes { wanted, unwanted }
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
            prompts
                .iter()
                .for_each(|prompt| assert_eq!(wishes(prompt).wanted, template, "{prompt}"));
        }
        assert_eq!(wishes("a shop, but not in Next.js").unwanted, ["nextjs"]);
    }
}
