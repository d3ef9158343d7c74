//! Tests the prices and limits that a model gets from its name and its address.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Api, Headers, ModelSettings, PriceList};
use crate::protocol::billing::{BilledUsage, Price};
use crate::protocol::ids::Micros;
use crate::protocol::log::Tokens;

fn model(url: &str, name: &str) -> ModelSettings {
    ModelSettings::new(Api::OpenaiChat, url.parse().ok(), name.to_owned())
}

fn built_in(name: &str) -> Option<Price> {
    model("", name).price()
}

#[test]
fn the_table_has_standard_prices_and_not_those_of_promotions() {
    for (model, expected) in [
        ("gemini-3.6-flash", (1.5, 7.5, Some(0.15))),
        ("gemini-3.7-flash", (1.5, 7.5, Some(0.15))),
        ("gemini-3.8-flash", (1.5, 7.5, Some(0.15))),
        ("gemini-4-argon", (4.0, 20.0, Some(0.2))),
        ("gemini-4-carbon", (4.0, 20.0, Some(0.2))),
        ("gpt-5.6-sol", (5.0, 30.0, Some(0.5))),
    ] {
        let price = built_in(model).unwrap();
        assert_eq!(
            (price.input, price.output, price.cache_read),
            expected,
            "{model}"
        );
    }
}

#[test]
fn an_alias_costs_what_its_model_does() {
    for (alias, model) in [
        ("gemini-flash-latest", "gemini-3.8-flash"),
        ("gpt-4o-2024-11-20", "gpt-4o"),
        ("gemini-flash-lite-latest", "gemini-3.5-flash-lite"),
        ("models/gemini-pro-latest", "gemini-3.1-pro-preview"),
    ] {
        assert_eq!(
            built_in(alias).unwrap(),
            built_in(model).unwrap(),
            "{alias}"
        );
    }
}

#[test]
fn the_table_knows_snapshots_long_prompts_and_what_else_is_billed() {
    let tokens = |input, cache_write| Tokens {
        input,
        output: 10,
        cache_read: 0,
        cache_write,
    };

    let claude = built_in("claude-haiku-4-5-20251001").unwrap();
    assert_eq!(
        claude.cost(BilledUsage {
            tokens: tokens(0, 100),
            hour_writes: 20,
            searches: 2,
            reported_cost: None,
        }),
        Micros(50 + 100 + 40 + 20_000)
    );
    assert_eq!(
        [
            claude.upper_bounds(100, false).0,
            claude.upper_bounds(100, true).0
        ],
        [Micros(125), Micros(200)]
    );

    let gpt = built_in("gpt-5.5-2026-04-23").unwrap();
    assert_eq!(
        [gpt.cost(tokens(272_000, 0)), gpt.cost(tokens(272_001, 0))],
        [Micros(1_360_300), Micros(2_720_460)]
    );
    assert_eq!([built_in("gpt-5.5-ultra"), built_in("gpt")], [None, None]);
}

#[test]
fn a_clouds_name_for_a_model_has_its_price_and_a_region_costs_a_tenth_more() {
    let bedrock = "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic";
    let vertex = "https://aiplatform.googleapis.com/v1/projects/p/locations/global";
    let vertex_eu = "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu";
    let profile = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5-5";

    for (url, name, input) in [
        (bedrock, "global.anthropic.claude-sonnet-5-5", 2.0),
        (bedrock, "eu.anthropic.claude-sonnet-5-5", 2.2),
        (bedrock, profile, 2.2),
        (bedrock, "us-gov.anthropic.claude-sonnet-5-5", 2.4),
        (bedrock, "us.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        (bedrock, "global.anthropic.claude-opus-4-6-v1", 5.0),
        (bedrock, "us.openai.gpt-6.2-sol", 2.2),
        (vertex, "claude-haiku-4-5@20251001", 1.0),
        (vertex_eu, "gemini-3.8-flash", 1.65),
    ] {
        let price = model(url, name).price();
        assert_eq!(price.map(|price| price.input), Some(input), "{name}");
    }
}

#[test]
fn a_model_that_its_user_runs_has_nothing_of_its_makers_service() {
    let local = model("http://127.0.0.1:11434/v1", "deepseek-v4-flash");
    assert_eq!((local.price(), local.context_tokens()), (None, 32_768));
}

#[test]
fn limits_come_from_the_settings_then_the_provider_then_the_list() {
    let limits = |model: &ModelSettings| (model.context_tokens(), model.output_tokens());
    assert_eq!(limits(&model("", "unknown")), (32_768, 8192));
    assert_eq!(limits(&model("", "gpt-4o")), (128_000, 16_384));

    let mut claude = model("", "claude-sonnet-5-6");
    assert_eq!(limits(&claude), (1_000_000, 64_000));
    claude.reported.context_tokens = Some(200_000);
    claude.reported.output_tokens = Some(20_000);
    assert_eq!(limits(&claude), (200_000, 20_000));
    claude.context_tokens = Some(9000);
    assert_eq!(limits(&claude), (9000, 3000));
    claude.output_tokens = Some(5000);
    assert_eq!(limits(&claude), (9000, 5000));
}

#[test]
fn the_newer_of_an_update_and_a_release_has_the_last_word() {
    let released = PriceList::built_in().updated_at;
    assert!(released > 1_790_000_000_000);

    for (updated_at, expected) in [(released + 1, 9.0), (released - 1, 2.5)] {
        let models = PriceList::parse_table("gpt-4o brand-new: 9 9").unwrap();
        let list = Arc::new(
            PriceList {
                updated_at,
                as_of: 0,
                models,
            }
            .with_built_in(),
        );
        let input = |name| {
            let mut settings = model("", name);
            settings.price_list = Some(list.clone());
            settings.price().unwrap().input
        };

        assert_eq!(
            [input("gpt-4o"), input("brand-new"), input("o3")],
            [expected, 9.0, 2.0]
        );
    }
}

#[test]
fn a_list_is_stale_after_ninety_days() {
    let list = PriceList::built_in();
    let after = |days: i64| list.as_of + days * 86_400_000;

    assert_eq!(list.age_in_days(after(91)), 91);
    assert_eq!(
        [list.is_stale(after(90)), list.is_stale(after(91))],
        [false, true]
    );
}

#[test]
fn a_wrong_line_in_a_table_is_named() {
    for line in [
        "a 1 2",
        "a: 1",
        "a: 1,5 2",
        "a: -1 2",
        "a: 1 2 3 4 5",
        "a: 1 2; 0",
        "a: NaN 1",
    ] {
        let table = format!("# A comment\r\nqwen3:8b: 0 0; 32768  # Free\r\n{line}");
        assert_eq!(PriceList::parse_table(&table), Err(3), "{line}");
    }
}

#[test]
fn a_header_that_cannot_be_sent_is_refused() {
    for (name, value) in [
        ("a b", "1"),
        ("Host", "x"),
        ("a", "1\r\nb: 2"),
        ("a", " "),
        ("a", "é"),
    ] {
        let given = BTreeMap::from([(name.to_owned(), value.to_owned())]);
        assert!(Headers::try_from(given).is_err(), "{name}: {value}");
    }
}
