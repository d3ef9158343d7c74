//! Checks the tag parser on examples, and its properties on generated replies.

use proptest::prelude::*;

use super::*;
use crate::agent::fixups::content;
use crate::agent::parse::untagged::{self, Situation};
use crate::agent::tools::delete_file::DeleteFile;
use crate::agent::tools::edit_file::{Change, EditFile};
use crate::agent::tools::fetch_url::FetchUrl;
use crate::agent::tools::install_packages::InstallPackages;
use crate::agent::tools::read_file::ReadFile;
use crate::agent::tools::run_command::RunCommand;
use crate::agent::tools::search_files::SearchFiles;
use crate::agent::tools::web_search::WebSearch;
use crate::agent::tools::write_file::WriteFile;
use crate::files::Tree;
use crate::protocol::projects::ProjectPath;

/// Parses a reply, and joins neighbouring texts of one kind, since only where they are split may
/// differ.
fn parse<'a>(chunks: impl IntoIterator<Item = &'a str>, cut: bool) -> Vec<Segment> {
    let mut parser = Parser::default();
    let mut segments: Vec<_> = chunks
        .into_iter()
        .flat_map(|chunk| parser.feed(chunk))
        .collect();
    segments.extend(parser.finish(cut));
    segments.retain_mut(|segment| text(segment).is_none_or(|text| !text.is_empty()));
    segments.dedup_by(|next, kept| {
        let is_same_kind = std::mem::discriminant(next) == std::mem::discriminant(kept);
        match (text(kept), text(next)) {
            (Some(kept), Some(next)) if is_same_kind => {
                kept.push_str(next);
                true
            }
            _ => false,
        }
    });

    segments
}

fn text(segment: &mut Segment) -> Option<&mut String> {
    match segment {
        Segment::Prose(text)
        | Segment::Thinking(text)
        | Segment::FileText(text)
        | Segment::Markup(text) => Some(text),
        Segment::FileStart(_) | Segment::Action(_) | Segment::PrintedCall | Segment::Retraction => {
            None
        }
    }
}

fn by_character(reply: &str) -> impl Iterator<Item = &str> {
    reply.split_inclusive(|_| true)
}

/// Returns a reply's actions and prose, and asserts that splitting it changes neither.
fn decode(reply: &str, cut: bool) -> (Vec<Action>, String) {
    let segments = parse([reply], cut);
    assert_eq!(parse(by_character(reply), cut), segments);

    let mut actions = Vec::new();
    let mut prose = String::new();

    for segment in segments {
        match segment {
            Segment::Action(action) => actions.push(action),
            Segment::Prose(text) => prose.push_str(&text),
            Segment::Retraction => {
                actions.clear();
                prose.clear();
            }
            _ => {}
        }
    }

    (actions, prose)
}

fn actions(reply: &str) -> Vec<Action> {
    decode(reply, false).0
}

fn write(path: &str, content: &str) -> Action {
    WriteFile::action(path, content)
}

fn edit(path: &str, find: &str, replace: &str) -> Action {
    let change = Change {
        find: find.into(),
        replace: replace.into(),
    };
    Action::Edit(EditFile {
        path: path.into(),
        changes: vec![change],
    })
}

