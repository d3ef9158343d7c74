//! Reads which template a prompt asks for, or rules out, in so many words.

/// The more particular comes first: "Next.js with React" is Next.js, and "HTML, CSS and React" is React.
const ALIASES: [(&str, &str); 3] = [
    ("nextjs", "nextjs|next js|next 14|next 15|next 16|app router"),
    ("vite-react", "react|reactjs|vite"),
    (
        "vanilla",
        "vanilla|vanillajs|plain html|plain js|plain javascript|pure html|pure js|pure javascript|static html|simple html|just html|only html|\
         html only|html css|html and css|html file|no framework|no frameworks|without a framework|without frameworks|without any framework",
    ),
];
const NEGATIONS: [&str; 13] =
    ["no", "not", "non", "without", "never", "avoid", "dont", "don't", "instead", "than", "nor", "neither", "except"];
/// What may stand between a negation and what it negates.
const FILLERS: [&str; 22] = [
    "a", "an", "any", "the", "of", "use", "using", "want", "need", "to", "it", "this", "with", "in", "build", "write",
    "or", "like", "next", "nextjs", "js", "react",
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
    let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
    for clause in text.split([',', ';', '!', '?', '\n', '(', ')']).flat_map(|part| part.split(". ")) {
        let written: Vec<_> =
            clause.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty()).collect();
        let lower: Vec<_> = written.iter().map(|word| word.to_lowercase()).collect();
        let words: Vec<_> = lower.iter().map(String::as_str).collect();
        for (template, alias) in
            ALIASES.iter().flat_map(|(template, aliases)| aliases.split('|').map(move |alias| (*template, alias)))
        {
            let alias: Vec<_> = alias.split(' ').collect();
            for at in (0..words.len()).filter(|&at| words[at..].starts_with(&alias)) {
                let (before, after) = (&words[..at], words.get(at + alias.len()).copied());
                let lead = before.iter().rev().find(|word| !FILLERS.contains(word));
                let negated = lead.is_some_and(|word| NEGATIONS.contains(word));
                let cued = after.is_some_and(|word| AFTER.contains(&word))
                    || (negated || before.last().is_some_and(|word| BEFORE.contains(word)))
                        && (after.is_none() || alias != ["vanilla"]);
                let meant = match alias[..] {
                    ["react"] => after != Some("to") && (cued || written[at].starts_with('R') || words.len() == 1),
                    ["vanilla"] => cued,
                    _ => true,
                };
                if meant && lead != Some(&"about") {
                    if negated { unwanted.push(template) } else { wanted.push(template) }
                }
            }
        }
    }
    // Next.js is React, so without React one template is left.
    if unwanted.contains(&"vite-react") && !wanted.contains(&"nextjs") {
        wanted.push("vanilla");
    }
    let wanted = ALIASES
        .iter()
        .map(|(template, _)| *template)
        .find(|template| wanted.contains(template) && !unwanted.contains(template));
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
                    "next 16 landing page",
                    "Use Next.js, not Vite.",
                    "no login, build it with nextjs",
                ][..],
            ),
            (
                Some("vite-react"),
                &[
                    "a todo app in react",
                    "React dashboard",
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
                ],
            ),
            (
                None,
                &[
                    "a vanilla ice cream shop",
                    "cakes with vanilla icing",
                    "buttons that react to hover",
                    "what to do next",
                    "a quiz about React",
                    "a shop, but not in Next.js",
                ],
            ),
        ] {
            prompts.iter().for_each(|prompt| assert_eq!(wishes(prompt).wanted, template, "{prompt}"));
        }
        assert_eq!(wishes("a shop, but not in Next.js").unwanted, ["nextjs"]);
    }
}
