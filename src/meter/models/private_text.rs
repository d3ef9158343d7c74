//! Removes from a provider's error message whatever may be private to a member.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::redact::Redactor;

const OMITTED: &str = "[…]";

/// The words that error messages are made of. A prompt has many of them too, but they tell nothing
/// about a project.
const COMMON_WORDS: &str = "\
    a about access account add after again all allowed already also an and any api are argument \
    as at authentication available bad balance be because been before billing blocked body both \
    busy but by call calls can cannot cause change check closed code codes com connect connection \
    contact content context could credit credits current currently data day denied details did \
    disabled do docs does down due each either empty ensure error errors exceeded exceeds exist \
    expired failed fewer field file files find first flagged for forbidden format found from \
    further gateway get given go guides had has have header help here host how http https id if \
    image in incorrect information input instead insufficient internal into invalid is it its key \
    keys large later least length less limit limited limits long low make many max maximum may \
    message messages min minute missing model models more most much must name need needed needs \
    new no not now occurred of on once one only or organization os other our out output over \
    overloaded own owner parameter pass per permission plan plans platform please policy possible \
    processing project prompt provide provided provider quota rate reach reached read reduce \
    refused region request requested requests required requires reset resource response result \
    retry s safety seconds see send sent server service set shortly should size so some soon \
    still such support supported sure system t temporarily text than that the their them then \
    there these they this through time timed to token tokens too tool tools try type unauthorized \
    unavailable under unknown unsupported until up upgrade url usage use used user using valid \
    value via visit wait was we were what when where which while will with within without would \
    wrong x yet you your";

static STATUS_PREFIX: LazyLock<Regex> = LazyLock::new(|| regex(r"^HTTP \d+: "));
/// Matches a key of which the provider shows the first or last characters.
static MASKED_KEY: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w-]*\*{3,}[\w-]*"));
/// Matches a quoted name, such as a parameter's. Otherwise it captures the start of any other
/// quotation, of JSON or of markup.
static QUOTATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\B['"`][\w./:@\[\]-]{1,64}['"`]\B|(\B['"`“]|[{]|<\S)"#));
/// Matches a word. A backslash is part of one, so that `\n` cannot disguise the text after it.
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{Alphabetic}\p{M}\p{N}\\]+"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Removes from a message every key, everything from its first long quotation on, and every
/// uncommon word that is also in the request.
pub fn without_private_text(message: &str, request_text: &str, model_name: &str) -> String {
    let status_length = STATUS_PREFIX.find(message).map_or(0, |found| found.len());
    let (status, message) = message.split_at(status_length);

    let message = Redactor::shared().redact(message);
    let mut message = MASKED_KEY.replace_all(&message, "[key]").into_owned();

    // A quotation may be of the model's own reply, which is not in the request.
    let quotation_start = QUOTATION
        .captures_iter(&message)
        .find_map(|captures| Some(captures.get(1)?.start()));
    if let Some(start) = quotation_start {
        message.replace_range(start.., OMITTED);
    }

    let message = without_request_words(&message, request_text, model_name);
    format!("{status}{message}")
}

/// Replaces each word that occurs in the request, unless it is common or part of the model's name.
fn without_request_words(message: &str, request_text: &str, model_name: &str) -> String {
    let request_text = request_text.to_lowercase();
    let model_name = model_name.to_lowercase();
    let mut public_words: Vec<&str> = COMMON_WORDS.split_whitespace().collect();
    public_words.extend(WORD.find_iter(&model_name).map(|word| word.as_str()));

    let replace = |captures: &Captures| {
        let word = captures[0].to_lowercase();
        let is_from_request =
            !public_words.contains(&word.as_str()) && request_text.contains(&word);
        if is_from_request || word.contains('\\') {
            OMITTED.to_owned()
        } else {
            captures[0].to_owned()
        }
    };
    WORD.replace_all(message, replace).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REQUEST: &str = "Build a page for the Falcon merger, code 401 or 7731.\n\
                           It is not for the public. 秘密の計画";

    fn shown(message: &str) -> String {
        without_private_text(message, REQUEST, "falcon-7b")
    }

    #[test]
    fn a_message_that_quotes_nothing_is_shown_whole() {
        for message in [
            "HTTP 401: invalid x-api-key",
            "HTTP 400: Your credit balance is too low. It can't be used, and won't be.",
            "HTTP 404: The model `falcon-7b` does not exist or you do not have access to it.",
            "HTTP 400: Unsupported parameter: 'max_tokens' is not supported with this model.",
            "HTTP 400: prompt is too long: 250000 tokens > 200000 maximum",
        ] {
            assert_eq!(shown(message), message);
        }
    }

    #[test]
    fn our_own_instructions_hide_nothing_of_the_usual_messages() {
        let instructions = include_dir::include_dir!("$CARGO_MANIFEST_DIR/prompts");
        let request: String = instructions
            .files()
            .filter_map(|file| file.contents_utf8())
            .collect();

        for message in [
            "You exceeded your current quota, please check your plan and billing details.",
            "Your credit balance is too low to access the API. \
             Please go to Plans & Billing to upgrade or purchase credits.",
            "API key not valid. Please pass a valid API key.",
            "Rate limit reached for requests per min. \
             Please try again later, or reduce the size of your prompt.",
        ] {
            assert_eq!(without_private_text(message, &request, "model"), message);
        }
    }

    #[test]
    fn text_of_the_request_or_the_reply_is_left_out() {
        for (message, expected) in [
            (
                "HTTP 400: Flagged: MERGER 7731",
                "HTTP 400: Flagged: […] […]",
            ),
            (r"Flagged: x\nmerger merg… 秘密の", "Flagged: […] […]… […]"),
            (
                "error parsing tool call: raw='const salary = 1', err=eof",
                "error parsing tool call: raw=[…]",
            ),
            (r#"Invalid input {"salary": 1}"#, "Invalid input […]"),
            ("Unexpected <h1>Salaries</h1>", "Unexpected […]"),
        ] {
            assert_eq!(shown(message), expected);
        }
    }

    #[test]
    fn no_part_of_a_key_is_shown() {
        assert_eq!(
            shown("Incorrect API key provided: sk-ab12****wxyz."),
            "Incorrect API key provided: [key]."
        );
        assert_eq!(
            shown(&format!("Bad key sk-{}", "made-up1".repeat(4))),
            "Bad key [redacted]"
        );
    }
}