#[test]
fn every_tag_has_its_action_and_the_rest_is_prose() {
    let reply = concat!(
        r#"A<think><done/></think><file path="é.ts">
a < b
</file>B<edit path='a'>
  <find>
x
  </find> <replace>y</replace><find>z</find><replace></replace></edit>"#,
        r#"<delete path=src/a.ts/><read path="a" line="3" />
<install>zustand, recharts@3</install><command>ls src</command>"#,
        r#"<command>npm i -D clsx</command><search> a b </search>
<web_search>q</web_search><fetch url="https://example.com"/><done/>C <div>"#
    );

    let change = |find: &str, replace: &str| Change {
        find: find.into(),
        replace: replace.into(),
    };

    let expected = vec![
        write("é.ts", "a < b\n"),
        Action::Edit(EditFile {
            path: "a".into(),
            changes: vec![change("x", "y"), change("z", "")],
        }),
        Action::Delete(DeleteFile {
            path: "src/a.ts".into(),
        }),
        Action::Read(ReadFile {
            path: "a".into(),
            line: Some(3),
        }),
        Action::Install(InstallPackages {
            packages: vec!["zustand".into(), "recharts@3".into()],
        }),
        Action::Command(RunCommand {
            line: "ls src".into(),
        }),
        Action::Install(InstallPackages {
            packages: vec!["clsx".into()],
        }),
        Action::Search(SearchFiles { text: "a b".into() }),
        Action::WebSearch(WebSearch { query: "q".into() }),
        Action::Fetch(FetchUrl {
            url: "https://example.com".into(),
        }),
        Action::Done,
    ];
    assert_eq!(decode(reply, false), (expected, "AB\n\nC <div>".into()));
}

#[test]
fn bolts_actions_are_files_installs_and_commands() {
    let reply = concat!(
        r#"<boltArtifact id="a" title="A & B">"#,
        r#"<boltAction type="file" filePath="a.js">a</boltAction>
<boltAction type="shell">cd app &amp;&amp; npm install && npm install uuid
mkdir src && npm run dev</boltAction>"#,
        r#"<boltAction type="start">npm run dev</boltAction></boltArtifact>"#
    );
    let expected = vec![
        write("a.js", "a"),
        Action::Install(InstallPackages {
            packages: vec!["uuid".into()],
        }),
        Action::Command(RunCommand {
            line: "mkdir src".into(),
        }),
    ];
    assert_eq!(decode(reply, false), (expected, "\n".into()));
}

#[test]
fn a_closing_tag_inside_a_file_is_part_of_it() {
    for content in [
        "const end = \"</file>\";\n",
        "const sample = '<file path=\"x\">y</file> and more';\n",
        "const text = `\n<file path=\"x\">\n</file>\n`\n",
        "// ends at </file> here\nlet a\n",
        "<search>\n<form></form>\n</search>\n",
    ] {
        assert_eq!(
            decode(
                &format!("<file path=\"a\">{content}</file> Done.<done/>"),
                false
            ),
            (vec![write("a", content), Action::Done], " Done.".into())
        );
    }
}

#[test]
fn protocol_text_is_never_saved() {
    assert_eq!(
        actions("<file path=\"a.ts\">A\n<file path=\"b.ts\">B</file>"),
        [write("a.ts", "A\n"), write("b.ts", "B")]
    );
    assert_eq!(
        actions("< file path = \"a.ts\" >A\n<done/>"),
        [write("a.ts", "A\n"), Action::Done]
    );
    assert_eq!(
        actions("<file path=\"a\">A\n<think>no</file></think>B\n</file>\n</file>"),
        [write("a", "A\nB\n")]
    );
}

#[test]
fn a_file_that_runs_into_the_next_tag_is_refused_if_it_looks_wrong() {
    for content in [
        "function a() {\n<done/>",
        "let a\nNow the styles:\n<done/>",
        "/`/g\n<file path=\"b.css\">b {}</file>",
    ] {
        assert!(
            matches!(
                actions(&format!("<file path=\"a.js\">{content}"))[0],
                Action::Malformed { path: Some(_), .. }
            ),
            "{content}"
        );
    }
    assert_eq!(
        actions("<file path=\"a.js\">a</file>\n<file name=\"b\">b</file>\nThe end.\n</file>")[..2],
        [write("a.js", "a"), write("b", "b")]
    );
}

#[test]
fn thinking_never_acts_even_when_a_tag_of_it_is_missing() {
    assert_eq!(
        decode(
            "I could\n<delete path=\"a\"/>\nbut no.\n</think>Hi<done/>",
            false
        ),
        (vec![Action::Done], "Hi".into())
    );
    assert_eq!(actions("<think>a</think><done/></think>"), [Action::Done]);
    assert!(matches!(
        actions("Show <think> in grey.\n<file path=\"a\">a</file>")[..],
        [Action::Malformed { .. }]
    ));
    assert!(matches!(
        actions("Let me look.\n<command>ls")[..],
        [Action::Unknown { .. }]
    ));
}

#[test]
fn a_file_without_an_end_is_cut_or_judged_by_its_look() {
    let reply = "<file path=\"a.css\">a {}</file><file path=\"b.css\">b {}";
    assert_eq!(
        decode(reply, true).0,
        [
            write("a.css", "a {}"),
            Action::Cut {
                path: Some("b.css".into())
            }
        ]
    );
    assert_eq!(
        actions(reply),
        [write("a.css", "a {}"), write("b.css", "b {}")]
    );
    assert!(matches!(
        actions("<file path=\"b.css\">b {")[..],
        [Action::Malformed { .. }]
    ));
}

#[test]
fn broken_requests_are_errors_and_mentions_are_prose() {
    for reply in [
        "<edit path=\"a\"><find>a</find><replace>b</replace><old>c</old><replace>d</replace></\
         edit>",
        "<file>let a</file>",
        "<edit path=\"a\">new text</edit>",
        "<edit path=\"a\"><find>x</find>",
    ] {
        assert!(
            matches!(actions(reply)[..], [Action::Malformed { .. }]),
            "{reply}"
        );
    }

    for reply in [
        "Use `<delete path=\"a\"/>` or `</file>`.",
        "The <search> element",
        "<html>\n<search>x</search>\n</html>",
    ] {
        assert_eq!(decode(reply, false), (vec![], reply.into()));
    }
    assert_eq!(
        actions("A <search> box:\n<file path=\"a\">x</file>"),
        [write("a", "x")]
    );
}

#[test]
fn an_attribute_may_hold_tags_quotes_and_line_ends() {
    for attributes in [
        r#"path="a.html" description="wrap in <b>""#,
        r#"description="a > b, and b < c" path="a.html""#,
        r#"description='an <a href="/">, and </file>' path='a.html'"#,
        r#"description="add <a href="/?a=b" id="top">" path="a.html""#,
        r#"path="a.html" description="add <a href=\"/\">""#,
        r#"path="a.html" description="the "Save" button""#,
        "path='a.html' description='the user's page'",
        "path=\"a.html\" description=\"one\ntwo\"",
        r#"path="a.html" overwrite"#,
    ] {
        let reply = format!("<file {attributes}>\n<p id=\"a\">Hi</p>\n</file>");
        let expected = vec![write("a.html", "<p id=\"a\">Hi</p>\n")];
        assert_eq!(decode(&reply, false), (expected, String::new()), "{reply}");
    }

    let others = "<edit why=\"<b>\" path=\"a\"><find>x</find><replace>y</replace></edit>\
                  <boltAction title=\"<b>\" type=\"file\" filePath=\"b\">b</boltAction>";
    assert_eq!(actions(others), [edit("a", "x", "y"), write("b", "b")]);

    let missing_quote = "<file path=\"a.html>\n<p id=\"a\">Hi</p>\n</file>";
    assert!(matches!(
        actions(missing_quote)[..],
        [Action::Malformed { .. }]
    ));
}

#[test]
fn a_call_that_is_printed_in_any_templates_syntax_is_carried_out() {
    // The tags and brackets in these values are only text.
    let find = "  <search>a</search> }";
    let replace = "<done/>\n\"é\" \\";
    let arguments = serde_json::json!({"path": "a.tsx", "find": find, "replace": replace});
    let call = serde_json::json!({"name": "edit_file", "arguments": arguments});
    let quoted = serde_json::json!({"name": "edit_file", "arguments": arguments.to_string()});
    let parameters = format!(
        "<parameter=path>\na.tsx\n</parameter>\n<parameter=find>\n{find}\n</parameter>\n\
         <parameter=replace>\n{replace}\n</parameter>"
    );

    for printed in [
        format!("<function=edit_file>\n{parameters}\n</function>\n</tool_call>"),
        format!("<tool_call>\n<function=edit_file>{parameters}</function></tool_call>"),
        format!("<function=edit>{parameters}"),
        format!("<function=edit_file>{arguments}</function>"),
        format!("<tool_call>\n{call}\n</tool_call>"),
        format!("<tool_call>{quoted}"),
        format!("{call:#}"),
        format!("[{call}]"),
        format!("[TOOL_CALLS] [{call}]"),
        format!("[TOOL_CALLS]edit_file[ARGS]{arguments}"),
        format!("<|python_tag|>{{\"name\": \"edit_file\", \"parameters\": {arguments}}}<|eom_id|>"),
        format!("<|channel|>commentary to=functions.edit_file <|message|>{arguments}<|call|>"),
        format!(
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.edit_file:0\
             <|tool_call_argument_begin|>{arguments}<|tool_call_end|><|tool_calls_section_end|>"
        ),
        format!(
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>edit_file<｜tool▁sep｜>{arguments}\
             <｜tool▁call▁end｜><｜tool▁calls▁end｜>"
        ),
        format!(
            "<tool_call>edit_file\n<arg_key>path</arg_key>\n<arg_value>a.tsx</arg_value>\n\
             <arg_key>find</arg_key><arg_value>{find}</arg_value>\
             <arg_key>replace</arg_key><arg_value>{replace}</arg_value>\n</tool_call>"
        ),
        format!(
            "<minimax:tool_call><invoke name=\"edit_file\"><parameter name=\"path\">a.tsx\
             </parameter><parameter name=\"find\">{find}</parameter>\
             <parameter name=\"replace\">{replace}</parameter></invoke></minimax:tool_call>"
        ),
    ] {
        let (actions, prose) = decode(&format!("On it.\n{printed}"), false);
        assert_eq!(actions, [edit("a.tsx", find, replace)], "{printed}");
        assert_eq!(prose.trim(), "On it.", "{printed}");
    }
}

#[test]
fn printed_calls_mix_with_tags_and_their_values_get_their_types() {
    let reply = "<tool_call>\n<file path=\"a\">1</file></tool_call>\
                 <function=write_file><parameter=path> b </parameter>\
                 <parameter=content>2</parameter></function>\
                 <function=read_file><parameter=path>c</parameter>\
                 <parameter=line>3</parameter></function>\
                 <function=install_packages><parameter=packages>[\"clsx\"]</parameter></function>";
    let read = Action::Read(ReadFile {
        path: "c".into(),
        line: Some(3),
    });
    let install = Action::Install(InstallPackages {
        packages: vec!["clsx".into()],
    });

    let expected = vec![write("a", "1"), write("b", "2"), read, install];
    assert_eq!(decode(reply, false), (expected, "\n".into()));
}

#[test]
fn a_printed_call_that_is_broken_or_cut_off_saves_nothing() {
    let path = Some("a.xml".to_owned());

    for reply in [
        "<function=write_file><parameter=path>a.xml</parameter><parameter=content>half",
        "<function=write_file><parameter=path>a.xml</parameter><parameter=content><function>",
        r#"<tool_call>{"name": "write_file", "arguments": {"path": "a.xml", "content": "half"#,
        r#"[TOOL_CALLS]write_file[ARGS]{"path": "a.xml", "content": "half"#,
    ] {
        assert!(
            matches!(&actions(reply)[..], [Action::Malformed { path: named, .. }] if *named == path),
            "{reply}"
        );
        assert_eq!(decode(reply, true).0, [Action::Cut { path: path.clone() }]);
    }

    let ends_early = "<function=write_file><parameter=path>a.xml</parameter><parameter=content>\
                      <function>a</function> b</parameter></function>";
    assert!(matches!(
        actions(ends_early)[..],
        [Action::Malformed { .. }]
    ));

    let unknown = "<function=make_page><parameter=path>a</parameter></function>";
    assert!(matches!(actions(unknown)[..], [Action::Unknown { .. }]));
}

#[test]
fn what_only_looks_like_a_printed_call_is_text() {
    let call = r#"<tool_call>{"name": "delete_file", "arguments": {"path": "a"}}</tool_call>"#;
    assert_eq!(
        actions(&format!("<file path=\"a.md\">\n{call}\n</file>")),
        [write("a.md", &format!("{call}\n"))]
    );
    assert_eq!(actions(&format!("<think>{call}</think>")), []);

    for reply in [
        "Qwen writes `<function=delete_file>` and `<tool_call>`.",
        "{\"name\": \"shop\", \"arguments\": {}}\n[a link](/)\n{",
        "Send {\"name\": \"delete_file\", \"arguments\": {\"path\": \"a\"}} to it.",
    ] {
        assert_eq!(decode(reply, false), (vec![], reply.into()));
    }
}

#[test]
fn two_megabytes_parse_the_same_whole_and_in_chunks() {
    for unit in ["let é = a < b;\n", "<", "x</file> ", "<file a=\"b\" "] {
        let content = format!("{}\n", unit.repeat((2 << 20) / unit.len()));
        let reply = format!("<file path=\"a\">{content}</file>");
        let segments = parse([reply.as_str()], false);
        assert!(
            segments.contains(&Segment::Action(write("a", &content))),
            "{unit}"
        );
        assert!(
            segments == parse(reply.split_inclusive(' '), false),
            "{unit}"
        );
    }
}

fn replies() -> impl Strategy<Value = String> {
    let fragments = concat!(
        "<file path=\"a.css\">|<file path='b.html'|</file>|<edit path=\"a\">|</edit>|",
        "<find>|</find>|<replace>|</replace>|<think>|</think>|",
        "<install>|</install>|<search>|</search>|<done/>|<read path=a/>|",
        "<html>|</html>|<boltArtifact>|</boltArtifact>|</boltAction>|",
        "<boltAction type=\"file\" filePath=\"c\">|<boltAction type=\"shell\">|",
        "<tool_call>|</tool_call>|<function=edit_file>|</function>|<parameter=path>|</parameter>|",
        "[TOOL_CALLS]|{\"name\": \"read_file\", \"arguments\":|{|}|[|]|\\| note=\"|",
        "<|</|<fi|le| |>|\n|\n|\r\n|\r|`|```|\"|a {}|é|😀|\u{a0}",
    );
    let fragment = prop::sample::select(fragments.split('|').map(String::from).collect::<Vec<_>>());
    let noise = any::<char>().prop_map(String::from);
    let long =
        (990..1030usize).prop_map(|length| format!("<file path=\"{}é\">", "a".repeat(length)));

    prop::collection::vec(prop_oneof![100 => fragment, 10 => noise, 1 => long], 0..40)
        .prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(crate::fuzz::config(3000))]

    #[test]
    fn any_split_gives_the_same_segments(
        reply in replies(),
        splits in prop::collection::vec(any::<prop::sample::Index>(), 0..8),
        was_cut: bool,
    ) {
        let mut ends = vec![0, reply.len()];
        for split in splits {
            ends.push(reply.floor_char_boundary(split.index(reply.len() + 1)));
        }
        ends.sort();
        let chunks = ends.windows(2).map(|ends| &reply[ends[0]..ends[1]]);

        let whole = parse([reply.as_str()], was_cut);
        prop_assert_eq!(&parse(chunks, was_cut), &whole);
        prop_assert_eq!(&parse(by_character(&reply), was_cut), &whole);
    }

    #[test]
    fn no_byte_is_lost_and_no_later_rule_panics(reply in replies(), was_cut: bool) {
        let mut segments = parse([reply.as_str()], was_cut);
        let texts = segments.iter_mut().filter_map(text);
        let joined: String = texts.map(|text| text.as_str()).collect();
        prop_assert_eq!(&joined, &reply);

        let situation = Situation {
            is_new_project: true,
            draft: &Tree::default(),
            has_finished: false,
            was_asked: false,
        };
        untagged::recover_actions(&reply, &situation, was_cut);
        content::repair(&ProjectPath::from_static("a.tsx"), &reply);
    }
}
